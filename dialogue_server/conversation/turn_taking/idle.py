"""Work for spare time, which shortens the next turn."""

import math
from collections.abc import Callable
from functools import partial

from audio_affect.sound import RATE
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.pipeline.prefill import (
    READ_AHEAD_SECONDS,
    listen_ahead,
    read_ahead,
)
from dialogue_server.conversation.turn_taking.input_queue import InputQueue
from dialogue_server.conversation.turn_taking.pending_turn import Stage
from dialogue_server.conversation.turn_taking.task import Task
from dialogue_server.conversation.utterance import Utterance
from model_kit.jobs import Job

_LISTEN_EVERY = RATE // 2  # samples
_LONGEST_LISTENED = 12 * RATE  # of a part with no pause in it: each hearing starts it afresh
_LISTENING_RESTRAINT = 4  # so a longer part is heard less often, for a steady part of the time


class IdleWork:
    def __init__(
        self, engine: Engine, session_id: str, inputs: InputQueue, is_present: Callable[[], bool]
    ) -> None:
        self._engine, self._session_id, self._inputs = engine, session_id, inputs
        self._is_present = is_present
        self.behind = True  # the history has changed since the models read it

    def next_task(self) -> Task | None:
        if not self.behind:
            return self._listen()
        self.behind = False
        work = partial(read_ahead, self._engine, self._session_id)
        return Task(Job(work, self._engine.clock() + READ_AHEAD_SECONDS), wanted=self._is_present)

    def _listen(self) -> Task | None:
        turn, endpointer = self._inputs.microphone.turn, self._inputs.microphone.endpointer
        if not turn or turn.stage is not Stage.SPEAKING or turn.over or endpointer.silence_ms:
            return None
        progress = turn.progress
        part = endpointer.length - max(progress.notes.cuts, default=0)
        between = max(_LISTEN_EVERY, part // _LISTENING_RESTRAINT)
        if endpointer.length < progress.heard_to + between or part > _LONGEST_LISTENED:
            return None
        progress.heard_to = endpointer.length
        so_far = Utterance(samples=endpointer.samples(), notes=progress.notes)
        job = Job(partial(listen_ahead, self._engine, self._session_id, so_far), math.inf)

        def wanted() -> bool:
            talking = turn.stage is Stage.SPEAKING and not self._inputs.waiting
            return self._is_present() and (talking or job.begun)

        return Task(job, wanted=wanted)
