"""The bridge's process and the simulator's, over real libqi, with the real server."""

import gc
import json
import os
import shlex
import shutil
import ssl
import subprocess
import sys
import time
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
from serving import bearer, fake_app, serving
from typer.testing import CliRunner

from audio_affect.listener import Hearing
from empathos.cli.main import app
from empathos.cli.packaging import build_package
from empathos.demo.rehearsal import play_together
from model_kit.errors import SetupError
from robot_bridge.doctor.checks import Checks, Failure
from robot_bridge.options import parse_options
from robot_bridge.profile import read_profile
from robot_bridge.simulator.pepper import SimulatedPepper, qi_is_installed, synthesised
from robot_bridge.simulator.player import Player, Result, groups_of
from robot_bridge.simulator.processes import Child
from robot_bridge.simulator.reports import draw_timeline
from robot_bridge.simulator.rig import LISTENING, Rig, Venue
from robot_bridge.simulator.scenario import SCENARIOS, Scenario, load_scenario
from robot_bridge.simulator.traits import Traits

pytest_plugins = ["empathos.pytest_plugin"]
pytestmark = pytest.mark.skipif(not qi_is_installed(), reason="qi has no wheel for this platform")

ROOT = Path(__file__).parents[2]
PYTHON_2 = ROOT / ".py27"
needs_python_2 = pytest.mark.skipif(
    not (PYTHON_2 / "python").exists(), reason="needs the Python 2.7 of .ci/run"
)
# `make scenarios` plays them all. The longest come first.
ON_PYTHON_3 = [
    "robot_wifi_drops",
    "next_visitor",
    "comfort",
    "voice_interrupts",
    "no_connect_back",
    "naoqi_2_9",
    "audio_stalls",
    "audio_refused",
    "connection_hangs",
]
# These need nothing of the models, so a server with stand-ins will do.
OF_THE_ROBOT = ["pushed", "slow_boot", "life_wipes_the_face", "seated_nao", "gesture_cut_short"]
ON_PYTHON_2 = ["crash", "markup_and_accents", "server_outage", "invalid_signature"]
CARELESS_BRIDGE = (
    "import sys, robot_bridge.naoqi.markup as markup, robot_bridge.__main__ as bridge;"
    "markup.neutralise = str; bridge.main(sys.argv[1:])"
)


def play_named(names, venue):
    scenarios = [(name, load_scenario(SCENARIOS / f"{name}.yaml")) for name in names]
    return {result.name: result for result in play_together(scenarios, venue, jobs=4)}


@pytest.fixture(scope="module")
def results(empathos_venue):
    return play_named(ON_PYTHON_3, empathos_venue)


@pytest.mark.parametrize("name", ON_PYTHON_3)
def test_the_scenario_passes(results, name):
    assert results[name].misses == [], "\n".join(results[name].log)


def server_that_hears_no_words(store):
    """As a real recogniser hears none in the fans. It is spoken to by typing."""
    app = fake_app(store)
    app.state.service.engine.listener.hearing = Hearing("", None)
    return serving(app)


def test_the_bridge_keeps_the_robots_own_rules(store):
    with server_that_hears_no_words(store) as server:
        played = play_named(OF_THE_ROBOT, Venue(server))
        assert {name: one.misses for name, one in played.items() if one.misses} == {}
        for name in ("life_wipes_the_face", "seated_nao"):
            session = next(line for line in played[name].log if line.startswith(LISTENING))
            path = f"/v1/sessions/{session.removeprefix(LISTENING)}/turns"
            (turn,) = server.get(path).json()["turns"]
            seen = [entry["name"] for entry in played[name].journal if entry["kind"] == "gesture"]
            assert [g if "/" in g else "keyframed" for g in turn["played"]] == [
                g.split()[0] for g in seen
            ]
            assert bool(seen) == (name != "seated_nao")


def test_a_sad_reply_is_slower_than_a_glad_one_and_the_timeline_shows_both(results, tmp_path):
    result = results["comfort"]
    rates = [entry["tags"]["rspd"] for entry in result.journal if entry["kind"] == "say"]
    assert rates[0] < 100 < rates[-1]
    draw_timeline(result, tmp_path / "timeline.svg")
    assert "My dog died" in (tmp_path / "timeline.svg").read_text()


def test_a_sad_voice_with_harmless_words_gets_one_check_in(simulate, corpora, monkeypatch):
    monkeypatch.setenv("EMPATHOS_DATA", str(corpora))
    turns = simulate(SCENARIOS.parent / "check_in.yaml").turns
    assert ["a little low" in turn["reply"] for turn in turns] == [False, True, False]


def test_the_fixture_fails_a_test_on_a_wrong_expectation(simulate, tmp_path):
    (tmp_path / "wrong.yaml").write_text("steps: [{type: Bye., expect: {heard: hello}}]")
    with pytest.raises(pytest.fail.Exception, match=r"expected to hear 'hello', got 'Bye\.'"):
        simulate(tmp_path / "wrong.yaml")


def test_a_wrong_expectation_and_a_bridge_that_does_not_neutralise_both_fail(
    empathos_venue, tmp_path, monkeypatch
):
    monkeypatch.setattr("empathos.demo.rehearsal.own_venue", lambda _: nullcontext(empathos_venue))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(tmp_path)
    shutil.copy(SCENARIOS / "profiles/awkward_greeting.yaml", tmp_path)
    (tmp_path / "markup.yaml").write_text("{profile: awkward_greeting.yaml, steps: [arrives: 1]}")
    (tmp_path / "wrong.yaml").write_text("steps: [{type: Bye., expect: {heard: <hello>}}]")
    careless = shlex.join([sys.executable, "-c", CARELESS_BRIDGE])
    flags = [
        *shlex.split("--jobs 2 --junit out/j.xml --timelines out"),
        "--bridge-command",
        careless,
    ]
    result = CliRunner().invoke(app, ["simulate", "markup.yaml", "wrong.yaml", *flags])
    assert result.exit_code == 1
    assert "0 of 2 scenarios passed" in result.stdout, result.output
    cases = ElementTree.parse(tmp_path / "out/j.xml").iter("testcase")
    failures = {case.get("name"): case.find("failure").text for case in cases}
    assert "violation: markup in speech: ^call" in failures["markup.yaml"]
    assert failures["wrong.yaml"] == "step 1 (type: Bye.): expected to hear '<hello>', got 'Bye.'"
    assert (tmp_path / "out/wrong.png").read_bytes().startswith(b"\x89PNG")


def installed(package):
    """The command and the environment with which a robot's head would start it."""
    folder = package.with_name("app")
    with zipfile.ZipFile(package) as files:
        files.extractall(folder)
    service = ElementTree.parse(folder / "manifest.xml").find("services/service")
    python, script = service.get("execStart").split()
    assert (service.get("autorun"), python) == ("true", "/usr/bin/python2")
    libqi = package.with_name("libqi")  # and nothing else that is installed beside it
    libqi.mkdir()
    (libqi / "qi").symlink_to(PYTHON_2 / "site/qi")
    environment = {"PYTHONPATH": str(libqi), "LD_LIBRARY_PATH": str(PYTHON_2 / "ssl/lib")}
    return [str(PYTHON_2 / "python"), "-sS", str(folder / script)], environment


@needs_python_2
def test_the_bridges_logic_passes_its_tests_on_python_2(tmp_path):
    paths = [ROOT, ROOT / "tests/support", PYTHON_2 / "testing"]
    environment = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": "1"}
    environment["PROFILE_default"] = json.dumps(read_profile("default"))
    tests = [ROOT / f"tests/unit/test_{name}.py" for name in ("bridge", "visitors")]
    flags = ["-q", "--noconftest", "-p", "no:cacheprovider", "--hypothesis-seed=0"]
    flags += ["-p", "no:empathos.pytest_plugin"]  # which an editable install shows to any Python
    command = [PYTHON_2 / "python", "-m", "pytest", *flags, *tests]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def self_signed(path):
    """With the private key in the same file, as some people keep it."""
    make = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=empathos"
    files = ["-out", path, "-keyout", key := path.with_suffix(".key")]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    path.write_text(key.read_text() + path.read_text())
    return path


@needs_python_2
def test_the_package_talks_over_tls_to_the_pinned_certificate_alone(store, pepper, tmp_path):
    ours, other = self_signed(tmp_path / "ours.pem"), self_signed(tmp_path / "other.pem")
    key = store.keys.create("nao", "robot")
    app = fake_app(store, tls_cert=ours, tls_key=ours, keyless_loopback=False)
    trusting = ssl.create_default_context(cafile=ours)
    trusting.check_hostname = False
    with serving(app, verify=trusting, headers=bearer(key)) as server:
        url = str(server.base_url)
        with pytest.raises(SetupError, match="add --certificate"):
            build_package(url, "default", [], tmp_path / "a.pkg")
        build_package(
            url, "default", ["--key", key, "--certificate", str(ours)], tmp_path / "a.pkg"
        )
        (python, *command), environment = installed(tmp_path / "a.pkg")
        assert "PRIVATE" not in (tmp_path / "app/server.pem").read_text()
        assert str(ours) not in (tmp_path / "app/flags.json").read_text()
        command += ["--robot", pepper.url]
        with closing(Child("bridge", command, environment, python)) as bridge:
            session = bridge.wait_for_line(LISTENING, 60)
            bridge.send("Hello")
            pepper.wait_for("said", 0)
        assert server.get(f"/v1/sessions/{session}").json()["turns"][0]["heard"] == "Hello"

        (tmp_path / "app/server.pem").write_text(other.read_text())
        with closing(Child("bridge", command, environment, python)) as bridge:
            assert "certificate is not" in bridge.wait_for_line("No link to the server", 60)
        for pinned, outcome in ((ours, "knows the key"), (other, "was sent nothing")):
            options = parse_options(["--server", url, "--key", key, "--certificate", str(pinned)])
            try:
                found = Checks(None, options, None, None).server()
            except Failure as failure:
                found = str(failure)
            assert outcome in found


@pytest.mark.parametrize("host", ["lab.example", "192.0.2.1", "localhost.example", "127.0.0.1@lab"])
def test_a_plain_link_to_another_computer_must_be_asked_for(host, capsys):
    flags = ["--server", f"http://{host}:8000"]  # which are only read
    with pytest.raises(SystemExit):
        parse_options(flags)
    assert "add --allow-plain-http" in capsys.readouterr().err
    assert parse_options([*flags, "--allow-plain-http"]).server == flags[1]


def test_a_returning_participant_is_waited_for_and_the_next_visitor_gets_nothing_of_theirs(store):
    with server_that_hears_no_words(store) as server:
        server.post("/v1/studies", json={"name": "school", "conditions": [{"name": "fused"}]})
        consent = {"consent": {"take_part": True, "memory": True}}
        who = {
            "participant": server.post("/v1/studies/school/participants", json=consent).json()["id"]
        }
        earlier, today = (server.post("/v1/sessions", json=who).json()["id"] for _ in range(2))
        server.post(f"/v1/sessions/{earlier}/turns", json={"text": "My dog died."})
        steps = [
            {"arrives": 1, "expect": {"turns": 1, "says": ["that estimates", "Welcome back"]}},
            {"type": "I am back."},
            {"leaves": 1},
            {"arrives": 2, "during": "step", "expect": {"says": "are you the person"}},
            {"type": "Yes.", "expect": {"turns": 0, "says": "Please go on"}},
            {"type": "As I was saying."},
            {"leaves": 2},
            {"pause": 3, "expect": {"log": "Presence: nobody"}, "during": "step"},
            {"type": "I am someone else."},
        ]
        brief = str(SCENARIOS / "profiles/brief.yaml")
        details = {"steps": steps, "robot": {"echo": 0}, "profile": brief}
        scenario = Scenario.model_validate(details | {"flags": ["--session", today]})
        with closing(Rig(Venue(server), scenario)) as rig:
            rig.start_bridge()
            time.sleep(3)  # longer than the profile's absence
            assert rig.pepper.journal("say") == []
            player = Player(rig, result := Result("returning"), lambda _outcome: None)
            for group in groups_of(scenario.steps):
                player.play(group)
        theirs = server.get(f"/v1/sessions/{today}").json()["turns"]
    assert result.misses == [], rig.log
    assert [turn["heard"] for turn in theirs] == ["", "I am back.", "Yes.", "As I was saying."]


@needs_python_2
def test_the_package_holds_a_spoken_conversation_on_python_2(empathos_venue, tmp_path, store):
    build_package("http://127.0.0.1:8000", "children", ["--touch-only"], tmp_path / "a.pkg")
    command, environment = installed(tmp_path / "a.pkg")
    head = replace(empathos_venue, bridge_command=command, bridge_environment=environment)
    played = play_named(ON_PYTHON_2, head).values()
    assert not "\n".join(line for one in played if one.misses for line in one.misses + one.log)
    with server_that_wants_a_key(store) as server:
        assert typed_conversation(replace(head, server=server)) == ["Hello"]
    compiling = [PYTHON_2 / "python", "-m", "compileall", "-q", tmp_path / "app"]
    assert subprocess.run(compiling).returncode == 0


def server_that_wants_a_key(store):
    key = store.keys.create("nao", "robot")
    return serving(fake_app(store, keyless_loopback=False), headers=bearer(key))


def typed_conversation(venue):
    with closing(Rig(venue, Scenario.model_validate({"steps": [{"say": "Hello"}]}))) as rig:
        rig.start_bridge()
        rig.type("Hello")
        rig.pepper.wait_for("said", 0)
        return [turn["heard"] for turn in rig.turns()]


def empathos(*arguments):
    command = [sys.executable, "-m", "empathos", *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, capture_output=True, text=True, timeout=240, env=environment)


def examine(server, traits, visitor):
    """The doctor's exit status, and each check's verdict and text."""
    with closing(SimulatedPepper(traits=traits)) as pepper:

        def oblige(line):
            if visitor and "say a sentence" in line:
                pepper.hear(synthesised("Good morning, how are you today?"))
            elif visitor and "top of the robot's head" in line:
                pepper.touch_head(240)  # until told otherwise
            elif "hand away" in line:
                pepper.lift_hand()

        flags = ["--robot", pepper.url, "--server", server, "--seconds", "4"]
        with closing(
            Child("doctor", ["-m", "empathos", "doctor", *flags], on_line=oblige)
        ) as doctor:
            status = doctor.wait_for_exit(240)
        assert pepper.left_behind() + pepper.journal("violation") + pepper.journal("gesture") == []
    rows = [line.split(maxsplit=2) for line in doctor.lines if not line.startswith(" ")]
    return status, {check: (verdict, text) for verdict, check, text in rows}


def test_the_doctor_passes_a_sound_robot_and_names_each_fix(empathos_venue, closed_port):
    url = str(empathos_venue.server.base_url)
    with ThreadPoolExecutor() as pool:
        sound = pool.submit(examine, url, Traits(), True)
        loud = pool.submit(examine, url, Traits(echo=2, faults=["built_in_dialogue"]), True)
        firewalled = Traits(echo=0, faults=["no_connect_back"])
        deaf = pool.submit(examine, f"http://127.0.0.1:{closed_port}", firewalled, False)
    status, checks = sound.result()
    assert status == 0, checks
    assert [name for name, (verdict, _) in checks.items() if verdict != "pass"] == ["gestures"]
    assert "A voice or a touch interrupts" in checks["echo"][1]
    status, checks = loud.result()
    assert (status, checks["dialogue"][0]) == (1, "FAIL")
    assert "Only a touch interrupts" in checks["echo"][1]
    status, checks = deaf.result()
    failed = {name: text for name, (verdict, text) in checks.items() if verdict == "FAIL"}
    assert (status, set(failed)) == (1, {"server", "microphone", "touch"})
    assert "--listen" in failed["microphone"]


@pytest.fixture
def pepper():
    with closing(SimulatedPepper(traits=Traits(echo=0))) as robot:
        yield robot
        assert robot.journal("violation") == []


def test_a_lost_robot_leaves_nothing_in_memory(pepper):
    from robot_bridge.naoqi.body import Body

    options, loop = parse_options(["--robot", pepper.url]), Mock(backlog=0, post=lambda *_: None)
    body = Body(options, read_profile(options.profile), loop, Mock())
    body.abandon()
    body = weakref.ref(body)
    for _ in range(200):  # a call from the robot may still be under way
        gc.collect()
        if not body():
            break
        time.sleep(0.05)
    assert body() is None


def failure_of(robot, server, *flags):
    result = empathos("bridge", "--robot", robot, "--server", str(server), *flags)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def test_a_simulator_that_sends_audio_as_text_is_heard_and_takes_one_bridge(empathos_venue, pepper):
    url, server = pepper.journal("ready")[0]["unrelayed_url"], empathos_venue.server
    flags = ["--robot", url, "--server", str(server.base_url), "--typed-audio", "--no-gestures"]
    with closing(Child("bridge", ["-m", "empathos", "bridge", *flags])) as bridge:
        session = bridge.wait_for_line(LISTENING, 60)
        pepper.hear(synthesised("Good morning."))
        assert "Another bridge" in failure_of(url, server.base_url)
        pepper.wait_for("said", 0)
    (turn,) = server.get(f"/v1/sessions/{session}").json()["turns"]
    assert "good morning" in turn["heard"].lower()
    assert bridge.process.returncode == 0
    assert pepper.left_behind() + pepper.journal("gesture") == []


def test_an_unreachable_robot_gives_one_line(closed_port):
    robot = f"tcp://127.0.0.1:{closed_port}"
    line = failure_of(robot, f"http://127.0.0.1:{closed_port}")
    assert f"Cannot reach the robot at {robot}" in line


def test_a_missing_server_or_session_gives_one_line(empathos_venue, pepper, closed_port):
    assert "empathos serve" in failure_of(pepper.url, f"http://127.0.0.1:{closed_port}")
    server = empathos_venue.server.base_url
    assert "no session gone" in failure_of(pepper.url, server, "--session", "gone")
    assert pepper.left_behind() == []


def test_a_session_that_has_ended_is_not_silently_replaced_by_one_outside_the_study(store, pepper):
    with serving(fake_app(store)) as server:
        ended = store.end(store.create("Pepper", None).id).id
        assert f"{ended} has ended" in failure_of(pepper.url, server.base_url, "--session", ended)


def test_the_bridge_and_the_doctor_use_a_key_or_ask_for_one(store, pepper):
    with server_that_wants_a_key(store) as server:
        assert typed_conversation(Venue(server)) == ["Hello"]
        assert "empathos keys create" in failure_of(pepper.url, server.base_url)
        options = parse_options(["--server", str(server.base_url)])
        with pytest.raises(Failure, match="empathos keys create"):
            Checks(None, options, None, None).server()
        options.key = store.keys.create("pepper", "robot")
        assert "knows the key as pepper" in Checks(None, options, None, None).server()
