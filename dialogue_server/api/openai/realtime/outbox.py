"""The server's events on their way out, and the conversation's items as the client knows them."""

from dialogue_server.api.openai.errors import Failure
from dialogue_server.api.openai.shared import Json, new_id

_MOST_ITEMS = 256


def event(kind: str, **fields: object) -> Json:
    return {"type": kind, "event_id": new_id("event_"), **fields}


def error_event(failure: Failure, about: str | None = None) -> Json:
    return event("error", error=failure.model_dump() | {"event_id": about})


def message(item_id: str, role: str, content: list[Json], status: str = "completed") -> Json:
    kind = {"object": "realtime.item", "type": "message"}
    return {"id": item_id, **kind, "role": role, "status": status, "content": content}


def text_of(item: Json) -> str:
    parts = item.get("content", [])
    return " ".join(filter(None, (part.get("text") or part.get("transcript") for part in parts)))


class Outbox:
    def __init__(self) -> None:
        self.events: list[Json] = []
        self.items: dict[str, Json] = {}  # the latest, even if they were deleted
        self.order: list[str] = []  # of those that were not

    def put(self, kind: str, **fields: object) -> None:
        self.events.append(event(kind, **fields))

    def add_item(self, item: Json, after: str | None = None) -> str | None:
        """At the end, unless it comes `after` another or "root". Returns the one before it."""
        self.remove(item["id"])
        place = self.order.index(after) + 1 if after in self.order else len(self.order)
        place *= after != "root"
        before = self.order[place - 1] if place else None
        self.order.insert(place, item["id"])
        self.items.pop(item["id"], None)
        self.items[item["id"]] = item
        if len(self.items) > _MOST_ITEMS:
            self.forget(next(iter(self.items)))
        self.put("conversation.item.added", item=item, previous_item_id=before)
        if item["status"] == "completed":
            self.put("conversation.item.done", item=item, previous_item_id=before)
        return before

    def amend(self, item: Json) -> None:
        if item["id"] in self.items:
            self.items[item["id"]] = item

    def remove(self, item_id: str) -> None:
        self.order = [other for other in self.order if other != item_id]

    def forget(self, item_id: str) -> None:
        self.remove(item_id)
        self.items.pop(item_id, None)

    def commit_audio(self, item_id: str) -> None:
        last = self.order[-1] if self.order else None
        self.put("input_audio_buffer.committed", item_id=item_id, previous_item_id=last)
        self.add_item(message(item_id, "user", [{"type": "input_audio"}]))

    def take(self) -> list[Json]:
        events, self.events = self.events, []
        return events
