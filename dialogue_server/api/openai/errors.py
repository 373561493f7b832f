"""Refusals in the shape that OpenAI's clients read."""

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from dialogue_server.conversation.errors import RefusedError

OPENAI_PATHS = ("/v1/audio/", "/v1/chat/", "/v1/models", "/v1/realtime", "/v1/responses")

_LONGEST = 200  # of a name or a message, which may quote the request
_KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Failure(BaseModel):
    message: str
    type: str = "invalid_request_error"
    param: str | None = None
    code: str | None = None


class Refusal(BaseModel):
    detail: str
    error: Failure


class MistakeError(RefusedError):
    """In one option, which clients know by its name or by OpenAI's `code`."""

    def __init__(self, param: str | None, cause: str, code: str = "invalid_value") -> None:
        super().__init__(f"{param}: {cause}" if param else cause)
        self.failure = Failure(message=str(self), param=param, code=code)


def failure_of(status: int, message: str) -> Failure:
    kind = _KINDS.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return Failure(message=message, type=kind)


def mistake_in(error: ValidationError | RequestValidationError) -> Failure:
    """Names the first option at fault, without the "body" or event type that leads its location."""
    first = error.errors()[0]
    location = first["loc"][1:] or (["type"] if first["type"].startswith("union_tag") else [])
    param = ".".join(map(str, location))[:_LONGEST]
    code = "missing_required_parameter" if first["type"] == "missing" else "invalid_value"
    cause = first["msg"].removeprefix("Value error, ")[:_LONGEST]
    return Failure(message=f"{param or 'body'}: {cause}.", param=param or None, code=code)
