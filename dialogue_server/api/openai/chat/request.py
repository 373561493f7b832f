"""A request's body: the options that are followed, and those that are refused."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from dialogue_server.api.openai.chat.ask import Ask
from dialogue_server.api.openai.chat.messages import Message
from dialogue_server.api.openai.options import ModelOptions, Options, PlainText, TokenLimit, only
from dialogue_server.text import SPEAKABLE


class Audio(Options):
    format: Literal["wav", "pcm16"]


class StreamOptions(Options):
    include_usage: bool = False


def _never_met(stop: object) -> object:
    sequences = stop if isinstance(stop, list) else [stop]
    if not all(isinstance(text, str) and not SPEAKABLE.fullmatch(text) for text in sequences):
        raise ValueError("a reply is never cut, so give only sequences that cannot be spoken")
    return stop


_Constraint = Annotated[Any, only("", since="a reply is speech")]


class ChatRequest(ModelOptions):
    messages: list[Message] = Field(
        min_length=1, examples=[[{"role": "user", "content": "My dog died last night."}]]
    )
    tools: list[Any] | None = None
    tool_choice: Any = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    modalities: list[Literal["text", "audio"]] = Field(default=["text"])
    audio: Audio | None = Field(default=None, validate_default=True)

    max_tokens: TokenLimit = None
    max_completion_tokens: TokenLimit = None
    stop: Annotated[Any, AfterValidator(_never_met)] = None
    n: Annotated[Any, only(1, since="a turn has one reply")] = None
    response_format: PlainText = None
    functions: Annotated[Any, only([], since="`tools` has taken its place")] = None
    web_search_options: Annotated[Any, only(since="the web is not searched")] = None
    # Ollama's, llama.cpp's and vLLM's names for a `response_format`.
    format: _Constraint = None
    grammar: _Constraint = None
    json_schema: _Constraint = None
    structured_outputs: _Constraint = None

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

    def as_ask(self) -> Ask:
        ask = Ask(self.messages, self.tools, self.tool_choice, self.stream, "messages")
        ask.ignored[:0] = self.ignored()
        return ask
