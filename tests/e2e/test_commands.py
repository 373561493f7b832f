import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dialogue_server.settings import Settings
from model_kit.cache import converted


def empathos(*arguments, cwd, typed="", **variables):
    environment = os.environ | {"EMPATHOS_HOME": str(cwd), "EMPATHOS_DEVICE": "cpu"} | variables
    command = [sys.executable, "-m", "empathos", *map(str, arguments)]
    return subprocess.run(
        command, input=typed, capture_output=True, text=True, timeout=600, cwd=cwd, env=environment
    )


def test_the_demo_runs_from_a_wheel_without_torch(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    junk = shutil.ignore_patterns(".*", "build", "data", "runs", "*.egg-info")
    shutil.copytree(Path(__file__).parents[2], source, ignore=junk)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    for path in (p for kind in ("yaml", "html") for p in source.glob(f"robot_bridge/**/*.{kind}")):
        assert (site / path.relative_to(source)).exists()
    for name in ("torch", "transformers"):
        (site / f"{name}.py").write_text("raise SystemExit('serving imported torch')")
    result = empathos("demo", cwd=tmp_path, PYTHONPATH=str(site))
    assert result.returncode == 0, result.stdout + result.stderr
    for label in ("Heard ", "  text ", "  voice ", "  fused ", "Pepper ", "  does ", "  after "):
        assert result.stdout.count(f"\n{label}") == 5
    assert '\n  cause    "My dog died last night"' in result.stdout


def test_listen_gives_a_line_for_each_file_good_or_bad(tmp_path, wav):
    (tmp_path / "my café.wav").write_bytes(wav("Good morning."))
    (tmp_path / "notes.wav").write_text("Dear diary")
    files = "notes.wav", "gone.wav", "my café.wav"
    result = empathos("listen", *files, "--plot", "affect.svg", cwd=tmp_path)
    notes, gone, good = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert ("not audio" in notes["error"], "No such file" in gone["error"]) == (True, True)
    assert "good morning" in good["heard"].lower()
    assert good["voice"] == good["passages"][0]["voice"]
    assert "my café.wav" in (tmp_path / "affect.svg").read_text("utf-8")


def test_chat_goes_on_after_an_empty_line(tmp_path):
    result = empathos("chat", cwd=tmp_path, typed="\n[/bold] My cat ran away.\n")
    assert result.returncode == 0, result.stderr
    assert "The text is empty." in result.stdout
    assert result.stdout.count("\nPepper ") == 1
    assert "\n  cause " in result.stdout


def test_explain_draws_the_last_turn_and_keeps_no_conversation(tmp_path):
    result = empathos("explain", "My dog died.", "I feel <b>awful</b>.", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count('"My dog died" (turn 1') == 2
    assert {"dog", "died"} <= {
        *ElementTree.parse(tmp_path / "explanation.svg").getroot().itertext()
    }
    assert [path.name for path in tmp_path.iterdir()] == ["explanation.svg"]
    assert empathos("explain", " ", cwd=tmp_path).stderr == "The text is empty.\n"


def test_a_busy_port_gives_one_line(tmp_path, silent_port):
    result = empathos("serve", cwd=tmp_path, EMPATHOS_PORT=str(silent_port))
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "--port" in result.stderr


def test_a_missing_model_names_the_fix(tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    result = empathos("serve", "--port", 0, cwd=tmp_path, **offline)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "huggingface.co" in result.stderr.splitlines()[-1]


def test_the_help_spells_out_every_setting_on_a_narrow_terminal(tmp_path):
    shown = empathos("serve", "--help", cwd=tmp_path, COLUMNS="80").stdout.split()
    flags = {f"--{name.replace('_', '-')}" for name in Settings.model_fields}
    assert flags - {*shown} == {"--data", "--writer-key"}


def test_a_bad_setting_is_named(tmp_path):
    result = empathos("serve", cwd=tmp_path, EMPATHOS_SILENCE_MS="soon")
    assert result.stderr.startswith("Bad value for --silence-ms")


def test_a_conversion_survives_ctrl_c_and_is_done_once(tmp_path):
    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        converted(tmp_path, "model", "1", interrupted)
    converted(tmp_path, "model", "1", lambda path: path.write_text("whole"))
    assert converted(tmp_path, "model", "1", interrupted).read_text() == "whole"
