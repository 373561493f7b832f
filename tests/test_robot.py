"""The bridge's process and the simulator's, over real libqi, with the real server."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from robot_bridge.simulator.pepper import SimulatedPepper, qi_is_installed
from robot_bridge.simulator.processes import Child
from robot_bridge.simulator.stages import start_bridge

pytestmark = pytest.mark.skipif(not qi_is_installed(), reason="qi has no wheel for this platform")

ROOT = Path(__file__).parents[1]
PYTHON_2 = ROOT / ".py27"


@pytest.fixture
def pepper():
    with closing(SimulatedPepper()) as robot:
        yield robot
        assert robot.journal("violation") == []


def flags(server, session):
    return str(server.base_url), "--session", session.rpartition("/")[2]


def test_a_touch_cuts_the_reply_and_stopping_tidies_up(server, session, pepper, speech):
    with closing(start_bridge(pepper.url, *flags(server, session))) as bridge:
        pepper.hear(speech("I want to kill myself."))  # its reply is long and known
        assert pepper.wait_for("say", 0)["tags"]["rspd"] < 100
        pepper.wait_for("animation", 0)
        pepper.touch_head()
        assert pepper.wait_for("said", 0)["cut"]
        assert pepper.wait_for("animation_ended", 0)["cut"]
        bridge.wait_for(lambda: bridge.lines[2:] or None, "log the shortened turn", 30)
    (turn,) = server.get(session).json()["turns"]
    assert turn["interrupted"]
    assert [turn["reply"]] == [entry["words"] for entry in pepper.journal("say")]
    assert bridge.process.returncode == 0
    assert pepper.wait_for("unsubscribed", 1)
    assert pepper.journal("leds")[-1]["colour"] is None


def test_the_robots_own_recogniser_is_heard_when_audio_is_not(server, session, pepper, speech):
    with closing(start_bridge(pepper.url, *flags(server, session), "--no-gestures")):
        pepper.hear(0 * speech("No."), words="thank you")
        pepper.wait_for("said", 0)
    assert server.get(session).json()["turns"][0]["heard"] == "thank you"
    assert pepper.journal("animation") == []


def test_a_simulator_that_sends_audio_as_text_can_be_heard(server, session, pepper, speech):
    url = pepper.journal("ready")[0]["unrelayed_url"]
    with closing(start_bridge(url, *flags(server, session), "--typed-audio")):
        pepper.hear(speech("Good morning."))
        pepper.wait_for("said", 0)
    assert "good morning" in server.get(session).json()["turns"][0]["heard"].lower()


@pytest.mark.skipif(not (PYTHON_2 / "python").exists(), reason="needs the Python 2.7 of .ci/run")
def test_the_bridge_runs_on_python_2(server, session, pepper, speech):
    environment = {
        "PYTHONPATH": f"{ROOT}:{PYTHON_2 / 'site'}",
        "LD_LIBRARY_PATH": str(PYTHON_2 / "ssl/lib"),
    }
    arguments = ["-Bm", "robot_bridge", "--robot", pepper.url, "--server", *flags(server, session)]
    with closing(Child("bridge", arguments, environment, str(PYTHON_2 / "python"))) as bridge:
        bridge.wait_for_line("Bridge is listening", 60)
        pepper.hear(speech("Good morning."))
        pepper.wait_for("said", 0)
    (turn,) = server.get(session).json()["turns"]
    assert "good morning" in turn["heard"].lower()
    assert turn["reply"].startswith(pepper.journal("say")[0]["words"])
    assert pepper.journal("animation")
    assert bridge.process.returncode == 0


def failure_of(robot, server):
    command = [sys.executable, "-m", "empathos", "bridge", "--robot", robot, "--server", server]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("port", ["closed_port", "silent_port"])
def test_an_unreachable_robot_gives_one_line(request, port, closed_port):
    robot = f"tcp://127.0.0.1:{request.getfixturevalue(port)}"
    assert f"Cannot reach the robot at {robot}" in failure_of(
        robot, f"http://127.0.0.1:{closed_port}"
    )


def test_an_unreachable_server_gives_one_line(pepper, closed_port):
    assert "empathos serve" in failure_of(pepper.url, f"http://127.0.0.1:{closed_port}")
