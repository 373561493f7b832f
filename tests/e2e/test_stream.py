"""The stream, against the real server."""

import json

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from audio_affect.sound import RATE, to_pcm
from robot_bridge.simulator.stages import stream_stage


def open_stream(server, session):
    return connect(
        str(server.base_url.copy_with(scheme="ws", path=f"{session}/stream")), proxy=None
    )


def until(stream, kind):
    events = [json.loads(stream.recv(60))]
    while events[-1]["type"] != kind:
        events.append(json.loads(stream.recv(60)))
    return events


def test_speech_becomes_clauses_and_a_stored_turn(server, session, speech):
    pcm = to_pcm(np.pad(speech("I am very nervous about my exam tomorrow."), RATE))
    with open_stream(server, session) as stream:
        for start in range(0, len(pcm), 999):
            stream.send(pcm[start : start + 999])
        events = [event for event in until(stream, "turn") if event["type"] != "cue"]
    started, heard, affect, *says, done = events
    assert [e["type"] for e in (started, heard, affect)] == ["speech_started", "heard", "affect"]
    assert "nervous about my exam" in heard["text"]
    assert " ".join(say["text"] for say in says) == done["turn"]["reply"]
    assert {say["behaviour"]["expression"] for say in says} == {"reassuring"}
    assert server.get(session).json()["turns"] == [done["turn"]]


def test_bad_messages_are_named_and_the_stream_goes_on(server, session):
    causes = {
        "hello": "JSON",
        '{"type": "dance"}': "dance",
        '{"type": "text", "text": ""}': "empty",
        json.dumps({"type": "text", "text": "a" * 2001}): "2,000",
    }
    with open_stream(server, session) as stream:
        for message, cause in causes.items():
            stream.send(message)
            assert cause in until(stream, "error")[0]["detail"]
        stream.send(json.dumps({"type": "text", "text": "Hello"}))
        assert until(stream, "turn")[-1]["turn"]["index"] == 1


def test_a_deleted_session_closes_its_stream(server, session):
    with open_stream(server, session) as stream:
        stream.send(json.dumps({"type": "interrupt"}))
        until(stream, "stop")
        server.delete(session)
        stream.send(json.dumps({"type": "text", "text": "Hello"}))
        assert "Unknown session" in until(stream, "error")[0]["detail"]
        with pytest.raises(ConnectionClosed, match="4404"):
            stream.recv(60)


def test_the_demo_can_do_without_a_robot(server, speech):
    with stream_stage(server) as play:
        assert "good morning" in play(speech("Good morning."), "").turn["heard"].lower()
