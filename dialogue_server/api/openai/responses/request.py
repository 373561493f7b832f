"""A request's body, and its items as Chat Completions' messages."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from dialogue_server.api.openai.chat.ask import Ask, Earlier
from dialogue_server.api.openai.chat.messages import Call, Called, Message, Parts
from dialogue_server.api.openai.errors import MistakeError
from dialogue_server.api.openai.options import (
    CallId,
    Metadata,
    ModelOptions,
    NoStoredPrompt,
    Options,
    PlainText,
    TokenLimit,
    only,
)


def response_id(session_id: str, index: int) -> str:
    """It names its turn, so any server of a fleet can go on from it, even after a restart."""
    return f"resp_{session_id}_{index}"


class Item(Options):
    type: Literal["message", "function_call", "function_call_output"] = "message"
    role: Literal["system", "developer", "user", "assistant"] = "user"
    content: Parts = Field(default=[])
    call_id: CallId = ""
    name: str = ""
    arguments: str = "{}"
    output: Parts = Field(default=[])

    def as_message(self) -> Message:
        if self.type == "function_call":
            call = Call(id=self.call_id, function=Called(name=self.name, arguments=self.arguments))
            return Message(role="assistant", tool_calls=[call])
        if self.type == "function_call_output":
            return Message(role="tool", content=self.output, tool_call_id=self.call_id)
        return Message(role=self.role, content=self.content)


def _as_items(given: object) -> object:
    """Another model's reasoning, which a history may hold, is nothing that was said."""
    if isinstance(given, list):
        return [i for i in given if not (isinstance(i, dict) and i.get("type") == "reasoning")]
    return [{"content": given}] if isinstance(given, str) else given


class Text(Options):
    format: PlainText = None


class ResponsesRequest(ModelOptions):
    input: Annotated[
        list[Item], BeforeValidator(_as_items, json_schema_input_type=str | list[Item])
    ] = Field(default=[], examples=["My dog died last night."])
    instructions: str = ""
    tools: list[Any] | None = None
    tool_choice: Any = None
    previous_response_id: str | None = None
    stream: bool = False
    metadata: Metadata | None = None

    max_output_tokens: TokenLimit = None
    text: Text = Text()
    prompt: NoStoredPrompt = None
    background: Annotated[Any, only(False, since="a reply is written at once")] = None
    conversation: Annotated[
        Any, only(since="there are no Conversations: send `previous_response_id`")
    ] = None

    def as_ask(self) -> Ask:
        messages = [item.as_message() for item in self.input]
        ask = Ask(
            *(messages, self.tools, self.tool_choice, self.stream, "input"),
            instructions=self.instructions,
            after=self._earlier(),
        )
        ask.ignored[:0] = self.ignored()
        return ask

    def _earlier(self) -> Earlier | None:
        if not self.previous_response_id:
            return None
        if found := re.fullmatch(r"resp_([0-9a-f]{32})_([0-9]{1,9})", self.previous_response_id):
            return Earlier(found[1], int(found[2]))
        cause = "that response is not one of this server's."
        raise MistakeError("previous_response_id", cause, "previous_response_not_found")
