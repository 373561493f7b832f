"""Declaring what becomes of each option. One that is not declared is ignored, and named."""

import binascii
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dialogue_server.api.openai.shared import MODEL

_LONGEST_REPLY = 48  # tokens
_MOST_NAMED, _LONGEST_NAME = 64, 64


class Options(BaseModel):
    model_config = ConfigDict(extra="allow")
    meaningful_nulls: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Clients send null for whatever was not set."""
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k in cls.meaningful_nulls}

    def ignored(self) -> Iterator[str]:
        yield from (name[:_LONGEST_NAME] for name in islice(self.model_extra or (), _MOST_NAMED))
        for name in type(self).model_fields:
            if isinstance(value := getattr(self, name), Options):
                yield from (f"{name}.{inner}" for inner in value.ignored())


class ModelOptions(Options):
    model: str = Field(default=MODEL, description="Whatever it names, Empathos answers.")

    def ignored(self) -> Iterator[str]:
        yield from ["model"] if self.model != MODEL else []
        yield from super().ignored()


def only(*honoured: object, since: str) -> AfterValidator:
    """For an option that would change the meaning of the answer, with any but these values."""
    kind = "value" if honoured else "option"

    def check(value: object) -> object:
        if value not in honoured:
            raise ValueError(f"this {kind} is not supported, since {since}")
        return value

    return AfterValidator(check)


def _leaves_room(limit: object) -> object:
    """Local servers take a negative number for no limit."""
    if limit != "inf" and not (isinstance(limit, int) and not 0 <= limit < _LONGEST_REPLY):
        raise ValueError(f"allow at least {_LONGEST_REPLY} tokens, since a reply is never cut")
    return limit


def _english(language: str) -> str:
    if language.lower().replace("_", "-").partition("-")[0] not in ("en", "english", "auto", ""):
        raise ValueError("only English is recognised")
    return language


def _decoded(text: object) -> bytes:
    """Pydantic's own type skips over whatever is not base64, which would be heard as noise."""
    if not isinstance(text, str):
        raise ValueError("send base64 text")
    try:
        return binascii.a2b_base64(text.replace("\r", "").replace("\n", ""), strict_mode=True)
    except ValueError as error:
        raise ValueError(f"this is not base64 ({error})") from error


Base64 = Annotated[bytes, BeforeValidator(_decoded, json_schema_input_type=str)]
TokenLimit = Annotated[Any, AfterValidator(_leaves_room)]
English = Annotated[str, AfterValidator(_english)]
CallId = Annotated[str, Field(max_length=200)]
Id = Annotated[str, Field(max_length=512)]
Metadata = Annotated[dict[Id, Id], Field(max_length=16)]
PlainText = Annotated[Any, only({"type": "text"}, since="a reply is speech")]
NoStoredPrompt = Annotated[Any, only(since="no prompts are stored here: send `instructions`")]
