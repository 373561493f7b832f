"""A stream with a robot that reports its speech, on a clock that stands still while models run.

So no slow reply hides a cut-in. The writer's words would change nothing, so they are fixed.
"""

import math
from dataclasses import replace

import numpy as np

from audio_affect.sound import RATE, to_pcm
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.events import Down, Say, Speaking, Stop, Text
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.writers.protocol import Clauses, Request, Writer
from empathos.bench.client import FRAME
from empathos.bench.sounds import room_noise

_CLAUSE_SECONDS = 2.5


class _FixedWriter(Writer):
    name = "small"

    def write(self, request: Request) -> Clauses:
        yield "Thank you for telling me about that."


class Room:
    def __init__(self, engine: Engine) -> None:
        writer, self.now, self._played = _FixedWriter(), 0.0, 0
        self._engine = replace(engine, writer=writer, small_writer=writer, clock=lambda: self.now)
        self._id = engine.records.create(DEFAULT_ROBOT_NAME, None).id
        self._manager = TurnManager(self._engine, self._id, reports=True)
        self._reports: list[tuple[float, Speaking]] = []
        self.events: list[tuple[float, Down]] = []
        self.wait(0.5)

    @property
    def turns(self) -> list[Turn]:
        return self._engine.records.load(self._id).turns

    def times(self, kind: type) -> list[float]:
        return [at for at, event in self.events if isinstance(event, kind)]

    def type(self, text: str) -> None:
        self._send(Text(text=text))

    def wait(self, seconds: float) -> None:
        self.play(np.zeros(int(seconds * RATE), np.float32))

    def settle(self) -> None:
        self.wait(0.3)
        while not self._manager.at_rest:
            self.wait(0.3)

    def play(self, sound: np.ndarray) -> None:
        for frame in np.pad(sound, (-len(sound) % FRAME, 0)).reshape(-1, FRAME):
            self.now, self._played = self.now + FRAME / RATE, self._played + FRAME
            noise = room_noise().take(range(self._played, self._played + FRAME), mode="wrap")
            self._send(to_pcm(frame + noise))
            while self._reports and self._reports[0][0] <= self.now:
                self._send(self._reports.pop(0)[1])

    def _send(self, message: bytes | Text | Speaking) -> None:
        self._note(self._manager.receive(message))
        while job := self._manager.next_job():
            job.abandoned = job.due == math.inf  # listening ahead changes only the speed
            self._note(self._manager.finish(job.run))

    def _note(self, events: list[Down]) -> None:
        for event in events:
            self.events.append((self.now, event))
            if isinstance(event, Stop):
                self._reports.clear()
            elif isinstance(event, Say):
                start = self._reports[-1][0] if self._reports else self.now
                begun = Speaking(turn=event.turn, clause=event.clause, state="started")
                ended = begun.model_copy(update={"state": "finished"})
                self._reports += [(start, begun), (start + _CLAUSE_SECONDS, ended)]
