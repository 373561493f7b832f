"""A robot under the doctor's hands: what it hears and does, with waits in place of a loop."""

import functools

from robot_bridge.audio.echo import EchoGate
from robot_bridge.audio.pcm import FRAME_BYTES, FRAME_SECONDS, level, samples_of
from robot_bridge.loop import Loop, clock
from robot_bridge.naoqi.body import Body
from robot_bridge.speech.intruder import Intruder

MYPY = False
if MYPY:
    import argparse
    from collections.abc import Callable
    from typing import Any

USUAL_VOICE = {"rate": 1.0, "pitch": 1.0, "volume": 1.0}
_LONGEST_SENTENCE_SECONDS = 30


class Examination(object):
    """Stands where the Bridge would."""

    def __init__(self, options, profile):
        # type: (argparse.Namespace, dict[str, Any]) -> None
        self._loop = Loop()
        self.connect = functools.partial(Body, options, profile, self._loop, self)
        self.gate, self.intruder = EchoGate(), Intruder()
        self.levels = []  # type: list[tuple[float, float]]  # each with when it was heard
        self.bytes_heard = self.frames_passed = 0
        self.touched = self.speaking = False
        self.spoke_until = float("-inf")
        self.body = self.connect()
        self._loop.tick(lambda: self.body.tick())

    def wait(self, seconds, until=lambda: False):
        # type: (float, Callable[[], bool]) -> bool
        deadline = clock() + seconds
        while not until() and clock() < deadline:
            self._loop.run_one()
        return until()

    def begin_saying(self, text, voice=USUAL_VOICE):
        # type: (str, dict[str, float]) -> Any
        self.speaking = True
        self.gate.robot_began(clock(), voice["volume"])
        future = self.body.voice.say(text, voice)
        future.addCallback(lambda _future: self._loop.post(self._on_spoken))
        return future

    def say(self, text, voice=USUAL_VOICE):
        # type: (str, dict[str, float]) -> None
        future = self.begin_saying(text, voice)
        if not self.wait(_LONGEST_SENTENCE_SECONDS, lambda: not self.speaking):
            raise RuntimeError("the robot never finished speaking")
        if future.hasError():
            raise RuntimeError(future.error())

    def on_audio(self, pcm, heard_at):
        # type: (bytes, float) -> None
        self.bytes_heard += len(pcm)
        self.frames_passed += sum(is_sound for _, is_sound in self.gate.feed(pcm, heard_at))
        for end in range(FRAME_BYTES, len(pcm) + 1, FRAME_BYTES):
            moment = heard_at - (len(pcm) - end) * FRAME_SECONDS / FRAME_BYTES
            self.levels.append((moment, level(samples_of(pcm[end - FRAME_BYTES : end]))))

    def on_touch(self, pressed):
        # type: (float) -> None
        self.touched |= bool(pressed)

    def on_speech_status(self, task, status):
        # type: (int, str) -> None
        if status == "started" and not self.speaking and clock() > self.spoke_until + 0.3:
            self.intruder.began(task, clock())

    def _ignore(self, _value):
        # type: (Any) -> None
        pass

    on_phrase = on_word = on_arrival = on_departure = _ignore

    def _on_spoken(self):
        # type: () -> None
        self.speaking, self.spoke_until = False, clock()
        self.gate.robot_ended(self.spoke_until)
