"""Requests that wait for a turn which a robot's stream is taking for them."""

import asyncio

from dialogue_server.conversation.errors import ConflictError
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn


class AwaitedTurns:
    def __init__(self) -> None:
        self._futures: dict[PendingTurn, asyncio.Future[Turn]] = {}

    def expect(self, pending: PendingTurn) -> asyncio.Future[Turn]:
        self._futures[pending] = asyncio.get_running_loop().create_future()
        return asyncio.shield(self._futures[pending])

    def note(self, turn: Turn) -> None:
        for pending in [*self._futures]:
            begun = pending.answer and pending.answer.reply.turn
            if begun and begun.index == turn.index:
                self._futures.pop(pending).set_result(turn)

    def fail(self, error: Exception) -> None:
        for pending in [p for p in self._futures if p.answer and p.answer.failure]:
            self._futures.pop(pending).set_exception(error)

    def close(self) -> None:
        while self._futures:
            self._futures.popitem()[1].set_exception(ConflictError("The robot's stream closed."))
