"""The routes by which staff manage memories, personas and a participant's details."""

import pytest
from fakes import local_client
from lab import Lab, tone
from serving import fake_app
from starlette.testclient import WebSocketDenialResponse

from dialogue_server.store.archive import Scope

_CHAT = {"model": "empathos", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def lab(store):
    return Lab(store)


@pytest.fixture
def client(lab):
    with local_client(fake_app(lab.store)) as opened:
        yield opened


def test_memories_are_added_corrected_and_deleted_only_with_consent(lab, client):
    person = f"/v1/participants/{lab.enrol()}"
    refusal = client.post(path := f"{person}/memories", json={"text": "Has a dog."})
    assert (refusal.status_code, "not agreed to `memory`" in refusal.text) == (409, True)
    client.patch(f"{person}/consent", json={"memory": True})
    added = client.post(path, json={"text": "Has a dog."})
    assert (added.status_code, client.get(path).json()) == (201, [added.json()])
    memory = f"{path}/{added.json()['id']}"
    assert client.put(memory, json={"text": "Has a cat."}).json()["text"] == "Has a cat."
    assert client.put(memory, json={"text": "x", "based_on": "Has a dog."}).status_code == 409
    for body in ({"text": " "}, {"text": "x" * 501}, {"txt": "x"}, {"text": 1}):
        assert client.post(path, json=body).status_code == 422
    assert [client.delete(memory).status_code for _ in range(2)] == [204, 404]
    assert client.get(path).json() == []
    assert client.get("/v1/participants/P-NOBODY/memories").status_code == 404


def test_a_participant_has_a_code_a_pace_and_a_history(lab, client):
    body = {"consent": {"take_part": True, "audio": True}, "given_by": "guardian", "code": "W7"}
    body |= {"condition": "fused", "rate": 0.7}
    person = client.post("/v1/studies/pilot/participants", json=body).json()["id"]
    talk, path = lab.talk(person, "Hello", samples=tone(0.1)), f"/v1/participants/{person}"
    assert client.patch(path, json={"rate": None, "silence_ms": 1500}).is_success
    assert client.patch(path, json={"rate": 0.9, "based_on": {"rate": 0.7}}).status_code == 409
    assert client.patch(path, json={"rate": 7}).status_code == 422
    lab.store.stop_recording(talk)
    (request,) = client.get("/v1/stop-requests").json()
    assert (request["session"], request["study"], request["participant"]) == (talk, "pilot", person)
    assert client.get(path).json()["recordings"] == 1
    client.put(f"{path}/consent", json={"take_part": True, "given_by": "self"})
    now = client.get(path).json()
    assert [now[name] for name in ("code", "rate", "silence_ms", "recordings")] == [
        "W7",
        None,
        1500,
        0,
    ]
    assert [each["given_by"] for each in now["consent_history"]] == ["guardian", "self", "self"]


def test_an_enrolment_that_is_sent_again_enrols_nobody_else(lab, client):
    def enrol(key, **body):
        body |= {"consent": {"take_part": True}}
        headers = {"Idempotency-Key": key}
        return client.post("/v1/studies/pilot/participants", json=body, headers=headers)

    first = enrol("a", code="W7").json()
    assert enrol("a", code="W7").json() == first
    assert "receipt" not in first
    client.patch(f"/v1/participants/{first['id']}/consent", json={"audio": True})
    assert enrol("a", code="W7").json()["id"] == first["id"]
    other = enrol("a", code="W8")
    assert (other.status_code, first["id"] in other.text) == (422, True)
    assert enrol("b").json()["id"] != first["id"]
    assert len(lab.store.studies.participants("pilot")) == 2


def test_a_misspelt_query_parameter_is_named_and_changes_nothing(lab, client):
    talk = lab.talk(None, "Hello")
    for route, body, advice in [
        ("PUT /v1/studies/pilot/persona?conditon=fused", {"name": "Max"}, "`condition`"),
        ("GET /v1/sessions?study=pilot&Participant=P-1", None, "`participant`"),
        (f"DELETE /v1/sessions/{talk}?turn=1", None, "takes none"),
        (f"POST /v1/chat/completions?session_id={talk}", _CHAT, "`session`"),
    ]:
        answer = client.request(*route.split(), json=body)
        assert (answer.status_code, advice in answer.text) == (422, True), route
    for path in (f"/v1/sessions/{talk}/stream?silence=900", f"/v1/realtime?sesion={talk}"):
        with pytest.raises(WebSocketDenialResponse) as refusal, client.websocket_connect(path):
            pass
        assert "did you mean" in refusal.value.text
    assert lab.store.studies.get("pilot").persona is None
    assert [each.turn_count for each in lab.store.archive.sessions(Scope())] == [1]


def test_what_openais_clients_and_probes_add_to_a_query_is_let_pass(lab, client):
    talk, theirs = lab.begin(), "api-version=2025-04-01&deployment=a&intent=b&call_id=c&model=d"
    assert client.post(f"/v1/chat/completions?session={talk}&{theirs}", json=_CHAT).is_success
    assert len(lab.store.load(talk).turns) == 1
    with client.websocket_connect(f"/v1/realtime?{theirs}") as socket:
        assert socket.receive_json()["type"] == "session.created"
    assert all(client.get(f"{path}?{theirs}").is_success for path in ("/v1/models", "/health"))


def test_a_persona_is_checked_saved_and_listed_without_its_text(lab, client, tmp_path):
    path, file = "/v1/studies/pilot/persona", {"text": "name: Rosie\nfact: [x]", "name": "r.yaml"}
    refusal = client.post("/v1/personas/check", json=file)
    assert refusal.json()["detail"].startswith("r.yaml, line 2 (fact): unknown key")
    before = client.get(path).json()["digest"]
    saved = client.put(path, params={"based_on": before}, json={"facts": ["Lunch is at noon."]})
    assert saved.json()["text"] == "facts:\n  - Lunch is at noon.\n"
    assert client.put(path, params={"based_on": before}, json={"name": "Max"}).status_code == 409
    checked = client.post("/v1/personas/check?study=pilot", json={"text": "name: Rosie"}).json()
    assert checked["as_run"] == {"name": "Rosie", "facts": ["Lunch is at noon."]}
    assert client.put(f"{path}?condition=fused", json=checked["persona"]).is_success
    assert client.put(f"{path}?condition=other", json={}).status_code == 422
    listing = client.get("/v1/studies")
    labels = [(each["condition"], each["name"]) for each in listing.json()[0]["personas"]]
    assert (labels, "Lunch" in listing.text) == ([(None, None), ("fused", "Rosie")], False)
    assert client.delete(path).status_code == 204
    assert lab.store.load(lab.begin(lab.enrol())).persona.facts == ()

    (secret := tmp_path / "p.yaml").write_text("name: Rosie")
    for condition in (f"a:persona={secret}", f"a:activity={secret}", "a:activity=mod-check"):
        answer = client.post("/v1/studies", json={"name": "other", "conditions": [condition]})
        assert answer.status_code == 422
    assert "did you mean `mood-check`" in answer.text
