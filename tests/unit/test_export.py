"""What is exported is read back by pandas, by an ELAN library and by an HTML parser."""

import io
import json
import wave
import zipfile
from datetime import timedelta
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import Lab, tone
from pympi import Eaf
from sqlalchemy import update

from audio_affect.sound import RATE, from_pcm
from dialogue_server.conversation.errors import NotFoundError
from dialogue_server.export.bundle import export, export_archive
from dialogue_server.export.figures import arms_of
from dialogue_server.export.report import report
from dialogue_server.export.sheets import as_text
from dialogue_server.persona.activities.progress import Score
from dialogue_server.persona.tools import ToolCall, ToolResult
from dialogue_server.store.archive import Scope
from dialogue_server.store.reviews import Played, Review
from dialogue_server.store.tables import turns
from model_kit.errors import SetupError

AWKWARD = ["=1+1", 'Zoë said "no",\r\nthen; 😢', "<script>\x0balert(1)</script>", "007", "'twas"]
PILOT = Scope(study="pilot")


@pytest.fixture
def lab(store):
    return Lab(store)


def test_tables_hold_the_words_exactly_and_the_dictionary_has_every_column(either_store, tmp_path):
    lab, out = Lab(either_store), tmp_path / "out"
    session_id = lab.talk(person := lab.enrol(memory=True), *AWKWARD)
    lab.store.studies.change_details(person, {"code": "007"})
    lab.store.memories.add(person, "=Likes sums", session_id, 1)
    asked = {"activity": "mood", "version": "1", "item": "today", "question": "-1 to 1?"}
    changes = [
        {"tool_calls": [ToolCall(id=name, name="ring", arguments="{}") for name in "ab"]},
        {"tool_results": [ToolResult(id="b", content="=2\0+2")], "direction": "@all"},
        {"score": Score(**asked, kind="scale", status="answered", value=-1), "misheard": "unsure"},
    ]
    for turn, change in zip(lab.store.load(session_id).turns, changes, strict=False):
        lab.store.save_turn(session_id, turn.model_copy(update=change))
    lab.talk(None, "Outside the study")
    lab.store.reviews.put(session_id, 2, Review(emotion="sad", note="@home"))
    lab.store.reviews.log_action(session_id, "stop")
    assert export(lab.store, PILOT, out) == len(AWKWARD)
    sheet = pd.read_csv(out / "turns.csv")
    assert list(sheet.heard) == ["'=1+1", *AWKWARD[1:3], "'007", "''twas"]
    assert list(pd.read_json(out / "turns.jsonl", lines=True).heard) == AWKWARD
    assert (set(sheet.participant), sheet.note[1], sheet.reviewed_emotion[1]) == (
        {person},
        "'@home",
        "sad",
    )
    assert (sheet.text_valence.dtype, sheet.interrupted.dtype) == (float, bool)
    assert (sheet.direction[1], sheet.misheard[2]) == ("'@all", "unsure")
    scores = pd.read_csv(out / "scores.csv")[["code", "visit", "question", "value"]]
    assert scores.values.tolist() == [["'007", 1, "'-1 to 1?", -1]]
    calls = pd.read_csv(out / "tool_calls.csv", keep_default_na=False)[["answered_in", "result"]]
    assert calls.values.tolist() == [["", ""], ["2", "'=2 +2"]]
    assert list(pd.read_csv(out / "memories.csv").text) == ["'=Likes sums"]
    assert "mood, today: <b>-1</b>" in report(lab.store, Scope(session=session_id))
    for table, columns in pd.read_csv(out / "dictionary.csv").groupby("table"):
        rows = pd.read_csv(out / f"{table}.csv")
        assert (list(rows), len(rows) > 0) == (list(columns.column), True)
    heard = Eaf(out / f"elan/{session_id}.eaf").get_annotation_data_for_tier("person")
    assert [words for _, _, words in heard][2:4] == ["<script> alert(1)</script>", "007"]


@pytest.mark.parametrize(
    "cell", ["-2", " =A1", "\t+3", "\uff1d1", "3/4", "1e5", "TRUE", "5 May", "9pm", "#N/A"]
)
def test_a_spreadsheet_is_kept_from_reading_words_as_something_else(cell):
    assert as_text(cell) == f"'{cell}"


@given(st.text())
def test_the_apostrophe_can_always_be_undone(cell):
    assert as_text(cell).removeprefix("'") == cell
    assert as_text(f"I have 2 {cell}") == f"I have 2 {cell}"


def test_elan_annotations_lie_exactly_on_their_audio(lab, tmp_path):
    session = lab.store.load(lab.begin(lab.enrol(audio=True)))
    script = [
        ("One", 1.0, 0.25, 5),
        ("Two", 0.5, 0.5, 5.1),
        ("Typed", 0, 0, 9),
        ("Next day", 1, 0.75, 9e4),
    ]
    for text, seconds, level, at in script:
        index = lab.say(session.id, text, tone(seconds, level) if seconds else None).index
        with lab.store.database.writing() as connection:
            moment = session.created_at + timedelta(seconds=at)
            connection.execute(
                update(turns).where(turns.c["index"] == index).values(created_at=moment)
            )
    export(lab.store, Scope(session=session.id), tmp_path / "out")
    elan = Eaf(tmp_path / f"out/elan/{session.id}.eaf")
    with wave.open(
        str(tmp_path / "out/elan" / elan.media_descriptors[0]["RELATIVE_MEDIA_URL"])
    ) as wav:
        sound = from_pcm(wav.readframes(wav.getnframes()))
    person, robot = map(elan.get_annotation_data_for_tier, ("person", "robot"))
    assert person[0] == (4000, 5000, "One")
    expected = np.zeros_like(sound)
    for (start, end, words), (text, _, level, _) in zip(person, script, strict=True):
        assert words == text
        expected[start * RATE // 1000 : end * RATE // 1000] = level
    np.testing.assert_array_equal(sound, expected)
    for tier in (person, robot):
        edges = [edge for start, end, _ in tier for edge in (start, end)]
        assert edges == sorted(edges)
    assert robot[-1][1] * RATE // 1000 == len(sound) < 200 * RATE


def test_a_report_weighs_participants_alike_however_much_they_talk(lab):
    lab.talk(lab.enrol(), *["one"] * 9)
    lab.talk(lab.enrol(), "one two three")
    arms = arms_of(lab.store, lab.store.studies.get("pilot"))
    assert arms["fused"].interval("words") == pytest.approx((2, 12.706), abs=1e-3)
    assert (arms["fused"].counts["turns"], arms["neutral"].interval("words")) == (10, None)


def test_a_report_counts_every_turn_and_gives_one_retention(lab):
    setup = {"release": "0", "base_models": {}, "weights": {}, "settings": {"retention_days": 31}}
    lab.engine.setup = lab.store.register_setup(setup)
    lab.talk(person := lab.enrol(memory=True), "Hello")
    lab.greet(lab.begin(person))
    turn = lab.say(session_id := lab.begin(person), "Help")
    lab.store.save_turn(session_id, turn.model_copy(update={"safety": "emergency"}))
    lab.store.move(lab.talk(lab.enrol("neutral"), "one two three"), person)
    arm = arms_of(lab.store, lab.store.studies.get("pilot"))["fused"]
    counted = [arm.counts[name] for name in ("turns", "unprompted", "moved", "emergency", "crisis")]
    assert (counted, arm.values("words")) == ([4, 1, 1, 1, 0], [1])
    page = report(lab.store, PILOT)
    assert ("for 365 days" in page, "retention_days" in page) == (True, False)


def test_the_export_gives_the_writer_and_what_was_played_beside_what_was_chosen(lab, tmp_path):
    turn = lab.say(session_id := lab.begin(lab.enrol(outside_writer=True)), "Hello")
    for index in (1, 2, 3):
        lab.store.save_turn(session_id, turn.model_copy(update={"index": index, "writer": "gpt"}))
    for index, gestures in ((1, ["nod", "bow"]), (2, [])):
        lab.store.reviews.note_played(session_id, index, Played(gestures=gestures))
    export(lab.store, PILOT, out := tmp_path / "out", elan=False)
    rows = [json.loads(line) for line in (out / "turns.jsonl").read_text().splitlines()]
    assert [row["played"] for row in rows] == ["nod; bow", "none", None]
    assert (rows[0]["writer"], rows[0]["gesture"]) == ("gpt", turn.behaviour.gesture)
    assert list(pd.read_csv(out / "participants.csv").consent_outside_writer) == [True]


def test_words_stay_text_in_a_report(lab):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)

        def handle_data(self, data):
            texts.append(data)

    tags, texts, session_id = set(), [], lab.talk(lab.enrol(), AWKWARD[2])
    lab.store.reviews.put(session_id, 1, Review(reply="<iframe>", note="{{ 6 * 7 }}"))
    Page().feed(report(lab.store, Scope(session=session_id)))
    assert ({"img", "mark"} <= tags, {"script", "iframe"} & tags) == (True, set())
    assert all(words in "".join(texts) for words in (AWKWARD[2], "<iframe>", "{{ 6 * 7 }}"))


def test_an_export_is_whole_or_absent(lab, tmp_path):
    with pytest.raises(NotFoundError):
        export(lab.store, Scope(study="other"), tmp_path / "exports/out")
    assert list((tmp_path / "exports").iterdir()) == []
    with pytest.raises(SetupError, match="in use"):
        export(lab.store, PILOT, tmp_path)
    lab.enrol(audio=True)
    export_archive(lab.store, PILOT, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        assert json.loads(archive.read("participants.jsonl"))["consent_audio"] is True
        assert b"Study pilot" in archive.read("report.html")
