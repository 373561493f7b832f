"""The commands and the Python of docs/studies.md's walk-through, run as they are printed."""

import json
import os
import re
import subprocess
import sys
import wave
from contextlib import closing
from pathlib import Path

from lab import files_in
from sqlalchemy import select

from dialogue_server.agent.agent import SHIPPED_AGENT
from dialogue_server.store.store import Store
from dialogue_server.store.tables import data_keys
from dialogue_server.versions import digest

MANUAL = (Path(__file__).parents[2] / "docs/studies.md").read_text("utf-8")
WALK_THROUGH = MANUAL.partition("## A walk-through")[2].partition("\n## ")[0]


def blocks(language):
    return "\n".join(re.findall(f"```{language}\n(.*?)```", WALK_THROUGH, re.DOTALL))


def test_the_walk_through_ends_in_an_export_that_is_read_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = f'empathos() {{ "{sys.executable}" -m empathos "$@"; }}\n{blocks("sh")}'
    environment = os.environ | {"EMPATHOS_DEVICE": "cpu"}
    result = subprocess.run(
        ["bash", "-ec", script], env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    exec(blocks("python"), read := {})

    turns, elan, out = read["turns"], read["elan"], tmp_path / "pilot-export"
    assert turns.groupby("condition").participant.nunique().to_dict() == {"fused": 2, "neutral": 2}
    control = turns.condition == "neutral"
    assert (len(turns), set(turns.author[control])) == (8, {"fixed"})
    assert "agent" in set(turns.author[~control])
    assert turns[["text_valence", "voice_valence", "reviewed_emotion"]].notna().all(axis=None)
    (setup,) = map(json.loads, (out / "setups.jsonl").read_text().splitlines())
    assert (set(turns.setup), setup["weights"]["agent"]) == ({setup["id"]}, digest(SHIPPED_AGENT))

    first = turns[turns.session == turns.session[0]]
    spans = elan.get_annotation_data_for_tier("person")
    assert [(end - start, words) for start, end, words in spans] == [
        *zip(first.speech_ms, first.heard, strict=True)
    ]
    with wave.open(str(out / f"elan/{turns.session[0]}.wav")) as sound:
        assert sound.getnframes() / sound.getframerate() > spans[-1][1] / 1000
    report = (out / "report.html").read_text("utf-8")
    assert (report.count("<img"), "are simulated" in report) == (3, True)

    with closing(Store(tmp_path / "pilot-backup")) as backup:
        assert [turn.heard for turn in backup.load(turns.session[0]).turns] == list(first.heard)
    with (
        closing(Store(tmp_path / "rehearsal")) as emptied,
        emptied.database.reading() as connection,
    ):
        assert {any(key) for key in connection.scalars(select(data_keys.c.sealed))} == {False}
    assert b"WAVE" not in b"".join(files_in(tmp_path / "rehearsal").values())
