"""A maker whose own software writes the replies, and who uses only our understanding."""

from contextlib import closing

import pytest
from openai_rig import Served

from empathos.client import Client, EmpathosError


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with closing(Served(tmp_path_factory.mktemp("home"))) as served:
        yield served


@pytest.fixture
def client(lab):
    with Client(str(lab.http.base_url), lab.store.keys.create("maker", "robot")) as client:
        yield client
    lab.store.keys.revoke("maker")


def test_over_http_and_the_stream_each_turn_is_read_with_the_makers_replies(lab, client):
    session = client.start("Lumi", mode="caller")
    client.put_reply(session, 1, "Good morning.")
    turn = client.say(session, "My cat ran off")
    assert (turn["reply"], turn["causes"][0]["text"]) == ("", "My cat ran off")
    assert turn["affect"]["fused"]
    for text in "Oh no. When was that?", "Oh no.":  # the second time, as far as it was spoken
        client.put_reply(session, turn["index"], text)
    with client.stream(session) as stream:
        stream.send_text("Last night")
        events = iter(stream)
        assert [next(events)["type"] for _ in range(2)] == ["heard", "affect"]
        client.put_reply(session, next(events)["turn"]["index"], "Let's look.")
    said = [("", "Good morning."), ("My cat ran off", "Oh no."), ("Last night", "Let's look.")]
    assert lab.engine.agent.scripts[-1].exchanges == said[:2]
    assert (lab.history(session), lab.engine.writer.requests) == (said, [])
    assert {turn["author"] for turn in client.turns(session)} == {"caller"}


def test_someone_in_danger_still_gets_our_words_and_an_alarm(lab, client):
    session = client.start("Lumi", mode="caller")
    assert "116 123" in client.say(session, "crisis")["reply"]
    assert session in [alert["session"] for alert in lab.http.get("/v1/alerts").json()]
    with pytest.raises(EmpathosError, match="words to say"):
        client.put_reply(session, 1, "Cheer up.")


def test_a_reply_that_has_no_place_is_refused(lab, client):
    ours, theirs = client.start("Lumi"), client.start("Lumi", mode="caller")
    strangers = lab.http.post("/v1/sessions", json={"mode": "caller"}).json()["id"]
    refused = [(ours, 1, "Hi", 409), (theirs, 2, "Hi", 404), (theirs, 1, " ", 422)]
    for session, index, text, status in [*refused, (strangers, 1, "Hi", 404)]:
        with pytest.raises(EmpathosError) as refusal:
            client.put_reply(session, index, text)
        assert (refusal.value.status, lab.history(session)) == (status, [])
