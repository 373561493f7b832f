"""A conversation's messages, as Chat Completions writes them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from dialogue_server.api.openai.options import Base64, CallId, Options

_MOST_PARTS, _MOST_CALLS = 16, 128
_Unseen = Literal["image_url", "input_image", "file", "input_file"]


class Recording(Options):
    data: Base64
    format: str = Field(default="", description="The file itself says.")


class Part(Options):
    type: Literal["text", "input_text", "output_text", "refusal", "input_audio", _Unseen]
    text: str = ""
    input_audio: Recording | None = None

    @property
    def is_unseen(self) -> bool:
        return self.type.endswith(("image_url", "image", "file"))


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


Parts = Annotated[
    list[Part],
    Field(max_length=_MOST_PARTS),
    BeforeValidator(_as_parts, json_schema_input_type=str | list[Part]),
]


class Called(Options):
    name: str = ""
    arguments: str = "{}"


class Call(Options):
    id: CallId
    function: Called = Called()


class Message(Options):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Parts = Field(default=[])
    audio: Any = Field(default=None, description="Of an earlier answer, which then has no text.")
    tool_calls: list[Call] = Field(default=[], max_length=_MOST_CALLS)
    tool_call_id: CallId = ""

    @property
    def text(self) -> str:
        return " ".join(part.text for part in self.content if part.text)

    @property
    def is_system(self) -> bool:
        return self.role in ("system", "developer")
