"""Who may use each route."""

from dataclasses import dataclass, field
from enum import Enum, auto

from starlette.routing import compile_path
from starlette.types import Scope


class Rule(Enum):
    """An operator passes every rule."""

    OPEN = auto()  # needs no key, and shows no record
    CALLER = auto()  # any robot
    OWNER = auto()  # the robot that began the conversation
    MONITOR = auto()
    OPERATOR = auto()


RULES = {
    "GET /": Rule.OPEN,
    "GET /console": Rule.OPEN,
    "GET /console/{path:path}": Rule.OPEN,
    "GET /openapi.json": Rule.OPEN,
    "GET /health": Rule.OPEN,
    "GET /ready": Rule.OPEN,
    "DELETE /v1/sign-in": Rule.OPEN,
    "GET /metrics": Rule.MONITOR,
    "POST /v1/sign-in": Rule.CALLER,
    "GET /v1/caller": Rule.CALLER,
    "GET /v1/facts": Rule.CALLER,
    "POST /v1/affect": Rule.CALLER,
    "POST /v1/speech": Rule.CALLER,
    "POST /v1/sessions": Rule.CALLER,
    "GET /v1/models": Rule.CALLER,
    "GET /v1/models/{model}": Rule.CALLER,
    "POST /v1/chat/completions": Rule.CALLER,
    "POST /v1/responses": Rule.CALLER,
    "POST /v1/audio/transcriptions": Rule.CALLER,
    "POST /v1/audio/speech": Rule.CALLER,
    "GET /v1/activities": Rule.CALLER,
    "WS /v1/realtime": Rule.CALLER,
    "GET /v1/sessions/{session_id}": Rule.OWNER,
    "PATCH /v1/sessions/{session_id}": Rule.OWNER,
    "DELETE /v1/sessions/{session_id}": Rule.OWNER,
    "POST /v1/sessions/{session_id}/turns": Rule.OWNER,
    "POST /v1/sessions/{session_id}/end": Rule.OWNER,
    "POST /v1/sessions/{session_id}/activity": Rule.OWNER,
    "POST /v1/sessions/{session_id}/tool-results": Rule.OWNER,
    "PUT /v1/sessions/{session_id}/turns/{index}/reply": Rule.OWNER,
    "POST /v1/sessions/{session_id}/greeting": Rule.OWNER,
    "GET /v1/sessions/{session_id}/turns/{index}/graph": Rule.OWNER,
    "PUT /v1/sessions/{session_id}/turns/{index}/played": Rule.OWNER,
    "POST /v1/sessions/{session_id}/presence": Rule.OWNER,
    "POST /v1/sessions/{session_id}/handover": Rule.OWNER,
    "WS /v1/sessions/{session_id}/stream": Rule.OWNER,
    "GET /v1/sessions": Rule.OPERATOR,
    "GET /v1/sessions/{session_id}/turns": Rule.OPERATOR,
    "GET /v1/sessions/{session_id}/turns/{index}/audio": Rule.OPERATOR,
    "PUT /v1/sessions/{session_id}/turns/{index}/review": Rule.OPERATOR,
    "PATCH /v1/sessions/{session_id}/turns/{index}/review": Rule.OPERATOR,
    "POST /v1/sessions/{session_id}/move": Rule.OPERATOR,
    "PUT /v1/sessions/{session_id}/note": Rule.OPERATOR,
    "PUT /v1/sessions/{session_id}/participant": Rule.OPERATOR,
    "POST /v1/sessions/{session_id}/wizard": Rule.OPERATOR,
    "GET /v1/sessions/{session_id}/export": Rule.OPERATOR,
    "GET /v1/sessions/{session_id}/report": Rule.OPERATOR,
    "GET /v1/setups/{setup_id}": Rule.OPERATOR,
    "GET /v1/studies": Rule.OPERATOR,
    "POST /v1/studies": Rule.OPERATOR,
    "DELETE /v1/studies/{name}": Rule.OPERATOR,
    "GET /v1/studies/{name}/participants": Rule.OPERATOR,
    "POST /v1/studies/{name}/participants": Rule.OPERATOR,
    "GET /v1/studies/{name}/export": Rule.OPERATOR,
    "GET /v1/studies/{name}/report": Rule.OPERATOR,
    "PUT /v1/participants/{pseudonym}/consent": Rule.OPERATOR,
    "PATCH /v1/participants/{pseudonym}/consent": Rule.OPERATOR,
    "DELETE /v1/participants/{pseudonym}": Rule.OPERATOR,
    "GET /v1/participants/{pseudonym}": Rule.OPERATOR,
    "PATCH /v1/participants/{pseudonym}": Rule.OPERATOR,
    "GET /v1/participants/{pseudonym}/memories": Rule.OPERATOR,
    "POST /v1/participants/{pseudonym}/memories": Rule.OPERATOR,
    "PUT /v1/participants/{pseudonym}/memories/{memory}": Rule.OPERATOR,
    "DELETE /v1/participants/{pseudonym}/memories/{memory}": Rule.OPERATOR,
    "GET /v1/studies/{name}/persona": Rule.OPERATOR,
    "PUT /v1/studies/{name}/persona": Rule.OPERATOR,
    "DELETE /v1/studies/{name}/persona": Rule.OPERATOR,
    "POST /v1/personas/check": Rule.OPERATOR,
    "POST /v1/activities/check": Rule.OPERATOR,
    "GET /v1/stop-requests": Rule.OPERATOR,
    "PUT /v1/stop-requests/{session_id}": Rule.OPERATOR,
    "DELETE /v1/stop-requests/{session_id}": Rule.OPERATOR,
    "GET /v1/alerts": Rule.OPERATOR,
    "DELETE /v1/alerts/{session_id}/{index}": Rule.OPERATOR,
    "PUT /v1/alerts/{session_id}/{index}": Rule.OPERATOR,
    "WS /v1/watch": Rule.OPERATOR,
}
_PATTERNS = {name: compile_path(f"/{name}")[0] for name in RULES}


@dataclass(frozen=True)
class Route:
    name: str
    rule: Rule
    values: dict[str, str] = field(default_factory=dict)


def route_of(scope: Scope) -> Route:
    """Whatever has no rule is the operator's alone."""
    method = scope.get("method", "WS").replace("HEAD", "GET")
    asked = f"/{method} {scope['path']}"
    for name, pattern in _PATTERNS.items():
        if match := pattern.match(asked):
            return Route(name, RULES[name], match.groupdict())
    return Route("other", Rule.OPERATOR)
