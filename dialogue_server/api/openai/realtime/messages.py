"""The events that a client may send: every option that is taken, and what becomes of it."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, TypeAdapter

from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.options import (
    Base64,
    Ignored,
    NoToolChoice,
    NoTools,
    Options,
    TokenLimit,
    only,
)
from dialogue_server.settings import LONGEST_SILENCE_MS, SHORTEST_SILENCE_MS

Id = Annotated[str, Field(max_length=512)]
Modalities = Annotated[list[Literal["text", "audio"]], Field(min_length=1, max_length=2)]


class Format(Options):
    type: Annotated[Any, only("audio/pcm", since="audio is 16-bit PCM")] = None
    rate: Annotated[Any, only(VOICE_RATE, since=f"audio is at {VOICE_RATE} Hz")] = None


def _english(language: str) -> str:
    if language.lower().partition("-")[0] != "en":
        raise ValueError("only English is recognised")
    return language


class Transcription(Options):
    language: Annotated[str, AfterValidator(_english)] = "en"
    model: Ignored = None
    prompt: Ignored = None
    keywords: Ignored = None
    delay: Ignored = None


class TurnDetection(Options):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    silence_duration_ms: int | None = Field(
        default=None, ge=SHORTEST_SILENCE_MS, le=LONGEST_SILENCE_MS
    )
    create_response: Annotated[Any, only(True, since="a detected turn is always answered")] = None
    interrupt_response: Annotated[Any, only(True, since="the person may always interrupt")] = None
    threshold: Ignored = None
    prefix_padding_ms: Ignored = None
    eagerness: Ignored = None


class Input(Options):
    meaningful_nulls: ClassVar = ("turn_detection",)

    format: Format | None = None
    transcription: Transcription | None = None
    turn_detection: TurnDetection | None = None
    noise_reduction: Ignored = None


class ResponseOutput(Options):
    format: Format | None = None
    voice: Ignored = None


class Output(ResponseOutput):
    speed: float | None = Field(default=None, ge=0.5, le=1.5)


class Audio(Options):
    input: Input = Input()
    output: Output = Output()


class ResponseAudio(Options):
    output: ResponseOutput | None = None


class _Shared(Options):
    output_modalities: Modalities | None = None
    max_output_tokens: TokenLimit = None
    tools: NoTools = None
    tool_choice: NoToolChoice = None
    instructions: Ignored = None
    parallel_tool_calls: Ignored = None
    reasoning: Ignored = None


class SessionOptions(_Shared):
    type: Literal["realtime"] = "realtime"
    audio: Audio = Audio()
    include: Annotated[Any, only([], since="no log probabilities are kept")] = None
    model: Ignored = None
    tracing: Ignored = None
    truncation: Ignored = None
    # Clients send back the session that they were given.
    id: Any = None
    object: Any = None


class ResponseOptions(_Shared):
    audio: ResponseAudio | None = None
    conversation: Annotated[Any, only("auto", since="every reply is in the conversation")] = None
    metadata: Annotated[dict[Id, Id], Field(max_length=16)] | None = None


class Part(Options):
    type: Literal["input_text", "input_audio"]
    text: str = ""
    audio: Base64 = b""
    transcript: Ignored = None


class Item(Options):
    type: Literal["message"] = "message"
    role: Literal["user", "system"]
    content: list[Part] = Field(min_length=1, max_length=16)
    id: Id | None = None
    object: Any = None
    status: Any = None


class Identified(Options):
    event_id: Id | None = None


class UpdateSession(Identified):
    type: Literal["session.update"]
    session: SessionOptions


class Append(Identified):
    type: Literal["input_audio_buffer.append"]
    audio: Base64


class Commit(Identified):
    type: Literal["input_audio_buffer.commit"]


class Clear(Identified):
    type: Literal["input_audio_buffer.clear"]


class CreateItem(Identified):
    type: Literal["conversation.item.create"]
    item: Item
    previous_item_id: Id | None = None


class Truncate(Identified):
    type: Literal["conversation.item.truncate"]
    item_id: Id
    content_index: Literal[0]
    audio_end_ms: int = Field(ge=0, le=10**9)


class CreateResponse(Identified):
    type: Literal["response.create"]
    response: ResponseOptions = ResponseOptions()


class Cancel(Identified):
    type: Literal["response.cancel"]
    response_id: Id | None = None


ClientEvent = (
    UpdateSession | Append | Commit | Clear | CreateItem | Truncate | CreateResponse | Cancel
)
CLIENT_EVENT: TypeAdapter[ClientEvent] = TypeAdapter(
    Annotated[ClientEvent, Field(discriminator="type")]
)
