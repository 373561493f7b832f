"""The server's events on their way out, and the order of the conversation's items."""

from dialogue_server.api.openai.errors import Failure
from dialogue_server.api.openai.shared import Json, new_id


def event(kind: str, **fields: object) -> Json:
    return {"type": kind, "event_id": new_id("event_"), **fields}


def error_event(failure: Failure, about: str | None = None) -> Json:
    return event("error", error=failure.model_dump() | {"event_id": about})


def message(item_id: str, role: str, content: list[Json], status: str = "completed") -> Json:
    kind = {"object": "realtime.item", "type": "message"}
    return {"id": item_id, **kind, "role": role, "status": status, "content": content}


class Outbox:
    def __init__(self) -> None:
        self.events: list[Json] = []
        self.last_item: str | None = None

    def put(self, kind: str, **fields: object) -> None:
        self.events.append(event(kind, **fields))

    def add_item(self, item: Json) -> str | None:
        """Returns the id of the one before it."""
        before, self.last_item = self.last_item, item["id"]
        self.put("conversation.item.added", item=item, previous_item_id=before)
        if item["status"] == "completed":
            self.put("conversation.item.done", item=item, previous_item_id=before)
        return before

    def commit_audio(self, item_id: str) -> None:
        self.put("input_audio_buffer.committed", item_id=item_id, previous_item_id=self.last_item)
        self.add_item(message(item_id, "user", [{"type": "input_audio"}]))

    def take(self) -> list[Json]:
        events, self.events = self.events, []
        return events
