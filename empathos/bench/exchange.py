"""What came back for one utterance, and what it counts as. Times are seconds on one clock."""

from dataclasses import dataclass, field
from typing import Any

from dialogue_server.text import ends_before

Event = dict[str, Any]


@dataclass
class Reply:
    at: float  # when its first clause arrived
    clause: str
    stages: dict[str, float]  # when each of the peer's stages was seen at the client
    turn: int | None = None
    timings_ms: dict[str, float] = field(default_factory=dict)  # our server's own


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


class Exchange:
    """Reads our stream's `say`, and the peers' tokens, which are cut by the same rule."""

    def __init__(self) -> None:
        self.replies: list[Reply] = []
        self.heard: list[str] = []
        self.last_news = 0.0
        self._closed = False
        self._stages: dict[str, float] = {}
        self._written: str | None = ""  # a peer's reply so far; None once a clause is out

    def take(self, event: Event, at: float) -> None:
        match event["type"]:
            case "ended":
                self._stages["ended"], self._written, self._closed = at, "", False
            case "heard":
                self.heard.append(event["text"].strip())
                self._stages["heard"], self._closed = at, not self.heard[-1]
            case "piece":
                self._read(event["text"], at)
            case "say":
                self._closed = False
                if event["clause"] == 0:
                    self.replies.append(Reply(at, event["text"], {}, event["turn"]))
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
        wait = 1000 * (reply.at - last_sound)
        return Outcome(*about, reply.clause, False, wait, reply.timings_ms or seen)

    def _read(self, piece: str, at: float) -> None:
        if self._written is None:
            return
        if not self._written:
            self._stages["first_token"] = at
        if not ends_before(self._written, piece):
            self._written += piece
            if "?" not in piece:  # our writer, too, needs no next token after a question mark
                return
        self._speak(at)

    def _speak(self, at: float) -> None:
        if self._written and self._written.strip():
            stages = self._stages | {"first_clause": at}
            self.replies.append(Reply(at, self._written.strip(), stages))
        self._written = None

    def _close(self, turn: Event | None, at: float) -> None:
        self._closed = True
        if turn is None:
            self._speak(at)
            if self.replies:
                self.replies[-1].stages.setdefault("total", at)
            return
        for reply in self.replies:
            if reply.turn == turn["index"]:
                reply.timings_ms = turn["timings_ms"]
