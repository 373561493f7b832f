"""What a stream does when nobody speaks: give up on a tool, end a pause, or take its leave."""

import math

from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.tools import ToolResult

# Seconds of quiet: for an answer once the time is up, and for second thoughts after a goodbye.
LAST_ANSWER_SECONDS, PARTING_SECONDS = 10.0, 1.0


class Timers:
    """Tell it of each turn, and call `tick` a few times a second."""

    def __init__(self, engine: Engine, times_tools_out: bool = True) -> None:
        self._engine = engine
        self._tool_seconds = engine.settings.tool_seconds if times_tools_out else math.inf
        self._deadlines: dict[str, float] = {}  # by a call's id; infinite once it is settled
        self._last: Turn | None = None
        self._quiet_since = math.inf
        self._followed = False  # the last turn, by one of ours

    def note(self, turn: Turn) -> bool:
        """Whether it makes calls that are new."""
        new = [call.id for call in turn.tool_calls if call.id not in self._deadlines]
        self._deadlines |= dict.fromkeys(new, self._engine.clock() + self._tool_seconds)
        self._deadlines |= {result.id: math.inf for result in turn.tool_results}
        if not self._last or turn.index >= self._last.index:
            self._last, self._quiet_since, self._followed = turn, math.inf, False
        return bool(new)

    def tick(self, at_rest: bool, muted: bool = False) -> Utterance | None:
        """The turn that the robot should now take unprompted, if any."""
        now, last = self._engine.clock(), self._last
        self._quiet_since = min(self._quiet_since, now) if at_rest else math.inf
        if not (at_rest and last):
            return None
        if late := [call for call, deadline in self._deadlines.items() if deadline <= now]:
            self._deadlines |= dict.fromkeys(late, math.inf)
            return Utterance(results=tuple(ToolResult(id=call, content=None) for call in late))
        if self._followed or muted or not self._is_due(last, now - self._quiet_since):
            return None
        self._followed = True
        return Utterance(activity="proceed")

    @property
    def parting(self) -> Turn | None:
        """The robot's goodbye, once it has been heard out and nobody has objected."""
        last, quiet = self._last, self._engine.clock() - self._quiet_since
        said = last and last.farewell and not last.interrupted
        return last if said and quiet >= PARTING_SECONDS else None

    def _is_due(self, last: Turn, quiet: float) -> bool:
        if last.activity and last.activity.pause and last.author != "operator":
            return not last.interrupted and quiet >= last.activity.pause
        late = last.closes_at and self._engine.now() >= last.closes_at
        return bool(late) and quiet >= LAST_ANSWER_SECONDS
