"""Filing words under the person who really said them, on SQLite and on PostgreSQL."""

from contextlib import closing

import pytest
from fakes import local_client, text_feeling
from lab import Lab, everything_in, files_in, stored_key, tone
from serving import bearer, fake_app
from starlette.websockets import WebSocketDisconnect

from dialogue_server.agent.agent import Reading
from dialogue_server.causality.explanation import Cause
from dialogue_server.conversation.errors import ConflictError, NotFoundError
from dialogue_server.store.errors import EndedError
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.reviews import Review
from dialogue_server.store.store import Store


@pytest.fixture
def lab(either_store):
    lab = Lab(either_store)
    lab.engine.agent.read = lambda _context, _script, said: Reading(
        said, text_feeling("sad"), (), []
    )
    return lab


def said_in(store, session_id):
    return [(t.index, t.heard, t.has_audio) for t in store.archive.each_turn(session_id)]


@pytest.mark.parametrize("audio", [True, False])
def test_later_turns_go_to_the_next_person_with_all_that_belongs_to_them(lab, tmp_path, audio):
    store, first, second = lab.store, lab.enrol(audio=True), lab.enrol("neutral", audio=audio)
    talk = lab.talk(first, "My gerbil Marmaduke died.", "I came later", "crisis", samples=tone(0.1))
    quoting = {"causes": [Cause(text="Marmaduke died", turn=1, score=1)]}
    store.save_turn(talk, store.load(talk).turns[1].model_copy(update=quoting))
    store.reviews.put(talk, 2, Review(note="Another voice"))
    store.reviews.log_action(talk, "approve", "3")
    old_key, moved = stored_key(store, talk), store.move(talk, second, 2)
    assert (moved.participant, moved.condition.name) == (second, "neutral")
    assert said_in(store, talk) == [(1, "My gerbil Marmaduke died.", True)]
    assert said_in(store, moved.id) == [(1, "I came later", audio), (2, "crisis", audio)]
    assert len(list(tmp_path.rglob("*.wav"))) == (3 if audio else 1)
    assert store.archive.turns(moved.id)[0].review.note == "Another voice"
    assert [(a.session, a.turn, a.participant) for a in store.reviews.alerts()] == [
        (moved.id, 2, second)
    ]
    assert ("approve", "2") in [(a.action, a.value) for a in store.reviews.actions(moved.id)]
    assert old_key not in b"".join(files_in(tmp_path).values())
    with pytest.raises(EndedError):
        lab.say(talk, "And then")
    store.erase.participant(first)
    assert "Marmaduke" not in repr(everything_in(store))


def test_a_whole_conversation_comes_into_a_study_and_goes_on(lab):
    talk, person = lab.talk(None, "Hello"), lab.enrol("no-causes", audio=True)
    moved = lab.store.move(talk, person.lower())
    assert (moved.id, moved.study, (moved.expires_at - moved.created_at).days) == (
        talk,
        "pilot",
        365,
    )
    lab.say(talk, "Again", tone(0.1))
    assert [turn.condition for turn in lab.store.load(talk).turns] == [None, "no-causes"]
    assert lab.store.erase.participant(person) == [talk]


def test_out_of_the_study_it_loses_its_recordings_and_what_was_the_participants(lab, tmp_path):
    person = lab.enrol(audio=True, memory=True)
    gerbil = lab.store.memories.add(person, "Had a gerbil, Marmaduke.")
    talk = lab.store.create("Pepper", "Lives alone", person).id
    assert "Marmaduke" in lab.quote(talk, gerbil).reply
    lab.say(talk, "I am only the cleaner here.", tone(0.1))
    job = lab.store.memories.add(person, "Is the cleaner.", talk, 2)
    assert "cleaner" in lab.quote(later := lab.begin(person), job).reply
    moved = lab.store.move(talk, None)
    assert (moved.study, moved.situation, list(tmp_path.rglob("*.wav"))) == (None, None, [])
    assert {lab.store.load(each).turns[0].reply for each in (talk, later)} == {"Welcome back."}
    assert (moved.memories, lab.store.memories.of(person)) == ([], [gerbil])


def test_a_move_that_cannot_be_made_changes_nothing(lab):
    talk = lab.talk(person := lab.enrol(), "Hello")
    lab.store.studies.change_consent(unwilling := lab.enrol(), {"take_part": False})
    before = everything_in(lab.store)
    for receiver, turn in [(unwilling, 1), (person, 1), ("P-NOBODY", 1), (None, 2)]:
        with pytest.raises((ConflictError, NotFoundError)):
            lab.store.move(talk, receiver, turn)
    assert everything_in(lab.store) == before


def test_recordings_follow_after_a_crash(lab, tmp_path, database, monkeypatch):
    def crash(*_arguments):
        raise KeyboardInterrupt

    talk = lab.talk(lab.enrol(audio=True), "One", "Two", samples=tone(0.1))
    with monkeypatch.context() as patch:
        patch.setattr(Recordings, "hand_over", crash)
        with pytest.raises(KeyboardInterrupt):
            lab.store.move(talk, lab.enrol(audio=True), 2)
    with closing(Store(tmp_path / "home", database)):
        assert [path.name for path in tmp_path.rglob("*.wav")] == ["1.wav", "1.wav"]


def test_a_robot_hands_turns_to_another_of_its_conversations_and_a_retry_does_nothing(
    lab, tmp_path
):
    def hand_over(giver, from_turn, to):
        body = {"from_turn": from_turn, "to": to}
        return client.post(f"/v1/sessions/{giver}/handover", json=body, headers=key).status_code

    store, person = lab.store, lab.enrol(audio=True)
    key = bearer(store.keys.create("nao", "robot"))
    own, aside = (store.create("Nao", None, who, owner="nao").id for who in (person, None))
    for talk, words in [(own, "Mine"), (aside, "Who, me?"), (own, "crisis")]:
        lab.say(talk, words, tone(0.1))
    store.reviews.put(own, 2, Review(note="Another voice"))
    with local_client(fake_app(store)) as client:
        assert (hand_over(own, 2, lab.begin()), hand_over(own, 2, own)) == (404, 409)
        with client.websocket_connect(f"/v1/sessions/{own}/stream") as robot:
            robot.send_json({"type": "interrupt"})
            robot.receive_json()
            assert [hand_over(own, 2, aside) for _ in range(2)] == [204, 204]
            assert "handing turns over" in robot.receive_json()["detail"]
        assert said_in(store, own) == [(1, "Mine", True)]
        assert said_in(store, aside) == [(1, "Who, me?", False), (2, "crisis", False)]
        assert [(a.session, a.turn) for a in store.reviews.alerts()] == [(aside, 2)]
        assert store.archive.turns(aside)[1].review.note == "Another voice"
        assert (len(list(tmp_path.rglob("*.wav"))), lab.say(own, "Back").index) == (1, 2)
        store.studies.change_consent(person, {"take_part": False})
        assert hand_over(aside, 1, own) == 409


def test_only_a_split_that_is_made_ends_the_robots_stream(store):
    lab = Lab(store)
    path, person = f"/v1/sessions/{lab.talk(None, 'One', 'Two')}", lab.enrol()
    with (
        local_client(fake_app(store)) as client,
        client.websocket_connect(f"{path}/stream") as robot,
    ):
        refused = client.post(f"{path}/move", json={"participant": person, "from_turn": 9})
        robot.send_json({"type": "text", "text": "Three"})
        while robot.receive_json()["type"] != "turn":
            pass
        moved = client.post(f"{path}/move", json={"participant": person, "from_turn": 2}).json()
        assert [robot.receive_json()["type"] for _ in range(2)] == ["stop", "error"]
        with pytest.raises(WebSocketDisconnect) as ending:
            robot.receive_json()
    assert (refused.status_code, ending.value.code) == (404, 4410)
    assert said_in(store, moved["id"]) == [(1, "Two", False), (2, "Three", False)]
