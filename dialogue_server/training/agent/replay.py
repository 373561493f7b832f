"""Playing a corpus's conversations to the agent as it is served."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from dialogue_server.agent.agent import Agent, Script
from dialogue_server.agent.runtime import Context
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.training.corpora import Dialogue, Exchange

log = logging.getLogger(__name__)
Result = TypeVar("Result")


def scripts(dialogue: Dialogue) -> Iterator[tuple[Script, Exchange]]:
    """Each exchange, and the conversation before it."""
    history = [(exchange.said, exchange.reply or "") for exchange in dialogue.exchanges]
    for number, exchange in enumerate(dialogue.exchanges):
        yield Script(DEFAULT_ROBOT_NAME, dialogue.situation, history[:number]), exchange


def in_parallel(
    agent: Agent,
    work: Callable[[Context, Dialogue], Result],
    dialogues: Sequence[Dialogue],
    quiet: bool = False,
) -> list[Result]:
    """A conversation to each core. Load the agent with one thread for this."""
    size = 20

    def some(first: int) -> list[Result]:
        if first % (10 * size) == 0 and not quiet:
            log.info("Conversation %d of %d", first + 1, len(dialogues))
        context = agent.new_context()
        return [work(context, dialogue) for dialogue in dialogues[first : first + size]]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [
            result for part in pool.map(some, range(0, len(dialogues), size)) for result in part
        ]
