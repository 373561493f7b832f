"""A turn manager on a virtual clock, with stand-in models."""

import numpy as np
from fakes import fake_engine
from scipy.signal import lfilter

from audio_affect.listener import Hearing
from audio_affect.sound import RATE, to_pcm
from dialogue_server.conversation.events import Speaking, Text
from dialogue_server.conversation.turn_taking.coordinator import TurnManager

PIECE = RATE // 50


def _voiced(seconds, resonances):
    sound = (np.arange(int(seconds * RATE)) % 120 == 0).astype(float)
    for hertz in resonances:
        sound = lfilter([1], [1, -1.94 * np.cos(2 * np.pi * hertz / RATE), 0.97**2], sound)
    return 0.3 * sound / np.abs(sound).max()


def vowel(seconds):
    return _voiced(seconds, (750, 1200, 2500))


def hum(seconds):
    return _voiced(seconds, (250, 280))


def silence(seconds):
    return np.random.default_rng(0).normal(0, 1e-4, int(seconds * RATE))


def kinds(events):
    return [event.type for event in events if event.type != "cue"]


def finish(manager, jobs=999):
    events = []
    while jobs and (job := manager.next_job()):
        events += manager.finish(job.run)
        jobs -= 1
    return events


class Talk:
    def __init__(self, store, **options):
        self.store, self.engine = store, fake_engine(store)
        self.id = store.create("Pepper", None).id
        self.manager = TurnManager(self.engine, self.id, **options)
        self.events, self.times = [], []
        self.hears("I'm fine.")
        self.play(silence(0.1))

    def hears(self, words, extra_wait_ms=0):
        self.engine.listener.hearing = Hearing(words, None, ("a cadence",))
        self.engine.judge.wait = extra_wait_ms

    def note(self, events):
        self.events += events
        self.times += [self.engine.clock.now] * len(events)

    def send(self, message, jobs=999):
        self.note(self.manager.receive(message))
        self.note(finish(self.manager, jobs))

    def play(self, *sounds, jobs=999):
        """At real pace, with so many jobs done after each piece."""
        sound = np.concatenate(sounds)
        for start in range(0, len(sound), PIECE):
            self.engine.clock.now += PIECE / RATE
            self.send(to_pcm(sound[start : start + PIECE]), jobs)

    def start_robot_talking(self, clause=0):
        self.send(Text(text="Hello"))
        self.send(Speaking(turn=1, clause=clause, state="started"))
        self.events, self.times = [], []

    def when(self, kind):
        return next(t for t, e in zip(self.times, self.events, strict=True) if e.type == kind)

    def cues(self):
        return [event.cue for event in self.events if event.type == "cue"]

    def history(self):
        return [(t.heard, t.reply, t.interrupted) for t in self.store.load(self.id).turns]
