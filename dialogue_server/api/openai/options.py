"""Declaring what becomes of each option. One that is not declared is refused by name."""

import binascii
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

_IGNORED = object()
# Advice on style, which stock clients send unasked. The answer names it as not followed.
Ignored = Annotated[Any, _IGNORED]

_LONGEST_REPLY = 48  # tokens


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")
    meaningful_nulls: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Clients send null for whatever was not set."""
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k in cls.meaningful_nulls}

    def ignored(self) -> Iterator[str]:
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if _IGNORED in field.metadata and value is not None:
                yield name
            elif isinstance(value, Options):
                yield from (f"{name}.{inner}" for inner in value.ignored())


def only(*honoured: object, since: str) -> AfterValidator:
    """For an option that Empathos can honour just with these values."""

    def check(value: object) -> object:
        if value not in honoured:
            raise ValueError(f"this value is not supported, since {since}")
        return value

    return AfterValidator(check)


def _leaves_room(limit: object) -> object:
    if limit != "inf" and not (isinstance(limit, int) and limit >= _LONGEST_REPLY):
        raise ValueError(f"allow at least {_LONGEST_REPLY} tokens, since a reply is never cut")
    return limit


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
NoTools = Annotated[Any, only([], since="Empathos calls no tools")]
NoToolChoice = Annotated[Any, only("auto", "none", since="Empathos calls no tools")]
