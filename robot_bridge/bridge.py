"""What the bridge does with each event. It has no threads, and is handed its clock."""

import logging

from robot_bridge.audio.echo import EchoGate
from robot_bridge.manner import colour_of, manner_for, plain_manner
from robot_bridge.presence import Presence
from robot_bridge.server.outbox import Outbox
from robot_bridge.speech.intruder import Intruder
from robot_bridge.speech.replies import Replies
from robot_bridge.speech.speech_queue import Clause, SpeechQueue

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.naoqi.body import Body
    from robot_bridge.server.link import Stream

log = logging.getLogger(__name__)

# The robot's recogniser hears the robot too, and reports well after the sound.
RECOGNISER_DELAY_SECONDS = 2.0
NOTICEABLE_SECONDS = 3.0  # a shorter outage is not worth a word
_LONGEST_HOLD_SECONDS = 75  # the server decides within a turn's length
_NEVER = float("inf")


class Bridge(object):
    def __init__(self, profile, touch_only, start_over, clock):
        # type: (dict[str, Any], bool, Callable[[], None], Callable[[], float]) -> None
        self._profile, self._start_over, self._clock = profile, start_over, clock
        self._gate, self._outbox, self._intruder = EchoGate(touch_only), Outbox(), Intruder()
        self._speech_queue = SpeechQueue(self._gate, self._outbox.send, self._show, clock)
        self._presence = Presence(profile["absence_seconds"])
        self._replies = Replies(profile, [])
        self._body = None  # type: Body | None
        self._session_id = self._ended_session_id = None  # type: str | None
        self._state, self._heard, self._said = "listening", "", ""
        self._has_talked = self._awaiting_stop = self._told_of_outage = False
        self._speech_at = self._last_contact = -_NEVER
        self._held_at = self._server_lost_at = self._robot_lost_at = _NEVER

    def attach(self, body):
        # type: (Body) -> None
        self._body = body
        if self._clock() > self._robot_lost_at + NOTICEABLE_SECONDS:
            self._tell_of_outage("robot_back")
        self._speech_queue.attach(body)
        self._show()

    def detach(self, lost_at):
        # type: (float) -> None
        """A link that goes silent is lost some seconds before anyone can tell."""
        self._body, self._robot_lost_at = None, lost_at
        self._speech_queue.detach()
        self._presence.lose_sight(self._clock())

    def on_tick(self):
        # type: () -> None
        now = self._clock()
        self._outbox.forget_old(now)
        in_a_pause = now > self._outbox.last_sound + 1
        if self._body and in_a_pause and now > self._server_lost_at + NOTICEABLE_SECONDS:
            self._tell_of_outage("server_lost")
        if self._speech_queue.held and now > self._held_at + _LONGEST_HOLD_SECONDS:
            self._speech_queue.drop()
        if not self._speech_queue.speaking and not self._intruder.speaking(now):
            self._gate.robot_ended(now)
        if (self._heard or self._said) and not self._presence.anyone(now):
            self._heard = self._said = ""  # not for the next person's eyes
            self._show()

    def on_audio(self, pcm, heard_at):
        # type: (bytes, float) -> None
        frames = self._gate.feed(pcm, heard_at)
        self._outbox.send_audio(frames, self._clock())
        if any(is_sound for _, is_sound in frames):
            self._speech_queue.give_way()

    def on_typed(self, text):
        # type: (str) -> None
        self._presence.noticed(self._clock())
        self._outbox.send_text(text, "typed", self._clock())

    def on_phrase(self, phrase):
        # type: (str) -> None
        now = self._clock()
        # Until the server is back to judge, any sound that is kept may be this same speech.
        sound_at = self._speech_at if self._outbox.stream else self._outbox.last_sound
        robot_is_heard = self._speech_queue.speaking or self._intruder.speaking(now)
        late = now > max(sound_at, self._speech_queue.spoke_until) + RECOGNISER_DELAY_SECONDS
        if phrase and late and not robot_is_heard:
            self._outbox.send_text(phrase, "recogniser", now)

    def on_touch(self, pressed):
        # type: (float) -> None
        if not pressed:
            return
        self._presence.noticed(self._clock())
        if self._speech_queue.has_words or self._replies.under_way:
            self._replies.under_way = False
            self._awaiting_stop = bool(self._outbox.stream)  # clauses on their way are stale
            self._outbox.send({"type": "interrupt"})
            self._speech_queue.drop()

    def on_word(self, word):
        # type: (str) -> None
        if self._speech_queue.speaking:
            self._speech_queue.speaking.reach(word)

    def on_speech_status(self, task, status):
        # type: (int, str) -> None
        now = self._clock()
        if status not in ("enqueued", "started"):
            self._intruder.ended(task)
        elif self._speech_queue.speaking:
            self._speech_queue.speaking.sounded = True
        elif status == "started" and now > self._speech_queue.spoke_until + 0.3:
            self._intruder.began(task, now)
            self._gate.robot_began(now, interruptible=False)

    def on_arrival(self, person):
        # type: (int) -> None
        is_new = self._presence.arrived(person, self._clock())
        if is_new:
            self._greet()
        if self._body:
            self._body.life.watch(person)

    def on_departure(self, person):
        # type: (int) -> None
        self._presence.left(person, self._clock())

    def on_connected(self, stream, turns):
        # type: (Stream, list[dict[str, Any]]) -> None
        if stream.session_id == self._ended_session_id:
            return
        self._outbox.stream, self._server_lost_at = stream, _NEVER
        clauses = []  # type: list[Clause]
        if stream.session_id == self._session_id:
            log.info("The server is back, in the same conversation")
            clauses, answered = self._replies.catch_up(turns)
            for heard in answered:
                self._outbox.answered(heard, self._last_contact)
        else:
            log.info("Bridge is listening, in session %s", stream.session_id)
            self._session_id, self._replies = stream.session_id, Replies(self._profile, turns)
        self._outbox.resend(self._clock())
        for clause in clauses:
            self._speech_queue.add(clause)
        self._enter("listening")

    def on_lost(self, stream):
        # type: (Stream) -> None
        if stream is self._outbox.stream:
            self._outbox.stream, self._awaiting_stop = None, False
            self._server_lost_at, self._last_contact = self._clock(), stream.last_contact
            self._replies.under_way &= not self._speech_queue.held
            self._speech_queue.disown()
            self._enter("offline")

    def on_ended(self):
        # type: () -> None
        """By an operator. Nothing of this conversation may spill into the next."""
        self._heard = self._said = ""
        self._outbox.clear()

    def on_message(self, stream, message):
        # type: (Stream, dict[str, Any]) -> None
        if stream is not self._outbox.stream:
            return
        kind, now = message["type"], self._clock()
        if kind == "say":
            self._on_say(message)
        elif kind == "speech_started":
            self._speech_at = now
            self._presence.noticed(now)
            self._enter("hearing")
        elif kind == "cue":
            self._on_cue(message["cue"])
        elif kind == "heard":
            self._on_heard(message["text"])
        elif kind == "affect":
            self._replies.feel(message["affect"])
        elif kind == "turn":
            self._on_turn(message["turn"])
        elif kind == "express":
            self._on_express(message["behaviour"])
        elif kind == "hold":
            self._held_at = now
            self._speech_queue.hold()
        elif kind == "resume":
            self._outbox.dismiss(now)
            self._state = "listening"
            self._speech_queue.resume()
        elif kind == "stop":
            self._awaiting_stop = self._replies.under_way = False
            self._speech_queue.drop()
        elif kind == "error":
            log.warning("The server says: %s", message["detail"])
            self._enter("listening")

    def _on_say(self, say):
        # type: (dict[str, Any]) -> None
        if say["clause"] == 0:
            self._outbox.answered(self._heard, self._clock())
            self._state, self._has_talked, self._told_of_outage = "listening", True, False
        if not self._awaiting_stop:
            self._speech_queue.add(self._replies.clause(say))

    def _on_turn(self, turn):
        # type: (dict[str, Any]) -> None
        self._replies.complete(turn)
        if not turn["reply"] and not turn["interrupted"]:  # an operator has muted the robot
            self._outbox.answered(turn["heard"], self._clock())
            self._state = "listening"
        self._show()

    def _on_express(self, behaviour):
        # type: (dict[str, Any]) -> None
        manner = manner_for(self._profile, behaviour, {})
        if self._body:
            self._body.eyes.light(manner.colour)
            self._body.gestures.play(manner.gestures, manner.size)

    def _on_heard(self, text):
        # type: (str) -> None
        self._speech_at = self._clock()
        if text:
            self._presence.noticed(self._clock())
            self._heard, self._said = text, ""
        else:
            self._outbox.dismiss(self._clock() - 1)
        self._enter(self._state if text else "listening")

    def _on_cue(self, cue):
        # type: (str) -> None
        if cue == "thinking":
            self._enter("thinking")
        if self._body and not self._speech_queue.speaking and cue in self._profile["cues"]:
            self._body.gestures.play(self._profile["cues"][cue], self._profile["move_size"])

    def _greet(self):
        # type: () -> None
        self._heard = self._said = ""
        self._outbox.clear()
        if self._has_talked:
            self._has_talked, self._ended_session_id = False, self._session_id
            self._outbox.stream, self._server_lost_at = None, self._clock()
            self._start_over()
        self._speech_queue.drop()
        # No voice cuts this short: it tells them what they are talking to.
        self._announce("greeting", self._profile["cues"]["greeting"], yields=False)

    def _tell_of_outage(self, phrase):
        # type: (str) -> None
        now = self._clock()
        someone = self._presence.anyone(now) or self._outbox.last_sound > self._server_lost_at
        if someone and not self._told_of_outage:
            self._told_of_outage = True
            self._announce(phrase, [], yields=True)

    def _announce(self, phrase, gestures, yields):
        # type: (str, list[str], bool) -> None
        text = self._profile["phrases"][phrase]
        if text:
            self._speech_queue.add(
                Clause(text, plain_manner(self._profile, gestures), yields=yields)
            )

    def _enter(self, state):
        # type: (str) -> None
        self._state = state
        self._show()

    def _show(self):
        # type: () -> None
        clause = self._speech_queue.speaking
        if clause:
            self._said = clause.text
            if self._presence.anyone(self._clock()):
                self._presence.noticed(self._clock())  # they are busy listening
        between_clauses = not clause and (self._replies.under_way or self._speech_queue.held)
        if self._body and not (between_clauses and self._state == "listening"):
            idle_colour = colour_of(self._profile["eyes"][self._state])
            self._body.eyes.light(clause.manner.colour if clause else idle_colour)
            self._body.tablet.show("speaking" if clause else self._state, self._heard, self._said)
