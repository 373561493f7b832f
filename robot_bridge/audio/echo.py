"""Keeps the robot's own voice from the server, and lets a person's through it."""

from __future__ import division

import collections
import logging

from robot_bridge.audio.pcm import (
    FRAME_BYTES,
    FRAME_SECONDS,
    decibels,
    level,
    percentile,
    samples_of,
    vowel_level,
)

MYPY = False
if MYPY:
    from collections.abc import Sequence

log = logging.getLogger(__name__)

# All counts are of 20 ms frames.
_STRETCH_FRAMES = 50  # of echo, from which its loudness is taken
_FAINT_FRAMES = 150  # of speech, after which an echo that has filled no stretch is a faint one
_MARGIN = 1.6
_LEAST_OPENNESS = 0.3  # a hum's vowel band holds less of its level than this
_ONSET_FRAMES = 2
_LEAD_IN_FRAMES = 12  # sent late, when the gate opens, so that the first word is whole
_HANGOVER_FRAMES = 20
_ABOVE_FLOOR = 3.0
# After the robot falls silent its voice lingers, in the loudspeaker's buffer and in the room.
_SHORTEST_TAIL, _FADE_BEGINS, LONGEST_TAIL_SECONDS = 0.2, 0.3, 0.8
_FADE_DB_A_SECOND = 40
_QUIET_FRAMES = 3
# So many clauses cut in a row suggest that someone has turned the loudspeaker up.
_SUSPICIOUS_CUTS = 3
ORDINARY_VOICE = 0.1  # assumed until somebody has been heard
_SILENCE = b"\0" * FRAME_BYTES
_NEVER = float("inf")


class Levels(object):
    """How loud the room, the robot and the person are in the microphone."""

    def __init__(self):
        # type: () -> None
        self._room = collections.deque(maxlen=150)  # type: collections.deque[float]
        self._person = collections.deque(maxlen=500)  # type: collections.deque[float]
        self._stretch = []  # type: list[tuple[float, float]]
        self._peaks = collections.deque(maxlen=12)  # type: collections.deque[list[float]]
        self._frames_spoken = 0
        self.echo, self._echo_vowels = 0.0, 0.0

    @property
    def floor(self):
        # type: () -> float
        return max(min(self._room or [0.0]), 1e-4)

    @property
    def person(self):
        # type: () -> float
        return percentile(self._person, 75) if len(self._person) >= 25 else ORDINARY_VOICE

    @property
    def knows_echo(self):
        # type: () -> bool
        return bool(self._peaks)

    @property
    def voice_can_stand_out(self):
        # type: () -> bool
        return _MARGIN * self.echo < self.person

    def is_sound(self, loudness):
        # type: (float) -> bool
        return loudness > _ABOVE_FLOOR * self.floor

    def learn_room(self, loudness):
        # type: (float) -> None
        self._room.append(loudness)
        if self.is_sound(loudness):
            self._person.append(loudness)

    def learn_echo(self, samples, volume):
        # type: (Sequence[int], float) -> None
        """Scaled to full volume, so that a soft reply does not lower the bar for a loud one."""
        loudness = level(samples)
        self._frames_spoken += 1
        if not self.is_sound(loudness):  # a robot takes a while to begin
            return
        vowels = vowel_level(samples)
        if self._peaks and loudness > _MARGIN * self.echo and not self.stands_out(samples, 1.0):
            return  # a listener's hum, alone or over the robot's own vowels
        self._stretch.append((loudness / volume, vowels / volume))
        if not self._peaks:
            self.echo, self._echo_vowels = (max(row) for row in zip(*self._stretch))
        if len(self._stretch) >= _STRETCH_FRAMES:
            self._peaks.append([percentile(row, 97) for row in zip(*self._stretch)])
            self._stretch = []
            # Not the loudest stretches: a person may have talked over those.
            self.echo, self._echo_vowels = (percentile(row, 75) for row in zip(*self._peaks))

    def speech_ended(self):
        # type: () -> None
        if not self._peaks and self._frames_spoken >= _FAINT_FRAMES:
            self._peaks.append([self.echo, self._echo_vowels])

    def forget_echo(self):
        # type: () -> None
        self._peaks.clear()
        self._frames_spoken = 0

    def stands_out(self, samples, fading):
        # type: (Sequence[int], float) -> bool
        loudness, bar = level(samples), _MARGIN * fading
        if loudness <= bar * self.echo or not self.is_sound(loudness):
            return False
        return vowel_level(samples) > max(bar * self._echo_vowels, _LEAST_OPENNESS * loudness)


class EchoGate(object):
    """Audio in, audio out, with silence in place of the echo: the server tells time by it."""

    def __init__(self, touch_only=False):
        # type: (bool) -> None
        self.levels = Levels()
        self._touch_only = touch_only
        self._voice_interrupts = None  # type: bool | None
        self._began, self._ended = _NEVER, _NEVER
        self._volume, self._interruptible = 1.0, False
        self._unframed = b""
        self._withheld = collections.deque(maxlen=_LEAD_IN_FRAMES)  # type: collections.deque[bytes]
        self._loud_frames = self._quiet_frames = self._open_frames = self._cuts = 0
        self._cut = False

    def robot_began(self, now, volume=1.0, interruptible=True):
        # type: (float, float, bool) -> None
        self._began, self._ended = min(self._began, now), _NEVER
        self._volume, self._interruptible = volume, interruptible

    def robot_ended(self, now):
        # type: (float) -> None
        if self._began == _NEVER or self._ended != _NEVER:
            return
        self._ended = now
        self.levels.speech_ended()
        self._cuts, self._cut = self._cuts + 1 if self._cut else 0, False
        if self._cuts >= _SUSPICIOUS_CUTS:
            self._cuts = 0
            self.levels.forget_echo()

    def feed(self, pcm, heard_at):
        # type: (bytes, float) -> list[tuple[bytes, bool]]
        """Frames, each with whether it holds sound. The microphone took the last at `heard_at`."""
        pcm = self._unframed + pcm
        whole = len(pcm) - len(pcm) % FRAME_BYTES
        self._unframed = pcm[whole:]
        passed = []  # type: list[tuple[bytes, bool]]
        for end in range(FRAME_BYTES, whole + 1, FRAME_BYTES):
            moment = heard_at - (len(pcm) - end) / FRAME_BYTES * FRAME_SECONDS
            passed += self._take(pcm[end - FRAME_BYTES : end], moment)
        return passed

    def _take(self, frame, moment):
        # type: (bytes, float) -> list[tuple[bytes, bool]]
        samples, tail = samples_of(frame), moment - self._ended
        if tail >= 0 and self._tail_is_over(samples, tail):
            self._began, self._ended = _NEVER, _NEVER
            self._loud_frames = self._quiet_frames = self._open_frames = 0
            self._withheld.clear()
        if moment < self._began:
            loudness = level(samples)
            self.levels.learn_room(loudness)
            return [(frame, self.levels.is_sound(loudness))]
        fading = 10 ** (-_FADE_DB_A_SECOND * max(tail - _FADE_BEGINS, 0) / 20)
        loud = (tail >= 0 or self._listens()) and self.levels.stands_out(samples, fading)
        self._loud_frames = self._loud_frames + 1 if loud else 0
        self._withheld.append(frame)
        if self._loud_frames >= _ONSET_FRAMES:
            self._open_frames, self._cut = _HANGOVER_FRAMES, tail < 0
        if self._open_frames:
            self._open_frames -= 1
            released = [(earlier, True) for earlier in self._withheld]
            self._withheld.clear()
            return released
        if tail < 0 and not loud:
            self.levels.learn_echo(samples, self._volume)
        return [(_SILENCE, False)]

    def _tail_is_over(self, samples, tail):
        # type: (Sequence[int], float) -> bool
        self._quiet_frames = 0 if self.levels.is_sound(level(samples)) else self._quiet_frames + 1
        quiet = tail >= _SHORTEST_TAIL and self._quiet_frames >= _QUIET_FRAMES
        return quiet or self._open_frames > 0 or tail >= LONGEST_TAIL_SECONDS

    def _listens(self):
        # type: () -> bool
        """Whether a voice may interrupt what the robot is saying."""
        if self._touch_only or not self.levels.knows_echo:
            return False
        possible = self.levels.voice_can_stand_out
        if possible != self._voice_interrupts:
            self._voice_interrupts = possible
            log.info("%s", verdict(self.levels))
        return possible and self._interruptible


def verdict(levels):
    # type: (Levels) -> str
    figures = "its echo is at %.0f dB and a voice at %.0f dB" % (
        decibels(levels.echo),
        decibels(levels.person),
    )
    if levels.voice_can_stand_out:
        return "A voice or a touch interrupts the robot: %s" % figures
    return "Only a touch interrupts the robot: %s. Turn its volume down, or stand closer" % figures
