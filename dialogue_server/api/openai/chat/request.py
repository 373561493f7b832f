"""A request's body: every option that is taken, and what becomes of it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from dialogue_server.api.openai.options import (
    Base64,
    Ignored,
    NoToolChoice,
    NoTools,
    Options,
    TokenLimit,
    only,
)
from dialogue_server.api.openai.shared import MODEL

_MOST_PARTS = 16


class Recording(Options):
    data: Base64
    format: str = Field(default="", description="The file itself says.")


class Part(Options):
    type: Literal["text", "input_audio"]
    text: str = ""
    input_audio: Recording | None = None


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Message(Options):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[
        list[Part],
        Field(max_length=_MOST_PARTS),
        BeforeValidator(_as_parts, json_schema_input_type=str | list[Part]),
    ] = Field(default=[])
    # Clients put the whole of an earlier answer back into the history.
    name: Any = None
    audio: Any = None
    annotations: Any = None
    refusal: Any = None
    tool_calls: NoTools = None

    @property
    def text(self) -> str:
        return " ".join(part.text for part in self.content if part.text)


class Audio(Options):
    format: Literal["wav", "pcm16"]
    voice: Ignored = None


class StreamOptions(Options):
    include_usage: bool = False
    include_obfuscation: Ignored = None


def _never_met(stop: object) -> object:
    sequences = stop if isinstance(stop, list) else [stop]
    if not all(isinstance(sequence, str) and "\n" in sequence for sequence in sequences):
        raise ValueError("a reply is never cut, so only a sequence with a newline is supported")
    return stop


class ChatRequest(Options):
    model: str = Field(default=MODEL, description="Whatever it names, Empathos answers.")
    messages: list[Message] = Field(
        min_length=1, examples=[[{"role": "user", "content": "My dog died last night."}]]
    )
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    modalities: list[Literal["text", "audio"]] = Field(default=["text"])
    audio: Audio | None = Field(default=None, validate_default=True)

    max_tokens: TokenLimit = None
    max_completion_tokens: TokenLimit = None
    stop: Annotated[Any, AfterValidator(_never_met)] = None
    n: Annotated[Any, only(1, since="a turn has one reply")] = None
    response_format: Annotated[Any, only({"type": "text"}, since="a reply is speech")] = None
    logprobs: Annotated[Any, only(False, since="none are kept")] = None
    logit_bias: Annotated[Any, only({}, since="the tokens are not OpenAI's")] = None
    store: Annotated[Any, only(True, since="every turn is recorded")] = None
    tools: NoTools = None
    tool_choice: NoToolChoice = None

    temperature: Ignored = None
    top_p: Ignored = None
    frequency_penalty: Ignored = None
    presence_penalty: Ignored = None
    seed: Ignored = None
    reasoning_effort: Ignored = None
    verbosity: Ignored = None
    parallel_tool_calls: Ignored = None
    service_tier: Ignored = None
    user: Ignored = None
    metadata: Ignored = None
    safety_identifier: Ignored = None
    prompt_cache_key: Ignored = None

    @field_validator("messages")
    @classmethod
    def _ends_with_the_person(cls, messages: list[Message]) -> list[Message]:
        if _dialogue(messages) and _dialogue(messages)[-1].role != "user":
            raise ValueError("the last must be the user's, since a reply cannot be continued")
        return messages

    @field_validator("audio")
    @classmethod
    def _suits_the_answer(cls, audio: Audio | None, info: ValidationInfo) -> Audio | None:
        if "audio" not in info.data.get("modalities", []):
            return None
        if not audio:
            raise ValueError("give a `format` for the audio that `modalities` asks for")
        if info.data.get("stream") and audio.format != "pcm16":
            raise ValueError("a stream's `format` must be pcm16")
        return audio

    @property
    def dialogue(self) -> list[Message]:
        return _dialogue(self.messages)

    def ignored(self) -> Iterator[str]:
        yield from ["model"] if self.model != MODEL else []
        yield from ["messages.system"] if len(self.dialogue) < len(self.messages) else []
        yield from super().ignored()


def _dialogue(messages: list[Message]) -> list[Message]:
    return [message for message in messages if message.role in ("user", "assistant")]
