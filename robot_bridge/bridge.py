"""What the bridge does with each event. It has no threads, and is handed its clock."""

import collections
import functools
import logging

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.body import Body
    from robot_bridge.link import Link
    from robot_bridge.voice import Voice

log = logging.getLogger(__name__)

# Pepper hears itself and cancels no echo. Its recogniser reports later than its microphone.
ECHO_SECONDS = 0.5
RECOGNISER_ECHO_SECONDS = 1.5


class Bridge(object):
    def __init__(self, link, voice, body, post, clock):
        # type: (Link, Voice, Body, Callable[..., None], Callable[[], float]) -> None
        """`post(method, *arguments)` has a method called later, on the thread of all the others."""
        self._link, self._voice, self._body = link, voice, body
        self._post, self._clock = post, clock
        self._clauses = collections.deque()  # type: collections.deque[dict[str, Any]]
        self._speaking = None  # type: dict[str, Any] | None
        self._spoke_until = float("-inf")
        self._reply_complete = True
        self._awaiting_stop = False

    def on_audio(self, pcm):
        # type: (bytes) -> None
        # Silence, not nothing: the server tells time by the audio.
        self._link.send_audio(b"\0" * len(pcm) if self._hears_itself(ECHO_SECONDS) else pcm)

    def on_phrase(self, phrase):
        # type: (str) -> None
        if not self._hears_itself(RECOGNISER_ECHO_SECONDS):
            self._link.send({"type": "text", "text": phrase, "source": "recogniser"})

    def on_touch(self, pressed):
        # type: (float) -> None
        if pressed and self._speaking:
            self._awaiting_stop = True  # clauses already on their way are stale
            self._fall_silent()
            self._link.send({"type": "interrupt"})

    def on_message(self, message):
        # type: (dict[str, Any]) -> None
        kind = message["type"]
        if kind == "say" and not self._awaiting_stop:
            self._reply_complete = False
            self._clauses.append(message)
            self._go_on()
        elif kind == "turn":
            self._reply_complete = True
            log.info("Turn %d: %s", message["turn"]["index"], _summary(message["turn"]))
            self._go_on()
        elif kind == "stop":
            self._awaiting_stop = False
            self._fall_silent()
        elif kind == "speech_started" and not self._speaking:
            self._body.listen()
        elif kind == "heard" and not message["text"]:
            self._go_on()
        elif kind == "error":
            log.warning("The server says: %s", message["detail"])

    def _hears_itself(self, tail_seconds):
        # type: (float) -> bool
        return self._speaking is not None or self._clock() < self._spoke_until + tail_seconds

    def _go_on(self):
        # type: () -> None
        if self._speaking:
            return
        if not self._clauses:
            if self._reply_complete:
                self._body.relax()
            return
        self._speaking = clause = self._clauses.popleft()
        on_done = functools.partial(self._post, self._on_spoken, clause)
        self._voice.say(clause["text"], clause["behaviour"]["voice"], on_done)
        self._report(clause, "started")
        if clause["clause"] == 0:
            self._body.express(clause["behaviour"])

    def _on_spoken(self, clause):
        # type: (dict[str, Any]) -> None
        if clause is self._speaking:
            self._speaking, self._spoke_until = None, self._clock()
            self._report(clause, "finished")
            self._go_on()

    def _fall_silent(self):
        # type: () -> None
        self._clauses.clear()
        if self._speaking:
            self._voice.stop()
            self._speaking, self._spoke_until = None, self._clock()
            self._body.relax()

    def _report(self, clause, state):
        # type: (dict[str, Any], str) -> None
        where = {"turn": clause["turn"], "clause": clause["clause"]}
        self._link.send(dict(where, type="speaking", state=state))


def _summary(turn):
    # type: (dict[str, Any]) -> str
    """Without the person's words, which do not belong in a log."""
    if turn["safety"]:
        return "POSSIBLE CRISIS: someone should check on this person now"
    return "%s, answered as %s" % (
        turn["affect"]["fused"]["emotion"],
        turn["behaviour"]["expression"],
    )
