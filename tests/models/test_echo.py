"""The bridge's hearing, in the simulator's room and with real voices, on a virtual clock."""

import itertools
import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audio_affect.sound import RATE, from_pcm, to_pcm
from robot_bridge.audio.echo import EchoGate
from robot_bridge.audio.intake import Intake
from robot_bridge.audio.pcm import Converter
from robot_bridge.simulator.pepper import robot_voice, synthesised
from robot_bridge.simulator.room import Room, hum, sounding

CLAUSES = [
    "I'm so sorry about your dog.",
    "Oh wow!",
    "That sounds really hard, and I am glad that you told me.",
    "What happened after that?",
]
BUFFER = 1365


class Ear:
    def __init__(self, echo, tail=0.3, fans=0.004, touch_only=False):
        self.room, self.gate = Room(fans, echo, tail), EchoGate(touch_only)
        self.taken, self.sent = 0, b""
        self.wait(1)

    @property
    def now(self):
        return self.taken / RATE

    def wait(self, seconds):
        """Whether any sound went to the server."""
        frames = []
        for _ in range(round(seconds * RATE / BUFFER)):
            pcm = to_pcm(self.room.take(self.taken, BUFFER))
            self.taken += BUFFER
            frames += self.gate.feed(pcm, self.now)
        self.sent += b"".join(frame for frame, _ in frames)
        return any(is_sound for _, is_sound in frames)

    def begin(self, clause, late=0.2):
        voice = robot_voice(clause, {})
        self.gate.robot_began(self.now)
        self.room.play_robot(voice, self.now + late)
        return late + len(voice) / RATE

    def say(self, clause, late=0.2, pause=1.0):
        passed = self.wait(self.begin(clause, late))
        self.gate.robot_ended(self.now)
        return self.wait(pause) or passed

    def learn(self):
        self.room.play(synthesised("Good morning, how are you today?"), self.now)
        self.wait(3)
        assert not self.say(CLAUSES[0])
        self.sent = b""
        return self


@pytest.mark.parametrize(("echo", "tail"), [(0, 0.3), (0.03, 0.3), (0.1, 0.8), (0.3, 0), (3, 0.6)])
def test_no_echo_gets_through(echo, tail):
    ear = Ear(echo, tail).learn()
    assert not any(ear.say(clause, pause=pause) for pause in (0, 1) for clause in CLAUSES)


def test_a_voice_that_is_slow_to_start_is_not_taken_for_a_quiet_one():
    assert not Ear(0.1).say(CLAUSES[2], late=4)


def test_ten_minutes_of_fans_and_echo_hold_no_speech():
    ear, clauses = Ear(0.15, fans=0.01), itertools.cycle(CLAUSES)
    while ear.now < 600:
        assert not ear.say(next(clauses), pause=6)
    assert len(ear.sent) >= 2 * 599 * RATE


@pytest.mark.parametrize("echo", [0, 0.03, 0.1])
@pytest.mark.parametrize("words", ["Sorry, can I say something?", "Stop talking, please."])
def test_a_voice_over_the_robot_gets_through_with_its_first_word(echo, words):
    ear, voice = Ear(echo).learn(), synthesised(words)
    ear.say(CLAUSES[2])
    ear.begin(CLAUSES[2])
    assert not ear.wait(0.5)
    ear.sent = b""
    ear.room.play(voice, ear.now)
    assert ear.wait(sounding(voice)[0] + 0.3)
    opening = voice[: RATE // 5]
    match = np.correlate(from_pcm(ear.sent), opening).max() / (opening @ opening)
    assert match == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("echo", [0.03, 0.1, 0.2])
def test_a_hum_neither_opens_the_gate_nor_passes_for_echo(echo):
    ear = Ear(echo).learn()
    ear.say(CLAUSES[2])
    learned = ear.gate.levels.echo
    for _ in range(4):
        ear.room.play(hum(), ear.now + 1)
        assert not ear.say(CLAUSES[2])
    assert ear.gate.levels.voice_can_stand_out
    assert ear.gate.levels.echo < 2 * learned


@pytest.mark.parametrize(("echo", "touch_only"), [(1, False), (0.1, True)])
def test_with_touch_only_a_voice_waits_until_the_robot_is_done(echo, touch_only, caplog):
    caplog.set_level(logging.INFO)
    ear = Ear(echo, touch_only=touch_only).learn()
    ear.room.play(synthesised("Stop talking, please."), ear.now + 0.5)
    assert not ear.say(CLAUSES[2], pause=0.3)
    assert ("Only a touch interrupts" in caplog.text) != touch_only
    ear.room.play(synthesised("Stop talking, please."), ear.now)
    assert ear.wait(0.5)


def test_a_loudspeaker_that_is_turned_up_is_learned_again():
    ear = Ear(0.1).learn()
    ear.say(CLAUSES[2])
    ear.room.echo = 0.5
    passed = [ear.say(CLAUSES[2]) for _ in range(6)]
    assert passed[0]
    assert not any(passed[3:])


def test_audio_that_comes_late_is_judged_by_when_it_was_heard():
    intake, pcm = Intake(), bytes(2 * 1600)
    times = [intake.take(1, pcm, [50, n * 100_000], at)[1] for n, at in enumerate([7, 7.1, 8, 8])]
    assert times == pytest.approx([7, 7.1, 7.2, 7.3])


@pytest.mark.parametrize(("channels", "rate"), [(1, 16000), (1, 44100), (1, 48000), (4, 48000)])
def test_any_format_comes_out_as_the_same_tone(channels, rate):
    tone = np.zeros((3 * rate, channels))
    tone[:, 2 % channels] = 0.5 * np.sin(2 * np.pi * 440 * np.arange(3 * rate) / rate)
    intake, heard = Intake(), b""
    for start in range(0, len(tone), 2048):
        stamp = divmod(start * 1_000_000 // rate, 1_000_000)
        heard += intake.take(channels, to_pcm(tone[start : start + 2048]), stamp, start / rate)[0]
    spectrum = np.abs(np.fft.rfft(from_pcm(heard)[-RATE:]))
    assert spectrum.argmax() == 440
    assert spectrum.max() == pytest.approx(RATE / 4, rel=0.05)


@given(st.lists(st.integers(0, 700)), st.sampled_from([22050, 44100, 48000]))
def test_conversion_does_not_depend_on_where_buffers_end(sizes, rate):
    pcm = to_pcm(np.random.default_rng(0).uniform(-1, 1, sum(sizes)))
    converter, edges = Converter(), [0, *itertools.accumulate(2 * size for size in sizes)]
    pieces = b"".join(converter.convert(pcm[a:b], 1, rate) for a, b in itertools.pairwise(edges))
    assert abs(len(pieces) - len(Converter().convert(pcm, 1, rate))) <= 2
    assert abs(len(pieces) / 2 - sum(sizes) * RATE / rate) <= 2
