"""Finding an activity: one of ours by name, or a lab's own in a file."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from dialogue_server.persona.activities.script import Activity
from model_kit.documents import Document, unknown

_SHIPPED = Path(__file__).with_name("shipped")


def read_activity(path: Path, saved: bytes | None = None) -> Activity:
    """It is named after its file, unless it names itself. A mistake raises SetupError."""
    document = Document(path, saved)
    content, stem = document.content, re.sub(r"^[^A-Za-z]+", "", _as_name(path.stem))[:40]
    named = {"name": stem} | content if isinstance(content, dict) and stem else content
    return document.validated(Activity, named)


@cache
def shipped_activities() -> dict[str, Activity]:
    return {path.stem: read_activity(path) for path in sorted(_SHIPPED.glob("*.yaml"))}


def activity_of(given: str | dict[str, Any] | Activity) -> Activity:
    """From a shipped one's name, or a whole script. A mistake raises ValueError."""
    if not isinstance(given, str):
        return Activity.model_validate(given)
    if not (found := shipped_activities().get(_as_name(given))):
        raise unknown("activity", given[:40], shipped_activities())
    return found


def is_file_name(given: str) -> bool:
    """On a command line, where either may be given."""
    return bool(re.search(r"[./\\]", given))


def _as_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.casefold()).strip("-")
