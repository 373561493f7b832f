"""Two real servers behind HAProxy with the shipped configuration, on PostgreSQL."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from dialogue_server.api import READY
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store
from empathos.cli.offline import served_files
from model_kit.hub import model_file
from robot_bridge.simulator.pepper import qi_is_installed
from robot_bridge.simulator.player import Player, Result, sound_of
from robot_bridge.simulator.processes import Child
from robot_bridge.simulator.rig import Rig, Venue
from robot_bridge.simulator.scenario import SCENARIOS, Scenario

HAPROXY = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIGURATION = Path(__file__).parents[2] / "deploy/haproxy.cfg"
PATIENCE = 60

pytestmark = pytest.mark.skipif(not (HAPROXY and qi_is_installed()), reason="needs HAProxy and qi")


@contextmanager
def proxy(one, two, log):
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
        port, number = listener.getsockname()[1], listener.fileno()
        addresses = {"SERVER_ONE": one, "SERVER_TWO": two, "PROXY_ADDRESS": f"fd@{number}"}
        command = [HAPROXY, "-f", CONFIGURATION]
        with subprocess.Popen(command, env=addresses, pass_fds=[number], stdout=output) as process:
            try:
                yield f"127.0.0.1:{port}"
            finally:
                process.kill()


class Fleet:
    def __init__(self, stack, home, database):
        settings = {"EMPATHOS_HOME": str(home), "EMPATHOS_DATABASE": database}
        settings["EMPATHOS_MODELS"] = str(home / "models")  # so that its list is seen to suffice
        for model, name in served_files(Settings()):
            (link := home / "models" / model / name).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(model_file(model, name))
        serve = ["-m", "empathos", "serve", "--port=0", "--device=cpu", "--no-log-requests"]
        self.servers = {
            name: stack.enter_context(closing(Child("server", serve, settings)))
            for name in ("one", "two")
        }
        self.store = stack.enter_context(closing(Store(home, database)))
        self.keys = {role: self.store.keys.create(role, role) for role in ("robot", "operator")}
        self.urls = {name: s.wait_for_line(READY, None) for name, s in self.servers.items()}
        self._log = home / "proxy.log"
        addresses = (url.removeprefix("http://") for url in self.urls.values())
        self.address = stack.enter_context(proxy(*addresses, self._log))
        for server in self.servers.values():
            stack.callback(server.process.kill)  # even a frozen one
        self.robot, self.operator = (stack.enter_context(self._client(role)) for role in self.keys)

    def _client(self, role):
        url = f"http://{self.address}"
        return httpx.Client(base_url=url, headers=self._as(role), timeout=PATIENCE, trust_env=False)

    def _as(self, role):
        return {"Authorization": f"Bearer {self.keys[role]}"}

    def socket(self, path, role="robot"):
        return connect(f"ws://{self.address}{path}", additional_headers=self._as(role), proxy=None)

    def begin(self):
        return "/v1/sessions/" + self.robot.post("/v1/sessions").json()["id"]

    def streaming(self):
        """The servers that have a stream open."""
        gauge = 'empathos_open_requests{route="WS /v1/sessions/{session_id}/stream"} 1'
        metrics = {n: httpx.get(f"{u}/metrics", trust_env=False) for n, u in self.urls.items()}
        return [name for name, answer in metrics.items() if gauge in answer.text]

    def send_signal(self, name, number, state):
        self.servers[name].process.send_signal(number)
        until(lambda: f"servers/{name} is {state}" in self._log.read_text())


@pytest.fixture
def fleet(tmp_path, postgresql):
    with ExitStack() as stack:
        yield Fleet(stack, tmp_path, postgresql)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def outcome(stream):
    while (event := json.loads(stream.recv(PATIENCE)))["type"] not in ("turn", "error"):
        if event["type"] == "say":
            report = {"type": "speaking", "clause": event["clause"], "state": "finished"}
            stream.send(json.dumps(report))
    return event


def say(stream, text):
    stream.send(json.dumps({"type": "text", "text": text}))
    return outcome(stream)["turn"]


class Poster:
    """A robot on HTTP that sends each turn until it is answered."""

    def __init__(self, fleet):
        self._client, self.path = fleet.robot, fleet.begin()
        self.acknowledged, self.retries, self.stop = [], 0, threading.Event()

    def post(self):
        body = {"text": f"I found {len(self.acknowledged) + 1} shells."}
        headers = {"Idempotency-Key": uuid.uuid4().hex}

        def answered():
            with suppress(httpx.TransportError):
                answer = self._client.post(f"{self.path}/turns", json=body, headers=headers)
                if answer.status_code not in (502, 503):
                    self.acknowledged.append(answer.raise_for_status().json())
                    return True
                assert answer.json()["detail"]
            self.retries += 1

        until(answered)

    def keep_posting(self):
        while not self.stop.is_set():
            self.post()


def test_robots_go_on_and_lose_no_turn_when_one_server_freezes_and_the_other_is_killed(fleet):
    assert httpx.post(f"http://{fleet.address}/v1/sessions", trust_env=False).status_code == 401
    steps = [
        {"type": "I passed my driving test.", "expect": {"index": 1}},
        {"say": "Now I can drive to the sea.", "expect": {"heard": "drive to the", "index": 2}},
    ]
    patient = str(SCENARIOS / "profiles/patient.yaml")
    scenario, result = (
        Scenario.model_validate({"steps": steps, "profile": patient}),
        Result("fleet"),
    )
    venue = Venue(fleet.operator, bridge_environment={"EMPATHOS_KEY": fleet.keys["robot"]})
    with ExitStack() as stack:
        path = fleet.begin()
        old = stack.enter_context(fleet.socket(f"{path}/stream"))
        streamed = [say(old, "My cat is ill.")]
        (frozen,) = fleet.streaming()
        (survivor,) = fleet.servers.keys() - {frozen}

        # While one is frozen, all three robots come to the other.
        fleet.send_signal(frozen, signal.SIGSTOP, "DOWN")
        old.send(json.dumps({"type": "text", "text": "Are you there?"}))
        new = stack.enter_context(fleet.socket(f"{path}/stream?resume=true"))
        streamed.append(say(new, "The vet is coming."))
        poster = Poster(fleet)
        poster.post()
        rig = stack.enter_context(closing(Rig(venue, scenario)))
        rig.start_bridge()
        player = Player(rig, result, lambda _outcome: None)

        # It wakes with a stream and a cache that are out of date. Nothing moves back to it.
        fleet.send_signal(frozen, signal.SIGCONT, "UP")
        assert "another server" in outcome(old)["detail"]
        old.close()
        fleet.operator.post(f"{path}/wizard", json={"action": "say", "text": "Poor cat."})
        streamed.append(outcome(new)["turn"])
        talks = {path, poster.path, f"/v1/sessions/{rig.sessions[0]}"}
        with connect(f"ws{fleet.urls[frozen][4:]}/v1/watch", proxy=None) as console:

            def live():
                roster = json.loads(console.recv(PATIENCE)).get("conversations", [])
                return {f"/v1/sessions/{c['id']}" for c in roster if c["link"] != "disconnected"}

            until(lambda: live() == talks)
        player.play([(1, scenario.steps[0], sound_of(scenario.steps[0]))])

        posting = stack.enter_context(ThreadPoolExecutor(1)).submit(poster.keep_posting)
        stack.callback(poster.stop.set)
        until(lambda: len(poster.acknowledged) > 1)
        time.sleep(0.1)  # into the next turn
        fleet.servers[survivor].process.kill()
        count = len(poster.acknowledged)
        until(lambda: len(poster.acknowledged) > count + 1)
        poster.stop.set()
        posting.result()
        with fleet.socket(f"{path}/stream?resume=true") as again:
            streamed.append(say(again, "She is better now."))
        until(lambda: "in the same conversation" in " ".join(rig.log))
        player.play([(2, scenario.steps[1], sound_of(scenario.steps[1]))])

    assert (result.misses, len(rig.sessions)) == ([], 1)
    assert fleet.robot.get(f"/v1/sessions/{rig.sessions[0]}").json()["turns"] == result.turns
    assert fleet.robot.get(path).json()["turns"] == streamed
    assert fleet.robot.get(poster.path).json()["turns"] == poster.acknowledged


class Teller(BaseHTTPRequestHandler):
    """A server that only says which it is."""

    def do_POST(self):
        self.send_response(204)
        self.send_header("Port", self.server.server_port)
        self.send_header("Peer", self.headers["X-Forwarded-For"])
        if self.path == "/v1/realtime":
            self.send_header("Empathos-Session", uuid.uuid4().hex)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_details):
        pass


def test_the_proxy_spreads_conversations_and_knows_each_by_any_of_its_names(tmp_path):
    def ports(*paths, **headers):
        return {client.post(path, headers=headers).headers["Port"] for path in paths * 4}

    with ExitStack() as stack:
        addresses = []
        for _ in range(2):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Teller))
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            addresses.append(f"127.0.0.1:{server.server_port}")
        address = stack.enter_context(proxy(*addresses, tmp_path / "log"))
        client = stack.enter_context(httpx.Client(base_url=f"http://{address}", trust_env=False))

        assert len(ports(*(f"/v1/sessions/{number}/turns" for number in range(8)))) == 2
        assert len(ports("/v1/chat/completions", Authorization="Bearer one")) == 1
        names = (
            "/v1/chat/completions?session=a",
            "/v1/realtime?session=a",
            "/v1/sessions/a/wizard",
        )
        assert len(ports(*names, Authorization="Bearer two")) == 1
        opened = client.get("/v1/realtime", headers={"X-Forwarded-For": "forged"}).headers
        assert ports(f"/v1/sessions/{opened['Empathos-Session']}/wizard") == {opened["Port"]}
        assert opened["Peer"] == "127.0.0.1"


def test_a_proxy_with_no_server_refuses_as_a_server_would(tmp_path, closed_port):
    with proxy(*[f"127.0.0.1:{closed_port}"] * 2, tmp_path / "log") as address:
        answer = httpx.post(f"http://{address}/v1/sessions", timeout=PATIENCE, trust_env=False)
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "2")
    assert "No server" in answer.json()["detail"]
