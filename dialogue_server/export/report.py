"""A study or a conversation as one HTML page, which needs no other file."""

import re
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dialogue_server.export.figures import MEASURES, arms_of
from dialogue_server.store.archive import Scope
from dialogue_server.store.store import Store

_drawing = threading.Lock()  # matplotlib's fonts are not safe between threads


def report(store: Store, scope: Scope) -> str:
    # Here, like the plots, so that the server's start does not wait for it.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    if scope.session:
        page, facts = "conversation.html", _conversation(store, scope.session)
    else:
        page, facts = "study.html", _study(store, scope.study or "")
    loader = FileSystemLoader(Path(__file__).with_name("pages"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return pages.get_template(page).render(facts, now=datetime.now(UTC))


def _study(store: Store, name: str) -> dict[str, Any]:
    from dialogue_server.export import plots

    study = store.studies.get(name)
    arms, pictures = arms_of(store, study), {}
    if any(arm.participants for arm in arms.values()):
        with _drawing:
            drawn = plots.by_condition, plots.over_turns, plots.emotions
            pictures = {plot.__name__: plot(arms) for plot in drawn}
    setups = {setup for arm in arms.values() for setup in arm.setups}
    return {
        "study": study,
        "participants": store.studies.participants(study.name),
        "arms": arms,
        "measures": MEASURES,
        "pictures": pictures,
        "setups": [store.setup(setup) for setup in sorted(setups)],
    }


def _conversation(store: Store, session_id: str) -> dict[str, Any]:
    from dialogue_server.export import plots

    session, turns = store.archive.summary(session_id), list(store.archive.each_turn(session_id))
    causes: dict[int, set[str]] = {}
    for cause in (cause for turn in turns for cause in turn.causes):
        causes.setdefault(cause.turn, set()).add(cause.text)
    with _drawing:
        picture = plots.course(turns) if any(turn.heard for turn in turns) else None
    setups = [store.setup(name) for name in sorted({turn.setup for turn in turns if turn.setup})]
    named = [setup["persona"]["name"] for setup in setups if "persona" in setup]
    return {
        "session": session.model_copy(update={"robot_name": named[0]})
        if any(named[:1])
        else session,
        "turns": [(turn, _marked(turn.heard, causes.get(turn.index, set()))) for turn in turns],
        "actions": store.reviews.actions(session_id),
        "picture": picture,
        "setups": setups,
    }


def _marked(text: str, causes: set[str]) -> list[str]:
    """Pieces of the text, of which every second is a cause."""
    longest_first = sorted(causes, key=len, reverse=True)
    return re.split(f"({'|'.join(map(re.escape, longest_first))})", text) if causes else [text]
