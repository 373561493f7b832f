"""What the bridge does with each event. It has no threads, and is handed its clock."""

import logging

from robot_bridge.audio.echo import EchoGate
from robot_bridge.audio.pcm import FRAME_BYTES
from robot_bridge.face import Face
from robot_bridge.manner import manner_for
from robot_bridge.speech.intruder import Intruder
from robot_bridge.speech.speech_queue import SpeechQueue
from robot_bridge.visitors.reception import Reception

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.naoqi.body import Body
    from robot_bridge.server.link import Link
    from robot_bridge.server.stream import Stream
    from robot_bridge.visitors.conversation import Conversation

log = logging.getLogger(__name__)

# The robot's recogniser hears the robot too, and reports well after the sound.
RECOGNISER_DELAY_SECONDS = 2.0
NOTICEABLE_SECONDS = 3.0  # a shorter outage is not worth a word
_LONGEST_HOLD_SECONDS = 75  # the server decides within a turn's length
_SILENCE = (b"\0" * FRAME_BYTES, False)
_NEVER = float("inf")


class Bridge(object):
    def __init__(self, profile, touch_only, link, session_id, clock):
        # type: (dict[str, Any], bool, Link, str | None, Callable[[], float]) -> None
        self.profile = profile = dict(profile)  # the parts share it, and it changes in place
        self._link, self._clock = link, clock
        self._gate, self._intruder, self._face = EchoGate(touch_only), Intruder(), Face(profile)
        self._speech_queue = queue = SpeechQueue(self._gate, self._report, self._show, clock)
        self._reception = Reception(profile, link, session_id, queue, self._face, clock)
        self._presence, self._switchboard = self._reception.presence, self._reception.switchboard
        self._body = None  # type: Body | None
        self._told_of_outage = False
        self._speech_at = self._sound_at = self._sound_noticed_at = self._woken_at = -_NEVER
        self._held_at = self._server_lost_at = self._robot_lost_at = _NEVER

    def attach(self, body):
        # type: (Body) -> None
        self._body = body
        self._face.forget()
        if self._presence.sees(body.people(), self._clock()):
            self._reception.greet()
        elif self._clock() > self._robot_lost_at + NOTICEABLE_SECONDS:
            self._tell_of_outage("robot_back")
        self._speech_queue.attach(body)
        self._watch()
        self._show()

    def detach(self, lost_at):
        # type: (float) -> None
        """A link that goes silent is lost some seconds before anyone can tell."""
        self._body, self._robot_lost_at = None, lost_at
        self._speech_queue.detach()
        self._presence.lose_sight(lost_at)

    def on_tick(self):
        # type: () -> None
        now, outbox = self._clock(), self._switchboard.current.outbox
        offline = now > self._server_lost_at + 1
        # With no server to judge, any sound may be speech.
        if offline and outbox.waiting and outbox.last_sound > self._sound_noticed_at:
            self._sound_noticed_at = outbox.last_sound
            self._presence.noticed(now)
        self._follow_profile()
        if self._reception.tick(now):
            self._server_lost_at = min(self._server_lost_at, now)
        in_a_pause = now > self._sound_at + 1
        if self._body and in_a_pause and now > self._server_lost_at + NOTICEABLE_SECONDS:
            self._face.state = "offline"
            self._tell_of_outage("server_lost")
        if self._speech_queue.held and now > self._held_at + _LONGEST_HOLD_SECONDS:
            self._speech_queue.drop()
        if not self._speech_queue.speaking and not self._intruder.speaking(now):
            self._gate.robot_ended(now)
        if not self._presence.anyone(now):
            self._face.wipe()
        self._show()

    def on_audio(self, pcm, heard_at):
        # type: (bytes, float) -> None
        frames, now = self._gate.feed(pcm, heard_at), self._clock()
        if any(is_sound for _, is_sound in frames):
            self._sound_at = now
            self._presence.begins_to_speak(now)
            self._speech_queue.give_way()
        hearing, linked = self._switchboard.hearing(now), self._switchboard.linked
        hearing.outbox.send_audio(frames, now)
        if linked is not hearing:  # the server ends a turn by the silence after it
            linked.outbox.send_audio([_SILENCE] * len(frames), now)

    def on_typed(self, text):
        # type: (str) -> None
        self._send_text(text, "typed")

    def on_phrase(self, phrase):
        # type: (str) -> None
        now = self._clock()
        # Until the server is there to judge, any sound that is kept may be this same speech.
        sound_at = self._speech_at if self._switchboard.current.outbox.stream else self._sound_at
        robot_is_heard = self._speech_queue.speaking or self._intruder.speaking(now)
        late = now > max(sound_at, self._speech_queue.spoke_until) + RECOGNISER_DELAY_SECONDS
        if phrase and late and not robot_is_heard:
            self._send_text(phrase, "recogniser")

    def on_touch(self, pressed):
        # type: (float) -> None
        if not pressed:
            return
        was_waiting, linked = self._presence.waiting, self._switchboard.linked
        self._presence.noticed(self._clock())
        if self._speech_queue.has_words or linked.replies.under_way:
            # One pat presses several sensors, and must not stop the welcome that it began.
            if self._clock() > self._woken_at + 1:
                linked.interrupt()
                self._speech_queue.drop()
        elif was_waiting and self._reception.give_welcome():
            self._woken_at = self._clock()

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
        if self._presence.arrived(person, self._clock()):
            self._reception.greet()
        self._watch()

    def on_departure(self, person):
        # type: (int) -> None
        self._presence.left(person, self._clock())
        self._watch()

    def on_connected(self, conversation, stream, session):
        # type: (Conversation, Stream, dict[str, Any]) -> None
        if conversation is not self._switchboard.linked:
            return
        conversation.outbox.stream, conversation.unchecked = stream, False
        conversation.news_at, self._server_lost_at = self._clock(), _NEVER
        self._face.state, conversation.introduction = "listening", session.get("introduction")
        self._follow_profile()
        if conversation.opened == session["id"]:
            log.info("The server is back, in the same conversation")
            self._reception.catch_up(conversation, session["turns"])
        else:
            log.info("Bridge is listening, in session %s", session["id"])
            conversation.open(session["id"], session["turns"])
            self._reception.on_opened(conversation, session)
        conversation.outbox.resend(self._clock())
        self._show()

    def on_lost(self, stream):
        # type: (Stream) -> None
        linked = self._switchboard.linked
        if stream is linked.outbox.stream:
            linked.unchecked = linked.outbox.waiting or linked.is_answering
            linked.outbox.stream, linked.last_contact = None, stream.last_contact
            linked.give_up_turn()
            linked.replies.under_way &= not self._speech_queue.held
            self._server_lost_at = self._clock()
            self._speech_queue.disown()
            self._enter("offline")

    def on_ended(self, conversation):
        # type: (Conversation) -> None
        """Nothing of this conversation may spill into the next."""
        by = "A goodbye" if conversation.parting else "An operator"
        log.info("%s has ended session %s", by, conversation.session_id)
        conversation.closed = True
        conversation.outbox.clear()
        if conversation in (self._switchboard.current, self._switchboard.held):
            self._presence.end(self._clock(), conversation.parting)

    def on_message(self, stream, message):
        # type: (Stream, dict[str, Any]) -> None
        conversation, kind, now = self._switchboard.linked, message["type"], self._clock()
        if stream is not conversation.outbox.stream:
            return
        conversation.news_at = now
        if kind == "say":
            self._face.state, self._told_of_outage = "listening", False
            self._reception.on_say(conversation, message)
        elif kind == "speech_started":
            self._speech_at, conversation.speeches = now, conversation.speeches + 1
            self._reception.on_speech(conversation)
            self._enter("hearing")
        elif kind == "cue":
            self._on_cue(message["cue"])
        elif kind == "heard":
            self._on_heard(conversation, message["text"])
        elif kind == "affect":
            self._reception.on_affect(conversation, message["affect"])
        elif kind == "turn":
            self._reception.on_turn(conversation, message["turn"])
            self._enter(self._face.state if conversation.speeches else "listening")
        elif kind == "express":
            self._on_express(message["behaviour"])
        elif kind == "hold":
            self._held_at = now
            self._speech_queue.hold()
        elif kind == "resume":
            conversation.outbox.dismiss(now)
            self._face.state = "listening"
            self._speech_queue.resume()
        elif kind == "stop":
            self._on_stop(conversation)
        elif kind == "role":
            conversation.introduction = message["introduction"]
            conversation.recast = True
        elif kind == "error" and not conversation.parting:
            log.warning("The server says: %s", message["detail"])
            conversation.give_up_turn()
            conversation.replies.under_way = False
            self._enter("listening")

    def _follow_profile(self):
        # type: () -> None
        """A study's condition may name one. The link learns of it as it opens the stream."""
        linked, profile = self._switchboard.linked, self._switchboard.subject.profile
        is_quiet = not self._speech_queue.has_words and self._clock() > linked.news_at + 1
        if linked.recast and is_quiet and linked.is_settled(hurried=False):
            linked.recast = False
            self._link.open(linked)
        if profile and profile["name"] != self.profile["name"]:
            log.info("Following the profile %s", profile["name"])
            self.profile.update(profile)
            self._presence.absence = profile["absence_seconds"]
            if self._body:
                self._body.gestures.follow(profile)

    def _send_text(self, text, source):
        # type: (str, str) -> None
        now = self._clock()
        self._presence.begins_to_speak(now)
        self._presence.noticed(now)
        self._reception.on_speech(self._switchboard.current)
        self._switchboard.current.outbox.send_text(text, source, now)

    def _on_stop(self, conversation):
        # type: (Conversation) -> None
        """If the bridge asked for it, whatever is queued by now came afterwards."""
        asked, conversation.awaiting_stop = conversation.awaiting_stop, False
        conversation.replies.under_way = False
        if not asked or self._speech_queue.held:
            self._speech_queue.drop()

    def _on_express(self, behaviour):
        # type: (dict[str, Any]) -> None
        manner = manner_for(self.profile, behaviour, {})
        if self._body:
            self._body.eyes.light(manner.colour)
            self._body.gestures.play(manner.gestures, manner.size)

    def _on_heard(self, conversation, text):
        # type: (Conversation, str) -> None
        self._speech_at, conversation.speeches = self._clock(), max(conversation.speeches - 1, 0)
        if not text:
            conversation.outbox.dismiss(self._clock() - 1)
            return self._enter("listening")
        conversation.heard, conversation.has_words = text, True
        self._reception.on_heard(conversation)
        if conversation is self._switchboard.current:
            self._face.caption(text)
        self._show()

    def _on_cue(self, cue):
        # type: (str) -> None
        if cue == "thinking":
            self._enter("thinking")
        if self._body and not self._speech_queue.speaking and cue in self.profile["cues"]:
            self._body.gestures.play(self.profile["cues"][cue], self.profile["move_size"])

    def _watch(self):
        # type: () -> None
        """Not an onlooker."""
        in_view, owner = self._presence.in_view, self._presence.owner
        if self._body and in_view:
            self._body.life.watch(owner if owner is not None and owner in in_view else in_view[-1])

    def _tell_of_outage(self, phrase):
        # type: (str) -> None
        if self._presence.anyone(self._clock()) and not self._told_of_outage:
            self._told_of_outage = True
            self._reception.announce(phrase)

    def _report(self, message):
        # type: (dict[str, Any]) -> None
        self._switchboard.linked.outbox.send(message)

    def _enter(self, state):
        # type: (str) -> None
        self._face.state = state
        self._show()

    def _show(self):
        # type: () -> None
        if self._body:
            more_to_come = self._switchboard.linked.replies.under_way or self._speech_queue.held
            self._face.show(self._body, self._speech_queue.speaking, more_to_come)
