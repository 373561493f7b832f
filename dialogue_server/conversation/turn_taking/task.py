"""A job for the models, and what turn-taking does with its result."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dialogue_server.conversation.events import Down
from model_kit.jobs import Job


class Task(NamedTuple):
    job: Job[Any]
    then: Callable[[Any], list[Down]] = lambda _result: []
    wanted: Callable[[], bool] = lambda: True  # or it is abandoned
    of_reply: bool = False  # so its failure is the reply's
