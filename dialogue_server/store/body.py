"""The base of whatever a caller sends."""

from difflib import get_close_matches

from pydantic import BaseModel, ConfigDict, model_validator


class Body(BaseModel):
    """A misspelt field would otherwise be dropped, and the request seem to succeed."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_known_fields(cls, given: object) -> object:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                nearest = get_close_matches(name[:40], cls.model_fields, 1, 0)[0]
                raise ValueError(f"{name[:40]!a} is no field here: did you mean `{nearest}`?")
        return given
