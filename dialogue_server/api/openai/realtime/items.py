"""Creating, retrieving, truncating and deleting the conversation's items."""

from contextlib import suppress

import numpy as np

from audio_affect.pcm import Resampler
from audio_affect.sound import from_pcm
from dialogue_server.api.openai.chat.history import unanswered_from
from dialogue_server.api.openai.errors import MistakeError
from dialogue_server.api.openai.prompting import call_item, replayed_call, result_of
from dialogue_server.api.openai.realtime import messages as up
from dialogue_server.api.openai.realtime import pipecat
from dialogue_server.api.openai.realtime.configuration import Configuration
from dialogue_server.api.openai.realtime.inbox import Inbox
from dialogue_server.api.openai.realtime.outbox import Outbox, message, text_of
from dialogue_server.api.openai.realtime.speaker import Speaker
from dialogue_server.api.openai.shared import Json, new_id
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down
from dialogue_server.text import words_of

_LONGEST_KEPT = 20_000  # characters of an item


class Items:
    def __init__(self, options: Configuration, inbox: Inbox, outbox: Outbox, speaker: Speaker):
        self._options, self._inbox, self._outbox, self._speaker = options, inbox, outbox, speaker
        self.has_begun = False  # the conversation, on this connection
        self.has_unseen = False  # a picture, since the last response
        self._is_first = True
        self._context: up.Item | None = None  # until the next event shows what it is

    def obey(self, event: up.ItemEvent, extra: Json) -> list[Down]:
        match event:
            case up.CreateItem():
                return self._create(event, extra)
            case up.Truncate():
                return self._truncate(event)
            case up.Delete():
                return self._delete(event.item_id)
            case up.Retrieve():
                if event.item_id not in self._outbox.order:
                    code = "item_retrieve_invalid_item_id"
                    raise MistakeError("item_id", "this is none of the latest items.", code)
                item = self._outbox.items[event.item_id]
                self._outbox.put("conversation.item.retrieved", item=item)
        return []

    def settle(self, following: up.ClientEvent) -> None:
        """Call it before each event but audio is obeyed."""
        item, self._context = self._context, None
        if item and isinstance(following, up.UpdateSession):
            self._take_context(item.id or "", item.text)
        elif item:
            self._inbox.add_words(item.id or "", [item.text])

    def _create(self, event: up.CreateItem, extra: Json) -> list[Down]:
        item, item_id = event.item, event.item.id or new_id("item_")
        is_first, self._is_first = self._is_first, False
        events: list[Down] = []
        ignored: list[str] = []
        if self._is_restated(item, item_id):
            events = self._speaker.restate(item_id, item.text)
        elif is_first and pipecat.may_be_context(event):
            self._context = item
        else:
            ignored = self._take(item, item_id)
        if event.previous_item_id not in (None, "root", *self._outbox.order):
            ignored.append("previous_item_id")
        self._outbox.add_item(_shown(item, item_id), event.previous_item_id)
        self._outbox.events[-1]["empathos"] = extra | {"ignored": ignored}
        return events

    def _is_restated(self, item: up.Item, item_id: str) -> bool:
        """Clients change or move an item by deleting it, and creating it again."""
        if not (known := self._outbox.items.get(item_id)) or item_id in self._outbox.order:
            return False
        is_users = item.type == "message" and item.role == "user"
        return not is_users or words_of(item.text) == words_of(text_of(known))

    def _take(self, item: up.Item, item_id: str) -> list[str]:
        """Returns what was ignored."""
        if item.type == "function_call":
            self._inbox.add_reply("", [replayed_call(item.call_id, item.name, item.arguments)])
        elif item.type == "function_call_output":
            return [] if self._inbox.add_result(result_of(item.call_id, item.output)) else ["item"]
        elif item.role == "assistant":
            self._inbox.add_reply(item.text)
        elif item.role == "user":
            return self._take_words(item, item_id)
        elif self.has_begun or self._options.prompt.instructions:
            self._inbox.add_direction(item_id, item.text[-_LONGEST_KEPT:])
        else:
            return self._options.instruct(item.text)
        return []

    def _take_words(self, item: up.Item, item_id: str) -> list[str]:
        parts: list[str | np.ndarray] = [
            from_pcm(Resampler(self._options.input_rate).feed(part.audio))
            if part.audio
            else part.text or part.transcript
            for part in item.content
            if part.type != "input_image"
        ]
        has_unseen = len(parts) < len(item.content)
        if parts or not has_unseen:
            self._inbox.add_words(item_id, parts)
        self.has_unseen |= has_unseen
        return ["item.attachments"] if has_unseen else []

    def _take_context(self, item_id: str, context: str) -> None:
        """What no reply follows is for the robot to act on, unless it has been heard here."""
        messages, inbox = pipecat.messages_in(context), self._inbox
        replied = unanswered_from(messages)
        for said in [] if self.has_begun else messages[:replied]:
            calls = [
                replayed_call(c.id, c.function.name, c.function.arguments) for c in said.tool_calls
            ]
            if said.role == "assistant":
                inbox.add_reply(said.text, calls)
            elif said.role == "tool":
                inbox.add_result(result_of(said.tool_call_id, said.text))
            else:
                with suppress(RefusedError):
                    inbox.add_words(item_id, [said.text])
        others = (item for other, item in self._outbox.items.items() if other != item_id)
        heard = {words_of(text_of(item)) for item in others}
        for said in messages[replied:]:
            if said.role == "tool":
                inbox.add_result(result_of(said.tool_call_id, said.text))
            elif words_of(said.text) not in heard:
                inbox.add_direction(item_id, said.text[-_LONGEST_KEPT:])

    def _truncate(self, event: up.Truncate) -> list[Down]:
        if event.item_id not in self._outbox.items:
            raise MistakeError("item_id", "this is none of the latest items.")
        events = self._speaker.truncate(event.item_id, event.audio_end_ms)
        address = event.model_dump(include={"item_id", "content_index", "audio_end_ms"})
        self._outbox.put("conversation.item.truncated", **address)
        return events

    def _delete(self, item_id: str) -> list[Down]:
        """Whatever was said stays on record."""
        events = self._speaker.withdraw(item_id)
        self._outbox.remove(item_id)
        if self._inbox.remove(item_id):
            self._outbox.forget(item_id)
        self._outbox.put("conversation.item.deleted", item_id=item_id)
        return events


def _shown(item: up.Item, item_id: str) -> Json:
    head = {"id": item_id, "object": "realtime.item", "type": item.type, "status": "completed"}
    if item.type == "function_call":
        return call_item(replayed_call(item.call_id, item.name, item.arguments)) | head
    if item.type == "function_call_output":
        return head | {"call_id": item.call_id, "output": item.output[:_LONGEST_KEPT]}
    role = "system" if item.role == "developer" else item.role
    kind = "output_text" if role == "assistant" else "input_text"
    content: list[Json] = [{"type": kind, "text": item.text[:_LONGEST_KEPT]}] if item.text else []
    if role == "user" and any(part.audio for part in item.content):
        content.append({"type": "input_audio"})
    return message(item_id, role, content)
