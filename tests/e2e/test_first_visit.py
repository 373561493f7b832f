"""docs/walkthrough.md on the simulated Pepper. Only understanding has its real model."""

import csv
import re
import shlex
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from serving import fake_app, serving
from typer.testing import CliRunner

from audio_affect.listener import Hearing
from dialogue_server.persona.understanding import load_understanding
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store
from empathos.cli.main import app
from robot_bridge.simulator.pepper import qi_is_installed
from robot_bridge.simulator.rig import PATIENCE_SECONDS, Rig, Venue
from robot_bridge.simulator.scenario import Scenario

pytestmark = pytest.mark.skipif(not qi_is_installed(), reason="qi has no wheel for this platform")

MANUAL = (Path(__file__).parents[2] / "docs/walkthrough.md").read_text("utf-8")
PERSONA, ENROL, BRIDGE, FIRST, SECOND, EXPORT = re.findall(r"(?s)```\w*\n(.*?)```", MANUAL)


def wait_until(condition):
    """Seldom, since each look is a request."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def run(line, variables):
    """As a shell would. A bridge's flags are returned, and any other command's output."""
    line = line.replace("$WHO", variables.get("WHO", ""))
    line = re.sub(r"\$\((.*)\)", lambda inner: run(inner[1], variables), line)
    if assigned := re.fullmatch(r"(\w+)=(.*)", line):
        variables[assigned[1]] = assigned[2]
    elif line.startswith("empathos bridge"):
        return shlex.split(line)[2:]
    else:
        result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout.strip()


def scenario_with(flags):
    robot = {"echo": 0, "speech_speed": 40}
    return Scenario.model_validate({"steps": [{"arrives": 1}], "robot": robot, "flags": flags})


def says(rig, since, words):
    """Whether the robot has said that, and all of its last reply."""
    said, turns = " ".join(e["words"] for e in rig.pepper.journal("say")[since:]), rig.turns()
    whole = not turns or (said.endswith(turns[-1]["reply"]) and not turns[-1]["interrupted"])
    return whole and re.fullmatch(".*".join(re.escape(p.strip()) for p in words.split("…")), said)


def converse(rig, transcript):
    since = 0
    for speaker, words in (line.split(maxsplit=1) for line in transcript.splitlines()):
        if speaker == "You":
            since = len(rig.pepper.journal("say"))
            rig.type(words)
            wait_until(lambda words=words: [t["heard"] for t in rig.turns()][-1:] == [words])
            continue
        try:
            wait_until(partial(says, rig, since, words))
        except AssertionError:
            pytest.fail(f"Expected {words}\nGot {rig.pepper.journal('say')[since:]}\n{rig.log}")


def test_a_resident_is_greeted_checked_on_and_remembered_after_a_restart(tmp_path, monkeypatch):
    understanding, variables, requests = load_understanding(Settings()), {}, []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMPATHOS_HOME", str(home := tmp_path / "home"))
    Path("rosie.yaml").write_text(PERSONA)
    for line in ENROL.splitlines():
        run(line, variables)
    for transcript in (FIRST, SECOND):
        with closing(Store(home)) as store:
            engine = (server_app := fake_app(store)).state.service.engine
            engine.understanding, engine.listener.hearing = understanding, Hearing("", None)
            scenario = scenario_with(run(BRIDGE.strip(), variables))
            with serving(server_app) as server, closing(Rig(Venue(server), scenario)) as rig:
                rig.start_bridge()
                rig.pepper.see(1, True)
                converse(rig, transcript)
                assert rig.pepper.journal("say")[-1]["tags"]["rspd"] <= 80
                if transcript is FIRST:
                    wait_until(lambda rig=rig: len(rig.sessions) == 2)
                    assert store.load(rig.sessions[0]).ended_at
                    rig.pepper.see(2, True)
                    wait_until(lambda r=rig: "I'm a robot" in r.pepper.journal("say")[-1]["words"])
            requests += engine.writer.requests
    lunch = next(request for request in requests if request.said == "When is lunch?")
    assert (lunch.script.robot_name, lunch.script.persona.facts[0][:11]) == ("Rosie", "Lunch is at")

    listing = [run(line, variables) for line in EXPORT.splitlines()][-1]
    assert ("Peggy" in listing, "Biscuit" in listing) == (True, True)
    with open("elm-export/scores.csv", encoding="utf-8-sig") as file:
        rows = [
            (r["visit"], r["item"], r["value"] and float(r["value"])) for r in csv.DictReader(file)
        ]
    first = [("mood", 7), ("enjoyment", 2), ("lonely", 1), ("sleep", 0), ("wish", "")]
    assert rows == [*(("1", *row) for row in first), ("2", "mood", 3)]


def test_a_bridge_brings_its_persona_follows_a_conditions_profile_and_speaks_up(store, tmp_path):
    (persona := tmp_path / "rosie.yaml").write_text(PERSONA)
    (server_app := fake_app(store)).state.service.engine.listener.hearing = Hearing("", None)
    scenario = scenario_with(["--persona", str(persona), "--activity", "breathing"])
    with serving(server_app) as server, closing(Rig(Venue(server), scenario)) as rig:
        server.post("/v1/studies", json={"name": "ward", "conditions": ["young:profile=children"]})
        consent = {"consent": {"take_part": True}}
        who = server.post("/v1/studies/ward/participants", json=consent).json()["id"]
        rig.start_bridge()
        path = f"/v1/sessions/{rig.sessions[0]}"
        assert server.get(path).json()["profile"] == "default"
        server.put(f"{path}/participant", json={"participant": who}).raise_for_status()
        wait_until(lambda: any("same conversation" in line for line in rig.log))
        assert server.get(path).json()["profile"] == "children"
        rig.pepper.see(1, True)
        converse(
            rig, "Rosie Hello, I'm Rosie. I'm a robot, not a person. …\nYou Hi.\nRosie … calm …"
        )
        usual = rig.pepper.state()["output_volume"]
        converse(rig, "You louder\nRosie All right, I'll speak louder. …")
        assert rig.pepper.state()["output_volume"] == 1.25 * usual
        assert rig.stop_bridge() == []
