"""The commands that manage a study and its records, none of which needs a model."""

import pytest
from typer.testing import CliRunner

from dialogue_server.conversation.errors import RefusedError
from empathos.cli.main import app
from model_kit.errors import SetupError


@pytest.fixture
def empathos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(env={"EMPATHOS_HOME": "home"})
    return lambda line: runner.invoke(app, line, catch_exceptions=False).stdout.strip()


def test_a_participant_is_enrolled_changes_their_mind_and_is_forgotten(empathos):
    empathos("study new pilot --condition 'still: affect=text, gestures=off'")
    who = empathos("study enrol pilot --take-part --audio")
    assert empathos(f"study consent {who} --no-audio --memory") == "Agreed to: take_part, memory"
    assert empathos("study list") == "pilot  1 enrolled  still"
    session_id = empathos(f"study start {who.lower()}")
    empathos("backup copy")
    assert empathos(f"forget --participant {who}") == "Deleted, with 1 conversation."
    assert empathos("study list pilot") == ""
    empathos("restore copy --home other")
    assert who in empathos("study list pilot --home other")
    assert empathos(f"export --session {session_id} --home other") == "Wrote 0 turns to export"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("backup copy --home mistyped", "no records in mistyped"),
        ("study new other --condition fuzed", "choose from fused"),
        ("study new 'my study' --condition fused", "Bad name: start with a letter"),
        ("study new other --condition still:gesture=off", "Bad conditions gesture"),
        ("study enrol pliot", "no study of that name"),
        ("study start ''", "pseudonym is empty"),
        ("export --study ''", "Give one of"),
        ("forget", "Give one of"),
        ("forget --session ''", "Unknown session"),
        ("restore nowhere", "holds no empathos.sqlite3"),
    ],
)
def test_a_mistake_is_named(empathos, line, cause):
    empathos("study new pilot --condition fused")
    with pytest.raises((RefusedError, SetupError), match=cause):
        empathos(line)
