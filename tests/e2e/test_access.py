"""Keys, roles, and pages of other sites. Another computer is played in process."""

import re
import shutil
import ssl
import subprocess
from contextlib import closing
from socket import create_connection

import pytest
from fakes import local_client
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from serving import bearer, fake_app, serving
from starlette.routing import Mount
from starlette.testclient import WebSocketDenialResponse
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from dialogue_server.api.middleware import sockets
from dialogue_server.api.middleware.rules import RULES, Rule
from dialogue_server.api.server import server_for
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.store.backup import back_up, restore
from dialogue_server.store.store import Store
from empathos.cli.main import app as commands
from model_kit.errors import SetupError
from robot_bridge.doctor.checks import Checks, Failure
from robot_bridge.options import parse_options
from robot_bridge.server import link

ELSEWHERE = ("192.0.2.1", 1)  # only ever written into a request's scope
# Stated apart from the rules, so that no route is opened up by one careless line.
FOR_ANYONE = {"GET /", "GET /console/{path:path}", "GET /openapi.json", "GET /health", "GET /ready"}
FOR_ANYONE |= {"DELETE /v1/sign-in"}
FOR_ROBOTS = {"POST /v1/sessions", "POST /v1/affect", "POST /v1/speech", "POST /v1/sign-in"}
FOR_ROBOTS |= {"GET /v1/caller", "GET /v1/facts", "GET /v1/models", "GET /v1/models/{model}"}
FOR_ROBOTS |= {"POST /v1/chat/completions", "WS /v1/realtime", "GET /v1/activities"}
FOR_ROBOTS |= {"POST /v1/responses", "POST /v1/audio/speech", "POST /v1/audio/transcriptions"}
FOR_OWNERS = {
    f"{method} /v1/sessions/{{session_id}}{rest}"
    for method, rest in [
        *[("GET", ""), ("DELETE", ""), ("POST", "/turns"), ("POST", "/greeting")],
        *[("GET", "/turns/{index}/graph"), ("WS", "/stream")],
        *[("PUT", "/turns/{index}/played"), ("POST", "/presence"), ("POST", "/handover")],
        *[("PATCH", ""), ("POST", "/end"), ("POST", "/activity"), ("POST", "/tool-results")],
        ("PUT", "/turns/{index}/reply"),
    ]
}


def every_route(app):
    for route in iter_route_contexts(app.routes):
        if isinstance(route.original_route, Mount):
            yield f"GET {route.path}/{{path:path}}"
        else:
            yield from (f"{m} {route.path}" for m in (route.methods or {"WS"}) - {"HEAD"})


def ask(client, route, headers, session_id="none", **request):
    """The status, and the `detail` of a refusal."""
    method, path = route.replace("{session_id}", session_id).replace("{path:path}", "").split()
    path = re.sub(r"\{\w+\}", "1", path)
    try:
        if method == "WS":
            with client.websocket_connect(path, headers=dict(headers)):
                return 101, ""
        answer = client.request(method, path, headers=headers, follow_redirects=False, **request)
    except WebSocketDenialResponse as denial:
        answer = denial
    return answer.status_code, answer.json()["detail"] if answer.status_code >= 400 else ""


@pytest.fixture
def app(store):
    return fake_app(store, max_conversations=50)


@pytest.fixture
def remote(app):
    with TestClient(app, client=ELSEWHERE, headers={"host": "localhost"}) as client:
        yield client


def test_every_route_declares_a_rule_and_every_rule_has_a_route(app):
    assert {*every_route(app), "GET /console"} == set(RULES)
    assert RULES["GET /console"] is Rule.OPEN  # which only adds the slash


def test_a_route_without_a_rule_is_the_operators(app, remote, store):
    app.get("/v1/new")(lambda: 1)
    assert ask(remote, "GET /v1/new", bearer(store.keys.create("nao", "robot")))[0] == 403


def test_every_route_refuses_whom_it_should(app, remote, store):
    roles = {"owner": "robot", "other": "robot", "monitor": "monitor", "operator": "operator"}
    keys = {name: bearer(store.keys.create(name, role)) for name, role in roles.items()}
    keys |= {"revoked": bearer(store.keys.create("gone", "operator")), "none": {}}
    keys |= {"unknown": bearer("emp_0"), "placeholder": bearer("none")}
    store.keys.revoke("gone")
    for route in every_route(app):
        refused = {}
        for name, headers in keys.items():
            session = store.create("Nao", None, owner="owner")
            remote.cookies.clear()
            status, detail = ask(remote, route, headers, session.id)
            assert status < 500, (route, name)
            if status in (401, 403) or "Unknown session" in detail:
                refused[name] = status
                assert store.load(session.id) == session
        expected = dict.fromkeys(["revoked", "none", "unknown", "placeholder"], 401)
        if route in FOR_ANYONE:
            expected = {}
        elif route in FOR_ROBOTS:
            expected |= {"monitor": 403}
        elif route in FOR_OWNERS:
            expected |= {"monitor": 403, "other": 404}
        else:
            expected |= {"owner": 403, "other": 403}
            expected |= {} if route == "GET /metrics" else {"monitor": 403}
        assert refused == expected, route


def test_a_session_named_in_a_query_is_its_owners_too(remote, store):
    owner, other = (bearer(store.keys.create(name, "robot")) for name in ("owner", "other"))
    session_id = remote.post("/v1/sessions", headers=owner).json()["id"]
    chat = {"model": "empathos", "messages": [{"role": "user", "content": "Hello"}]}
    route = "POST /v1/chat/completions?session={session_id}"
    assert ask(remote, route, other, session_id, json=chat)[0] == 404
    assert ask(remote, "WS /v1/realtime?session={session_id}", other, session_id)[0] == 404
    assert store.load(session_id).turns == []
    assert ask(remote, route, owner, session_id, json=chat)[0] == 200
    assert ask(remote, "WS /v1/realtime?session={session_id}", owner, session_id)[0] == 101


def test_a_robot_reaches_no_participant_and_no_keyless_conversation(app, remote, store):
    robot = bearer(store.keys.create("nao", "robot"))
    assert ask(remote, "POST /v1/sessions", robot, json={"participant": "P-1"})[0] == 403
    session_id = local_client(app).post("/v1/sessions").json()["id"]
    assert ask(remote, "GET /v1/sessions/{session_id}", robot, session_id)[0] == 404


@pytest.mark.parametrize(
    ("headers", "status", "cause"),
    [
        ({"origin": "http://elsewhere.test"}, 403, "Origin"),
        ({"origin": "http://localhost:3000"}, 403, "Origin"),
        ({"origin": "null"}, 403, "Origin"),
        ({"origin": "http://elsewhere.test", **bearer("none")}, 403, "Origin"),
        ({"sec-fetch-site": "cross-site"}, 403, "Origin"),
        ({"host": "rebound.test", "origin": "http://rebound.test"}, 401, "Host"),
        ({"host": "localhost.rebound.test"}, 401, "Host"),
        ({"host": "[::1"}, 401, "Host"),
        ({"x-forwarded-for": "127.0.0.1"}, 401, "proxy"),
        ({"x-forwarded-proto": "https"}, 401, "proxy"),
        ({"forwarded": "for=127.0.0.1"}, 401, "proxy"),
        ({"x-real-ip": "127.0.0.1"}, 401, "proxy"),
        ({"via": "1.1 proxy"}, 401, "proxy"),
    ],
)
def test_loopback_is_not_lent_to_a_page_or_a_proxy(app, headers, status, cause):
    client = local_client(app)
    for route in set(every_route(app)) - FOR_ANYONE:
        answer = ask(client, route, headers)
        assert (answer[0], cause in answer[1]) == (status, True), route


def test_loopback_needs_no_key_unless_it_is_told_to(app, store):
    client = local_client(app)
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000", "0.0.0.0:8000"):
        headers = {"host": host, "origin": f"http://{host}", **bearer("placeholder")}
        assert ask(client, "GET /v1/sessions", headers)[0] == 200
    assert ask(client, "GET /v1/sessions", bearer(store.keys.create("nao", "robot")))[0] == 403
    strict = local_client(fake_app(store, keyless_loopback=False))
    assert ask(strict, "GET /v1/sessions", {})[0] == 401


def test_the_version_that_a_bare_proxy_speaks_needs_a_key(app):
    with serving(app) as client, create_connection(("127.0.0.1", client.base_url.port)) as proxy:
        proxy.sendall(b"GET /v1/sessions HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 401 " in proxy.recv(100)


def test_the_cookie_serves_the_console_and_no_other_page(remote, store):
    key = store.keys.create("ada", "operator")
    cookie = remote.post("/v1/sign-in", headers=bearer(key)).headers["set-cookie"]
    assert all(part in cookie for part in ("HttpOnly", "SameSite=strict"))
    assert remote.get("/v1/caller").json() == {"owner": "ada", "role": "operator"}
    sent = {"cookie": cookie.partition(";")[0]}
    assert ask(remote, "WS /v1/watch", sent | {"origin": "https://localhost"})[0] == 101
    assert ask(remote, "WS /v1/watch", sent | {"origin": "https://localhost:444"})[0] == 403
    remote.delete("/v1/sign-in")
    assert remote.get("/v1/caller").status_code == 401


def test_a_revocation_reaches_another_servers_open_stream(
    either_store, database, tmp_path, monkeypatch
):
    monkeypatch.setattr(sockets, "CHECK_SECONDS", 0.1)
    robot = bearer(either_store.keys.create("nao", "robot"))
    with (
        closing(Store(tmp_path / "home", database)) as second,
        serving(fake_app(second), headers=robot) as client,
    ):
        path = "/v1/sessions/" + client.post("/v1/sessions").json()["id"]
        with connect(f"{client.ws_url}{path}/stream", additional_headers=robot) as stream:
            either_store.keys.revoke("nao")
            assert "revoked" in client.get(path).json()["detail"]
            with pytest.raises(ConnectionClosed, match="4401"):
                stream.recv(30)
        successor = bearer(either_store.keys.create("nao", "robot"))
        assert client.get(path, headers=successor).status_code == 200


def test_the_commands_make_list_and_revoke_keys_that_are_stored_hashed(tmp_path):
    def run(*words):
        flags = ["keys", *words, "--home", str(tmp_path)]
        return CliRunner().invoke(commands, flags, catch_exceptions=False).stdout

    key = run("create", "ada", "--role", "operator").strip()
    assert re.fullmatch("emp_[0-9a-f]{48}", key)
    assert not any(key[4:].encode() in path.read_bytes() for path in tmp_path.iterdir())
    for words, cause in [(("create", "ada"), "There is"), (("create", "a b"), "letters")]:
        with pytest.raises(RefusedError, match=cause):
            run(*words)
    run("revoke", "ada")
    assert re.fullmatch(r"ada  operator  made \S+  revoked \S+\n", run("list"))
    with pytest.raises(RefusedError, match="No valid key"):
        run("revoke", "ada")


def test_a_backup_keeps_keys_and_undoes_no_revocation_that_it_meets(store, tmp_path):
    kept, lost = store.keys.create("kept", "robot"), store.keys.create("lost", "robot")
    back_up(store, tmp_path / "backup")
    store.keys.revoke("lost")
    restore(tmp_path / "backup", store)
    assert store.keys.find(lost).revoked_at
    with closing(Store(tmp_path / "backup")) as copy:
        assert copy.keys.find(kept).name == "kept"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs `openssl` on the PATH")
def test_the_bridge_reaches_a_server_over_tls(store, tmp_path, monkeypatch):
    cert, private = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=lab"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", private]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    app = fake_app(store, tls_cert=cert, tls_key=private, keyless_loopback=False)
    key = store.keys.create("nao", "robot")
    with serving(app, verify=ssl.create_default_context()) as client:
        session_id = link.fetch(f"{client.base_url}/v1/sessions", key, b"{}")["id"]
        url = f"{client.ws_url}/v1/sessions/{session_id}/stream"
        with closing(link.Stream(url, key, session_id)) as stream:
            stream.send({"type": "text", "text": "Hello"})
            assert next(filter(None, iter(stream.receive, 0)))["text"] == "Hello"
        monkeypatch.delenv("SSL_CERT_FILE")
        options = parse_options(["--server", str(client.base_url)])
        with pytest.raises(Failure, match=r"not trusted .* set SSL_CERT_FILE"):
            Checks(None, options, None, None).server()
    settings = app.state.service.engine.settings
    for wrong in ({"tls_key": cert}, {"tls_cert": None}, {"tls_cert": tmp_path / "none"}):
        with pytest.raises(SetupError, match="--tls-cert"):
            server_for(app, settings.model_copy(update=wrong))
