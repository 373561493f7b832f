"""Naming the EMPATHOS_ variables that nothing reads, since one may be a misspelt safeguard."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from dialogue_server.settings import Settings

_PREFIX = "EMPATHOS_"
_OF_THE_BRIDGE = (
    *("robot", "server", "key", "password", "listen", "profile", "take_control", "typed_audio"),
    *("session", "no_gestures", "touch_only", "wait", "certificate", "allow_plain_http"),
    "activity",
)
_OTHERS = ("MODELS", "LLAMA_SERVER", "TEST_POSTGRESQL")


def complaints(variables: Iterable[str]) -> Iterator[str]:
    fields = Settings.model_fields
    switches = [f"no_{name}" for name, field in fields.items() if field.annotation is bool]
    known = {name.upper() for name in (*fields, *switches, *_OF_THE_BRIDGE, *_OTHERS)}
    for variable in sorted(variables):
        name = variable.upper().removeprefix(_PREFIX)
        if variable.upper().startswith(_PREFIX) and name not in known:
            nearest = get_close_matches(name, known, 1, 0)[0]
            yield f"{variable} is no setting, and does nothing. Did you mean {_PREFIX}{nearest}?"
