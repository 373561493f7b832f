"""A persona and an activity, as the bridge, its package and the chat command take them."""

import io
import json
import zipfile

import pytest
from fakes import fake_engine

from dialogue_server.persona.persona import Persona
from empathos.cli import chat, packaging
from robot_bridge.errors import BridgeError
from robot_bridge.options import parse_options
from robot_bridge.outfit import Outfit
from robot_bridge.profile import COMPILED, read_profile


def test_a_package_holds_them_and_the_profiles_that_a_condition_may_name(tmp_path, monkeypatch):
    monkeypatch.setattr(packaging, "_dependencies", dict)
    (persona := tmp_path / "zoe.yaml").write_text("name: Zoë", "utf-8")
    flags = ["--persona", str(persona), "--activity", "breathing"]
    packaging.build_package("http://127.0.0.1:8000", "default", flags, tmp_path / "a.pkg")
    with zipfile.ZipFile(tmp_path / "a.pkg") as package:
        package.extractall(tmp_path)
    assert not {*flags} & {*json.loads((tmp_path / "flags.json").read_text())}
    kinds = ("profile", "persona", "activity")
    options = parse_options([f"--{kind}={tmp_path / kind}{COMPILED}" for kind in kinds])
    outfit = Outfit(options, read_profile(options.profile))
    monkeypatch.setattr("sys.version_info", (2, 7))  # which can compile nothing
    profiles = [outfit.profile_for({"condition": {"profile": n}}) for n in ("children", "absent")]
    monkeypatch.undo()
    assert [profile["name"] for profile in profiles] == ["children", "default"]
    equipment = outfit.equipment(profiles[0])
    assert (equipment["persona"], equipment["activity"]["name"]) == ({"name": "Zoë"}, "breathing")


def test_a_mistake_stops_the_bridge_with_its_line(tmp_path):
    (path := tmp_path / "quiz.yaml").write_text("steps:\n  - aks: Why?\n")
    with pytest.raises(BridgeError, match=r"line 2.*did you mean `ask`"):
        Outfit(parse_options(["--activity", str(path)]), {"name": "default"})


def test_chat_greets_answers_and_parts_as_the_persona(store, monkeypatch, capsys):
    engine = fake_engine(store)
    engine.persona = Persona(name="Rosie", goodbye="Cheerio.")
    monkeypatch.setattr(chat, "load_engine", lambda _settings: engine)
    monkeypatch.setattr("sys.stdin", io.StringIO("Hi.\ngoodbye\nUnread.\n"))
    chat.chat_in_terminal(engine.settings)
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("Hello, I'm Rosie.", "Cheerio."))
    assert not any(words in printed for words in ("Pepper", "Unread"))
