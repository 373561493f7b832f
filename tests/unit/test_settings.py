"""No setting is dropped in silence, and the robot has a real number to give."""

import locale

import pytest
from fakes import local_client
from pydantic import ValidationError
from serving import fake_app

from dialogue_server.models import with_writer_chosen
from dialogue_server.safety.fixed_words import SHIPPED_WORDS, FixedWords
from dialogue_server.settings import Settings
from empathos.cli.variables import complaints
from model_kit.errors import SetupError
from robot_bridge.options import parse_options


@pytest.mark.parametrize("name", ["voice_emotion", "keyless_loopback", "log_requests"])
def test_a_no_flag_is_a_variable_too(monkeypatch, name):
    monkeypatch.setenv(f"EMPATHOS_NO_{name.upper()}", "0")
    assert getattr(Settings(), name)
    monkeypatch.setenv(f"EMPATHOS_NO_{name.upper()}", "1")
    assert not getattr(Settings(), name)
    assert getattr(Settings(**{name: True}), name)


def test_an_unknown_variable_is_named_with_the_nearest():
    real = [f"EMPATHOS_{name.upper()}" for name in [*vars(parse_options([])), "no_voice_emotion"]]
    (complaint,) = complaints(["PATH", "EMPATHOS_HELP_LINE", *real])
    assert complaint.endswith("Did you mean EMPATHOS_HELPLINE?")


def test_an_unknown_field_is_named_with_the_nearest(store):
    client = local_client(fake_app(store))
    for route, body, meant in [
        ("POST /v1/sessions", {"participant_id": "P-1"}, "participant"),
        ("POST /v1/sessions/a/wizard", {"action": "express", "intensty": 0.2}, "intensity"),
        ("POST /v1/sessions/a/move", {"participant": None, "from": 2}, "from_turn"),
        ("PATCH /v1/sessions/a/turns/1/review", {"notes": "Shy"}, "note"),
        ("POST /v1/studies", {"retention": 7}, "retention_days"),
        ("POST /v1/studies/a/participants", {"consent": {"takes_part": True}}, "take_part"),
        ("PATCH /v1/participants/a", {"silence": 900}, "silence_ms"),
    ]:
        answer = client.request(*route.split(), json=body)
        assert (answer.status_code, f"did you mean `{meant}`" in answer.text) == (422, True), route


@pytest.mark.parametrize(
    "given",
    [
        {"max_seconds": "inf"},
        {"idle_seconds": "nan"},
        {"helpline": " "},
        {"helpline": ""},
        {"crisis_webhook": "http://[::1/hook"},
        {"crisis_webhook": "http://127.0.0.1:port/"},
        {"writer": "large"},
        {"writer": "http://me:secret@127.0.0.1/v1"},
    ],
)
def test_a_bad_value_is_refused_at_the_start(given):
    with pytest.raises(ValidationError):
        Settings(**given)


@pytest.mark.parametrize(
    ("given", "writer"),
    [
        ({}, "default"),
        ({"agent_weights": "ours"}, "small"),
        ({"agent_weights": "ours", "writer": "default"}, "default"),
    ],
)
def test_a_lab_with_its_own_agent_keeps_it_as_the_writer(monkeypatch, given, writer):
    monkeypatch.delenv("EMPATHOS_WRITER")
    assert with_writer_chosen(Settings(**given)).writer == writer


@pytest.mark.parametrize(
    ("language", "given", "numbers"),
    [
        ("en_AU", {}, ("Lifeline on 13 11 14", "000")),
        ("en_US", {"region": "uk"}, ("Samaritans on 116 123", "999")),
        ("en_GB", {"helpline": "St. Anne's on 123."}, ("St. Anne's on 123.", "999")),
        ("C", {}, ("a doctor", "the emergency services")),
    ],
)
def test_the_numbers_follow_the_region_or_the_locale(monkeypatch, language, given, numbers):
    monkeypatch.delenv("EMPATHOS_REGION")
    monkeypatch.setattr(locale, "setlocale", lambda _category: f"{language}.UTF-8")
    clauses = FixedWords.of(Settings(**given))["crisis"]
    assert (numbers[0] in clauses[1], numbers[1] in clauses[-1]) == (True, True)


def test_an_unknown_region_is_refused():
    with pytest.raises(SetupError, match=r"choose from .*GB"):
        FixedWords.of(Settings(region="Narnia"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_operator_can_reword_the_fixed_replies(tmp_path, encoding):
    (path := tmp_path / "words.yaml").write_text(
        "emergency: Zoë is on duty. Ring {emergency}.\r\n", encoding
    )
    words, shipped = (FixedWords.of(Settings(fixed_words=file)) for file in (path, SHIPPED_WORDS))
    assert words["emergency"] == ("Zoë is on duty.", "Ring 999.")
    assert words["crisis"] == shipped["crisis"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("told: Sent.\nemergancy: Run.", "line 2.*did you mean emergency"),
        ("crisis:", "line 1: give crisis some words"),
        ("crisis: Call {phone}.", "{phone} is unknown"),
        ("told: Sent.\ntold: Done.", "line 2: this is given twice"),
        ("doubtful: Oh dear.", "a question"),
        ("crisis: Listen: call now", "in quotes"),
        ("- crisis", "needs lines such as"),
        ("[" * 5000, "not YAML"),
    ],
)
def test_a_mistake_in_the_rewording_names_its_line(tmp_path, text, cause):
    (path := tmp_path / "words.yaml").write_text(text)
    with pytest.raises(SetupError, match=cause):
        FixedWords.of(Settings(fixed_words=path))
