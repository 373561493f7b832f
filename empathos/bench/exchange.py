"""What came back for one utterance, and what it counts as. Times are seconds on one clock."""

from dataclasses import dataclass, field
from typing import Any

from dialogue_server.text import ends_before

Event = dict[str, Any]
CHARACTERS_A_SECOND = 15  # that a robot says
_WORDS_COMPARED = 8


@dataclass
class Reply:
    at: float  # when its first clause arrived
    clause: str
    stages: dict[str, float]  # when each of the peer's stages was seen at the client
    turn: int | None = None
    timings_ms: dict[str, float] = field(default_factory=dict)  # our server's own
    later: list[tuple[float, str]] = field(default_factory=list)  # clauses, and when each arrived

    def eighth_word_at(self) -> float | None:
        """When the clause that holds it arrived. A short first clause gains nothing here."""
        words = 0
        for at, clause in [(self.at, self.clause), *self.later]:
            if (words := words + len(clause.split())) >= _WORDS_COMPARED:
                return at
        return None

    def runs_dry(self) -> bool:
        """Whether a robot would finish all that it has before the next clause arrives."""
        busy_until = self.at + len(self.clause) / CHARACTERS_A_SECOND
        for at, clause in self.later:
            if at > busy_until:
                return True
            busy_until += len(clause) / CHARACTERS_A_SECOND
        return False


@dataclass(frozen=True)
class Outcome:
    text: str
    origin: str
    paused: bool
    heard: str
    first_clause: str | None  # None if the turn went unanswered
    cut_in: bool
    wait_ms: float | None  # None unless it was answered once, after its last sound
    stages_ms: dict[str, float]
    eighth_word_ms: float | None = None
    ran_dry: bool = False


class Exchange:
    """Reads our stream's `say`, and the peers' tokens, which are cut by the same rule."""

    def __init__(self) -> None:
        self.replies: list[Reply] = []
        self.heard: list[str] = []
        self.last_news = 0.0
        self._closed = False
        self._stages: dict[str, float] = {}
        self._written: str | None = ""  # a peer's clause so far; None once its reply is over
        self._has_begun = False  # a clause of that reply is out

    def take(self, event: Event, at: float) -> None:
        match event["type"]:
            case "ended":
                self._stages["ended"], self._written, self._closed = at, "", False
                self._has_begun = False
            case "heard":
                self.heard.append(event["text"].strip())
                self._stages["heard"], self._closed = at, not self.heard[-1]
            case "piece":
                self._read(event["text"], at)
            case "say":
                self._closed = False
                if event["clause"] == 0:
                    self.replies.append(Reply(at, event["text"], {}, event["turn"]))
                elif self.replies:
                    self.replies[-1].later.append((at, event["text"]))
            case "stop":
                self._written = None
            case "turn":
                self._close(event.get("turn"), at)
            case "error":
                self._closed = True
            case _:
                return
        self.last_news = at

    def is_over(self, last_sound: float) -> bool:
        """Nothing more is owed: a reply that cut in leaves the rest to be answered."""
        only_early = self.replies and self.replies[-1].at < last_sound
        return self._closed and self.last_news > last_sound and not only_early

    def outcome(self, text: str, origin: str, paused: bool, last_sound: float) -> Outcome:
        about = text, origin, paused, " ".join(self.heard)
        if not self.replies:
            return Outcome(*about, None, False, None, {})
        reply = self.replies[0]
        if len(self.replies) > 1 or reply.at < last_sound:
            return Outcome(*about, reply.clause, True, None, {})
        seen = {name: 1000 * (at - last_sound) for name, at in reply.stages.items()}
        wait, stages = 1000 * (reply.at - last_sound), reply.timings_ms or seen
        eighth = (at := reply.eighth_word_at()) and 1000 * (at - last_sound)
        return Outcome(*about, reply.clause, False, wait, stages, eighth, reply.runs_dry())

    def _read(self, piece: str, at: float) -> None:
        if self._written is None:
            return
        if not (self._written or self._has_begun):
            self._stages["first_token"] = at
        if ends_before(self._written, piece):
            self._speak(at)
        self._written += piece
        if "?" in piece:  # our writer, too, needs no next token after a question mark
            self._speak(at)

    def _speak(self, at: float) -> None:
        if not (clause := (self._written or "").strip()):
            return
        if self._has_begun:
            self.replies[-1].later.append((at, clause))
        else:
            self.replies.append(Reply(at, clause, self._stages | {"first_clause": at}))
        self._written, self._has_begun = "", True

    def _close(self, turn: Event | None, at: float) -> None:
        self._closed = True
        if turn is None:
            self._speak(at)
            self._written = None
            if self.replies:
                self.replies[-1].stages.setdefault("total", at)
            return
        for reply in self.replies:
            if reply.turn == turn["index"]:
                reply.timings_ms = turn["timings_ms"]
