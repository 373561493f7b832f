"""What a client has added to the conversation, until it becomes turns."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dialogue_server.api.openai.prompting import SILENCE, Directions
from dialogue_server.api.openai.shared import MOST_BROUGHT, callers_line, joined
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.tools import MOST_TOOLS, ToolCall, ToolResult
from dialogue_server.settings import Settings

_MOST_PARTS, _MOST_DIRECTIONS = 64, 16


@dataclass
class _Words:
    item_id: str
    parts: Sequence[str | np.ndarray]


class Inbox:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._history = deque[Utterance](maxlen=MOST_BROUGHT)  # that the client has answered itself
        self._words: list[_Words] = []
        self._directions = deque[tuple[str, str]](maxlen=_MOST_DIRECTIONS)  # with their items' ids
        self._results: list[ToolResult] = []
        self.open_calls = deque[str](maxlen=MOST_TOOLS)

    @property
    def is_empty(self) -> bool:
        """Of anything to answer."""
        return not (self._words or self._directions or self._results)

    @property
    def audio_item(self) -> str | None:
        """The one that the transcript will go to."""
        heard = (w for w in reversed(self._words) if not all(isinstance(p, str) for p in w.parts))
        return next((words.item_id for words in heard), None)

    def add_words(self, item_id: str, parts: Sequence[str | np.ndarray]) -> None:
        waiting = self._parts()
        if len(waiting) + len(parts) > _MOST_PARTS:
            raise RefusedError(f"{_MOST_PARTS} parts already wait: send response.create.")
        joined(parts, self._settings)
        joined([*waiting, *parts], self._settings)
        self._words.append(_Words(item_id, parts))

    def add_direction(self, item_id: str, text: str) -> None:
        self._directions.append((item_id, text))

    def add_result(self, result: ToolResult) -> bool:
        """Whether its call was waiting for it."""
        if awaited := result.id in self.open_calls:
            self.open_calls.remove(result.id)
            self._results.append(result)
        return awaited

    def add_reply(self, text: str, calls: Sequence[ToolCall] = ()) -> None:
        """The robot's, from elsewhere. It makes history of whatever waited."""
        self.open_calls += [call.id for call in calls if call.id not in self.open_calls]
        if self.is_empty and self._history and (line := self._history[-1].answer):
            asked = self._history.pop()
            text, calls = f"{line.text} {text}".strip(), [*line.calls, *calls][-MOST_TOOLS:]
        else:
            asked = replace(self.take_words(), results=self.take_results().results)
            self._directions.clear()
        self._history.append(replace(asked, answer=callers_line(text, calls, self._settings)))

    def remove(self, item_id: str) -> bool:
        """Whether it was still waiting."""
        words = [words for words in self._words if words.item_id == item_id]
        directions = [direction for direction in self._directions if direction[0] == item_id]
        self._words = [other for other in self._words if other.item_id != item_id]
        for direction in directions:
            self._directions.remove(direction)
        return bool(words or directions)

    def take_history(self) -> list[Utterance]:
        """With only those results whose calls it holds, since older exchanges are left out."""
        history, made = [], set[str]()
        while self._history:
            said = self._history.popleft()
            history.append(replace(said, results=tuple(r for r in said.results if r.id in made)))
            made |= {call.id for call in said.answer.calls} if said.answer else set()
        return history

    def take_words(self) -> Utterance:
        parts, self._words = self._parts(), []
        return joined(parts, self._settings) if parts else Utterance()

    def take_directions(self) -> list[str]:
        return [self._directions.popleft()[1] for _ in range(len(self._directions))]

    def take_results(self) -> Utterance:
        results, self._results = self._results, []
        return Utterance(results=tuple(results))

    def take_asides(self) -> list[Utterance]:
        """The results and directions, as a silent turn that the next reply will know of."""
        aside = Directions(self.take_directions()).given_with(self.take_results())
        return [replace(aside, answer=SILENCE)] if aside.results or aside.direction else []

    def _parts(self) -> list[str | np.ndarray]:
        return [part for words in self._words for part in words.parts]
