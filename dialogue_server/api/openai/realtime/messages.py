"""The events that a client may send: the options that are followed, and those that are refused."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, TypeAdapter

from audio_affect.sound import RATE
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.options import (
    Base64,
    CallId,
    English,
    Id,
    Metadata,
    ModelOptions,
    NoStoredPrompt,
    Options,
    TokenLimit,
    only,
)
from dialogue_server.settings import LONGEST_SILENCE_MS, SHORTEST_SILENCE_MS

Modalities = Annotated[list[Literal["text", "audio"]], Field(min_length=1, max_length=2)]
_OfTheBeta = Annotated[Any, only(since="it is the beta's: use the released protocol")]


class Format(Options):
    meaningful_nulls: ClassVar = ("rate",)

    type: Annotated[Any, only("audio/pcm", since="audio is 16-bit PCM")] = None
    rate: Annotated[
        Any, only(VOICE_RATE, RATE, None, since=f"audio is at {VOICE_RATE} or {RATE} Hz")
    ] = VOICE_RATE


class Transcription(Options):
    language: English = "en"


class TurnDetection(Options):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    silence_duration_ms: int | None = Field(
        default=None, ge=SHORTEST_SILENCE_MS, le=LONGEST_SILENCE_MS
    )
    create_response: Annotated[Any, only(True, since="a detected turn is always answered")] = None
    interrupt_response: Annotated[Any, only(True, since="the person may always interrupt")] = None


class Input(Options):
    meaningful_nulls: ClassVar = ("turn_detection",)

    format: Format | None = None
    transcription: Transcription | None = None
    turn_detection: TurnDetection | None = None


class ResponseOutput(Options):
    format: Format | None = None


class Output(ResponseOutput):
    speed: float | None = Field(default=None, ge=0.5, le=1.5)


class Audio(Options):
    input: Input = Input()
    output: Output = Output()


class ResponseAudio(Options):
    output: ResponseOutput = ResponseOutput()


class _Shared(ModelOptions):
    instructions: str | None = None
    tools: list[Any] | None = None
    tool_choice: Any = None
    output_modalities: Modalities | None = None
    max_output_tokens: TokenLimit = None
    prompt: NoStoredPrompt = None
    modalities: _OfTheBeta = None
    output_audio_format: _OfTheBeta = None


class SessionOptions(_Shared):
    type: Literal["realtime"] = "realtime"
    audio: Audio = Audio()
    input_audio_format: _OfTheBeta = None
    turn_detection: _OfTheBeta = None
    # Clients send back the session that they were given.
    id: Any = None
    object: Any = None


class ResponseOptions(_Shared):
    audio: ResponseAudio = ResponseAudio()
    conversation: Annotated[Any, only("auto", since="every reply is in the conversation")] = None
    input: Annotated[Any, only([], since="a reply reads the conversation: create items")] = None
    metadata: Metadata | None = None


class Part(Options):
    type: Literal["input_text", "input_audio", "input_image", "output_text", "output_audio", "text"]
    text: str = ""
    audio: Base64 = b""
    transcript: str = ""


class Item(Options):
    type: Literal["message", "function_call", "function_call_output"] = "message"
    id: Id | None = None
    role: Literal["user", "assistant", "system", "developer"] = "user"
    content: list[Part] = Field(default=[], max_length=16)
    call_id: CallId = ""
    name: str = ""
    arguments: str = "{}"
    output: str = ""

    @property
    def text(self) -> str:
        return " ".join(filter(None, (part.text or part.transcript for part in self.content)))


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


class Retrieve(Identified):
    type: Literal["conversation.item.retrieve"]
    item_id: Id


class Delete(Identified):
    type: Literal["conversation.item.delete"]
    item_id: Id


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


ItemEvent = CreateItem | Retrieve | Delete | Truncate
ClientEvent = UpdateSession | Append | Commit | Clear | ItemEvent | CreateResponse | Cancel
CLIENT_EVENT: TypeAdapter[ClientEvent] = TypeAdapter(
    Annotated[ClientEvent, Field(discriminator="type")]
)
