"""Pipecat sends the context that it starts with as one message of the user's, whoever wrote it.

It is known by its place: the first item, with a bare UUID for an id, and a `session.update` next.
"""

import json
import re
from contextlib import suppress

from pydantic import TypeAdapter

from dialogue_server.api.openai.chat.messages import Message
from dialogue_server.api.openai.realtime.messages import CreateItem

_MESSAGES = TypeAdapter(list[Message])


def may_be_context(event: CreateItem) -> bool:
    item = event.item
    is_text = item.role == "user" and [part.type for part in item.content] == ["input_text"]
    bare = re.fullmatch("[0-9a-f]{32}", item.id or "") and not event.previous_item_id
    return is_text and bool(bare)


def messages_in(context: str) -> list[Message]:
    """Several come as a JSON array, between two paragraphs about it."""
    with suppress(ValueError, RecursionError):
        array, _ = json.JSONDecoder().raw_decode(context, context.index("\n\n[\n") + 2)
        return _MESSAGES.validate_json(json.dumps(array))
    return [Message.model_validate({"role": "user", "content": context})]
