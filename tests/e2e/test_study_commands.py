"""The commands that manage a study and its records, none of which needs a model."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from fakes import fake_engine
from lab import Lab, files_in, tone
from sqlalchemy import update
from typer.testing import CliRunner

from dialogue_server.conversation.errors import RefusedError
from dialogue_server.settings import Settings
from dialogue_server.store import retention
from dialogue_server.store.files import sole_server
from dialogue_server.store.store import Store
from dialogue_server.store.tables import sessions
from dialogue_server.training.study.verdict import Verdict
from dialogue_server.training.voice.own_manifest import own_recordings
from dialogue_server.versions import cache_for, switched_agents, with_switched_agent
from empathos.cli.main import app
from model_kit.adapters import AdapterWeights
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


@pytest.fixture
def lab(empathos):
    with closing(Store(Path("home"))) as store:
        yield Lab(store)


def test_a_study_keeps_its_writer_and_words_go_outside_only_with_consent(empathos, lab):
    before = lab.begin(who := empathos("study enrol pilot --take-part"))
    empathos("study writer pilot small")
    after = lab.store.load(lab.begin(who))
    assert (lab.store.load(before).writer, after.writer) == (None, "small")
    assert (after.outside_writer, lab.store.load(lab.begin()).outside_writer) == (False, True)
    empathos(f"study consent {who} --outside-writer")
    empathos("study writer pilot server")
    assert (lab.store.load(after.id).outside_writer, lab.store.load(lab.begin(who)).writer) == (
        True,
        None,
    )


def test_a_study_is_given_personas_and_activities_from_files(empathos, lab):
    Path("rosie.yaml").write_text("name: Rosie\nfacts:\n  - Lunch: noon\n")
    Path("own.yaml").write_text("role: a guide\n")
    Path("Sleep check.yaml").write_text("steps:\n  - ask: Did you sleep?\n    choices: [yes, no]\n")
    own = "'own:persona=own.yaml,activity=Sleep check.yaml,profile=children,writer=small'"
    empathos(f"study new ward --persona rosie.yaml --condition {own} --condition fused")
    who = empathos("study enrol ward --take-part --condition own")
    talk = lab.store.load(empathos(f"study start {who}"))
    assert (talk.persona.name, talk.persona.role, talk.writer) == ("Rosie", "a guide", "small")
    assert (talk.condition.activity["name"], talk.condition.profile) == ("sleep-check", "children")
    assert empathos("study persona ward") == "name: Rosie\nfacts:\n  - 'Lunch: noon'"
    assert "no persona" in empathos("study persona ward --condition own --remove")
    assert "with 1 fact" in empathos("study persona ward rosie.yaml --condition fused")
    Path("own.yaml").write_text("name: Max\nrol: a guide\n")
    with pytest.raises(SetupError, match=r"own.yaml, line 2 .* `role`"):
        empathos("study persona ward own.yaml")


def test_staff_keep_a_participants_pace_code_and_memories(empathos, lab):
    flags = "--take-part --memory --given-by guardian --code W7 --rate 0.7 --silence-ms 1500"
    who = empathos(f"study enrol pilot {flags}")
    assert "code W7  rate 0.8  silence-ms 1500" in empathos(f"study participant {who} --rate 0.8")
    with pytest.raises(SetupError, match="--silence-ms"):
        empathos(f"study participant {who} --silence-ms 1")
    memory = empathos(f"memories add {who} 'Has a dog.'")
    empathos(f"memories correct {who} {memory} 'Has a cat.'")
    assert empathos(f"memories list {who}").endswith("staff  Has a cat.")
    empathos(f"memories delete {who} {memory}")
    empathos(f"study consent {who} --no-memory --given-by self")
    *_, pace, first, second = empathos(f"study participant {who} --usual-pace").splitlines()
    assert (pace, empathos(f"memories list {who}")) == ("code W7  rate usual  silence-ms usual", "")
    assert first.endswith("guardian  agreed to: take_part, memory")
    assert second.endswith("self  agreed to: take_part")


def test_a_study_is_rehearsed_with_a_labs_own_script(empathos, monkeypatch):
    steps = "- pause: 60\n- {id: slept, ask: How did you sleep, scale: [0, 9]}\n"
    Path("sleep.yaml").write_text(f"steps:\n- say: Sit down.\n{steps}")
    Path("said.txt").write_text(
        "# Two visits\nSad | Hello | Hi.\n7\nMy pet is called Rex.\n---\nHello\n3\nstop_recording",
        "utf-16",
    )
    empathos("study new ward --condition ward:activity=sleep.yaml")
    with closing(Store(Path("home"))) as store:
        monkeypatch.setattr("dialogue_server.models.load_engine", lambda _: fake_engine(store))
        simulate = "study simulate ward --script said.txt --participants 1 --no-speak --review"
        assert len(empathos(simulate).splitlines()) == 2
    empathos("export --study ward --no-elan")
    scores, turns = (
        Path(f"export/{n}.jsonl").read_text().splitlines() for n in ("scores", "turns")
    )
    assert [(row["visit"], row["value"]) for row in map(json.loads, scores)] == [(1, 7), (2, 3)]
    assert "Rex" in Path("export/memories.csv").read_text("utf-8")
    assert '"spoken": true' in Path("export/consents.jsonl").read_text()
    assert json.loads(turns[0])["reviewed_emotion"] == "sad"
    Path("said.txt").write_text("Hello\nsadd | Hello")
    with pytest.raises(SetupError, match=r"said.txt, line 2: .* `sad`"):
        empathos(simulate)


def test_only_forget_deletes_and_not_by_a_clock_that_has_jumped(empathos, lab, monkeypatch):
    who = lab.enrol()
    overdue, kept = lab.talk(who, "Hello"), lab.talk(who, "Hello")
    with lab.store.database.writing() as connection:
        change = update(sessions).where(sessions.c.id == overdue)
        connection.execute(change.values(expires_at=datetime(2020, 1, 1, tzinfo=UTC)))
    monkeypatch.setattr(retention, "now", lambda: datetime(2099, 1, 1, tzinfo=UTC))
    for line in ("backup copy", "export", "study list", "keys list", "restore copy --home other"):
        empathos(line)
    assert empathos("export --home other --out all") == "Wrote 2 turns to all"
    assert empathos("forget --expired") == "Deleted 1 conversation."
    assert lab.store.load(kept).turns
    assert empathos("forget --expired --trust-clock") == "Deleted 1 conversation."
    assert empathos("compact") == "Compacted."


def test_records_and_backups_are_encrypted_by_command(empathos, lab):
    lab.talk(lab.enrol(audio=True), "Hello", samples=tone(1))
    Path("ours").write_text("\ufeffseven purple caf\xe9s\r\n", "utf-8")
    Path("retyped").write_text("seven purple cafe\u0301s", "utf-16")
    Path("theirs").write_text("another passphrase")
    assert empathos("backup copy --backup-passphrase-file theirs").endswith("encrypted")
    empathos("encrypt ours")
    for line, cause in [
        ("study list", "are encrypted"),
        ("study list --passphrase-file theirs", "not the passphrase"),
        ("study list --passphrase-file none", "Cannot read none"),
        ("restore copy --home other", "is encrypted"),
    ]:
        with pytest.raises(SetupError, match=cause):
            empathos(line)
    assert b"RIFF" not in b"".join(files_in(Path()).values())
    empathos("restore copy --home other --backup-passphrase-file theirs")
    empathos("encrypt theirs --passphrase-file retyped")
    for out, flags in [("a", "--passphrase-file theirs"), ("b", "--home other")]:
        assert empathos(f"export --out {out} {flags}") == f"Wrote 1 turns to {out}"
        assert len(list(Path(out).rglob("*.wav"))) == 1
    with pytest.raises(SetupError, match="not encrypted"):
        empathos("study list --home other --passphrase-file ours")


def test_a_second_server_on_one_sqlite_home_is_refused(empathos, tmp_path, silent_port):
    settings = Settings(home=tmp_path / "new")
    with sole_server(settings):
        with pytest.raises(SetupError, match="already running"):
            empathos(f"serve --home new --port {silent_port}")  # taken, so that it cannot stay up
        with sole_server(settings.model_copy(update={"database": "postgresql://"})):
            pass
    with sole_server(settings):
        pass


def test_any_command_names_a_variable_that_nothing_reads():
    command, misspelt = [sys.executable, "-m", "empathos", "--help"], {"EMPATHOS_HELP_LINE": "123"}
    run = subprocess.run(command, env=os.environ | misspelt, capture_output=True, check=True)
    assert b"Did you mean EMPATHOS_HELPLINE?" in run.stderr


def run_on(learner, held_out_turns):
    Path("run").mkdir()
    AdapterWeights("base", {}).save(Path("run/agent.safetensors"))
    figures = dict.fromkeys(["label_accuracy", "label_probability", "public_accuracy"], (50, 60))
    verdict = Verdict(
        **figures,
        study="pilot",
        learned_from=[learner],
        held_out=[],
        lessons=9,
        held_out_turns=held_out_turns,
        reply_perplexity=None,
        state_similarity=1,
        public_conversations=9,
        public_change_interval=(0, 1),
    )
    Path("run/verdict.json").write_text(verdict.model_dump_json())


def test_switch_heeds_the_verdict(empathos, lab):
    run_on(lab.enrol(training=True), held_out_turns=3)
    for run in ("run", "run/agent.safetensors"):
        with pytest.raises(SetupError, match="Do not switch: 3 held-out turns"):
            empathos(f"switch {run}")
    assert "0001.safetensors" in empathos("switch run --anyway")


def test_switch_heeds_a_withdrawal_even_without_a_verdict(empathos, lab):
    run_on(who := lab.enrol(training=True), held_out_turns=20)
    Path("run/agent.learners").write_text(who)
    Path("run/verdict.json").unlink()
    empathos(f"study consent {who} --no-training")
    with pytest.raises(SetupError, match="who withdrew"):
        empathos("switch run")


@pytest.mark.parametrize(
    "undoing", ["study consent WHO --no-training", "forget --participant WHO", "switch --back"]
)
def test_a_retrained_agent_and_its_converted_copy_go_with_their_source(empathos, lab, undoing):
    run_on(who := lab.enrol(training=True), held_out_turns=20)
    empathos("switch run")
    settings = with_switched_agent(Settings(home=Path("home")))
    (cache_for(settings) / "agent.onnx").touch()
    empathos(f"forget --participant {lab.enrol(training=True)}")
    assert len(switched_agents(Path("home"))) == len(list(Path("home").rglob("*.onnx"))) == 1
    empathos(undoing.replace("WHO", who))
    assert list(Path("home/agents").iterdir()) == []
    if "WHO" in undoing:
        with pytest.raises(SetupError, match="who withdrew"):
            empathos("switch run --anyway")


def test_a_speakers_name_in_two_forms_is_one_speaker(tmp_path):
    names = ["Zo\xeb A", "ZOE\u0308\xa0A", "\uff3ao\xeb  a\u200b", *"bcdefg"]
    for number in range(len(names)):
        (tmp_path / f"{number}.wav").touch()
    rows = "".join(f"{number}.wav,{name},sad\n" for number, name in enumerate(names))
    (tmp_path / "own.csv").write_text(f"path,speaker,emotion\n{rows}", "utf-8")
    assert len({clip.speaker for clip in own_recordings(tmp_path / "own.csv")}) == 7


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
