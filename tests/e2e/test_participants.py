"""What the store keeps of a participant: memories, visits, pace, consent and personas."""

from contextlib import closing
from datetime import timedelta

import pytest
from lab import Lab, tone
from serving import wait_until

from dialogue_server.conversation.errors import ConflictError, NotFoundError, RefusedError
from dialogue_server.persona.pace import Pace
from dialogue_server.persona.persona import NO_PERSONA, Persona
from dialogue_server.store import journal, memories
from dialogue_server.store.archive import Scope
from dialogue_server.store.database import StorageError
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent, Design, Details

NOW, AN_HOUR = timedelta(0), timedelta(hours=1)


@pytest.fixture
def lab(store):
    return Lab(store)


@pytest.fixture
def either_lab(either_store):
    return Lab(either_store)


def texts(session):
    return [memory.text for memory in session.memories]


def test_memories_need_consent_and_a_condition_that_recalls(lab):
    store, person, other = lab.store, lab.enrol(memory=True), lab.enrol()
    first = store.memories.add(person, " Has a\0dog,\nRex. ")
    assert store.memories.add(person.lower(), "has a dog, rex") == first
    assert texts(store.create("Pepper", None, person)) == ["Has a dog, Rex."]
    assert texts(store.create("Pepper", None, person, "neutral")) == []
    assert texts(store.create("Pepper", None, lab.enrol(memory=True))) == []
    with pytest.raises(ConflictError, match="not agreed to `memory`"):
        store.memories.add(other, "Has a cat.")
    with pytest.raises(ConflictError, match="conversation is not"):
        store.memories.add(person, "Has a cat.", lab.talk(other, "I have a cat."), 1)
    with pytest.raises(NotFoundError, match="no such memory"):
        store.memories.delete(other, first.id)
    with pytest.raises(RefusedError, match="1 to 500"):
        store.memories.add(person, " \0 ")
    assert store.memories.correct(person, first.id, "Has a dog, Max.", first.text).id == first.id
    with pytest.raises(ConflictError, match="meanwhile"):
        store.memories.correct(person, first.id, "Has a dog, Bo.", first.text)


def test_a_drawn_memory_gives_way_before_one_that_staff_wrote(lab, monkeypatch):
    monkeypatch.setattr(memories, "MOST_MEMORIES", 2)
    talk, add = lab.talk(person := lab.enrol(memory=True), "Hello"), lab.store.memories.add
    add(person, "One"), add(person, "Two", talk, 1), add(person, "Three")
    assert texts(lab.store.load(talk)) == ["One", "Three"]
    with pytest.raises(ConflictError, match="delete one first"):
        add(person, "Four")


def test_only_what_was_said_under_consent_is_drawn_from_and_only_once(either_lab):
    lab, kept = either_lab, either_lab.store.memories
    talk = lab.talk(person := lab.enrol(), "Before")
    lab.store.studies.change_consent(person, {"memory": True})
    lab.say(talk, "I have a dog.")
    assert kept.undrawn(AN_HOUR) == []
    (undrawn,) = kept.undrawn(NOW)
    assert undrawn[:4] == (talk, person, 2, 2)
    lab.say(talk, "And a cat.")
    (dog,) = kept.mark_drawn(undrawn, [("Has a dog.", 2)])
    assert (dog.session, dog.turn, kept.mark_drawn(undrawn, [("Again", 2)])) == (talk, 2, [])
    lab.store.end(talk)
    (rest,) = kept.undrawn(AN_HOUR)
    assert (rest.first, rest.last) == (3, 3)
    for agreed in (False, True):
        lab.store.studies.change_consent(person, {"memory": agreed})
    assert kept.mark_drawn(rest, [("Has a cat.", 3)]) == kept.undrawn(NOW) == kept.of(person) == []


@pytest.mark.parametrize("how", ["move", "split", "hand over"])
def test_memories_and_visits_follow_whoever_really_spoke(either_lab, how):
    lab, store = either_lab, either_lab.store
    ann, bob = lab.enrol(memory=True), lab.enrol(memory=True)
    talk = lab.talk(ann, "I am Ann.", "I am Bob.")
    own = store.memories.add(ann, "Is Ann.", talk, 1)
    store.memories.add(ann, "Is Bob.", talk, 2)
    lab.quote(talk, own, author="fixed")
    (stale,), anns_next, bobs_next = (
        store.memories.undrawn(NOW),
        *(lab.talk(person, "Hello") for person in (ann, bob)),
    )
    if how == "hand over":
        store.hand_over(talk, 2, receiver := lab.begin(bob))
    else:
        receiver = store.move(talk, bob, 1 if how == "move" else 2).id
    assert store.memories.mark_drawn(stale, [("Is called Bob.", 2)]) == []
    assert store.memories.of(ann) == ([] if how == "move" else [own])
    moved = store.load(receiver)
    assert (moved.memories, moved.turns[-1].reply, moved.turns[-1].direction) == (
        [],
        "[erased]",
        None,
    )
    assert store.memories.undrawn(NOW, receiver)[0][1:3] == (bob, 1)
    visits = [store.load(each).visit for each in (receiver, bobs_next, anns_next)]
    assert visits == [1, 2, 1 if how == "move" else 2]


def test_a_reply_that_outlasts_its_memory_is_stored_without_it(lab):
    memory = lab.store.memories.add(person := lab.enrol(memory=True), "Has a dog.")
    turn = lab.quote(talk := lab.begin(person), memory)
    lab.store.memories.delete(person, memory.id)
    lab.store.save_turn(talk, turn)
    assert "dog" not in lab.store.load(talk).model_dump_json()


def test_a_visit_keeps_its_number_when_an_earlier_one_is_deleted(lab):
    prepared = lab.begin(person := lab.enrol())
    first = lab.talk(person, "One", "Two")
    lab.store.erase.session(first)
    lab.say(prepared, "Three")
    assert (lab.store.load(prepared).visit, lab.store.load(lab.begin(person)).visit) == (2, None)


def test_a_turn_counts_as_spoken_once_it_has_words_and_only_once(lab):
    turn, kept = lab.say(lab.begin(), "I have a dog."), lab.store.memories
    talk = lab.begin(lab.enrol(memory=True))
    for heard, visit in (("", None), (turn.heard, 1)):
        lab.store.save_turn(
            talk, turn := turn.model_copy(update={"heard": heard, "condition": "fused"})
        )
        assert lab.store.load(talk).visit == visit
    kept.mark_drawn(*kept.undrawn(NOW))
    lab.store.save_turn(talk, turn)
    assert kept.undrawn(NOW) == []


def test_pace_and_code_can_be_changed_but_not_from_a_stale_view(either_lab):
    studies, details = either_lab.store.studies, Details(code="W7-012", rate=0.7)
    person = studies.enrol("pilot", Consent(take_part=True), "fused", details=details).id
    talk = either_lab.begin(person)
    studies.change_details(person, {"silence_ms": 1500}, {"silence_ms": None})
    assert either_lab.store.pace(talk) == Pace(rate=0.7, silence_ms=1500)
    other = either_lab.enrol()
    assert either_lab.store.pace(either_lab.begin(other)) is None
    with pytest.raises(ConflictError, match="meanwhile"):
        studies.change_details(person, {"silence_ms": 900}, {"silence_ms": None})
    with pytest.raises(ConflictError, match=f"{person} has that code"):
        studies.change_details(other, {"code": " w7-012"})


def test_a_spoken_request_stops_the_recording_and_erases_nothing(either_lab, tmp_path):
    lab, store = either_lab, either_lab.store
    person = store.studies.enrol(
        "pilot", Consent(take_part=True, audio=True), "fused", False, "guardian"
    ).id
    talk = lab.talk(person, "Hello", samples=tone(0.1))
    assert [store.stop_recording(talk) for _ in range(2)] == [True, False]
    lab.say(talk, "Thanks", tone(0.1)), lab.talk(person, "Hello again", samples=tone(0.1))
    history = store.studies.change_consent(person, {"training": False}).consent_history
    assert [(each.consent.audio, each.given_by, each.spoken) for each in history] == [
        (True, "guardian", False),
        (False, "self", True),
        (False, None, False),
    ]
    assert [path.name for path in tmp_path.rglob("*.wav")] == ["1.wav"]
    assert [(each.session, each.participant) for each in store.stop_requests.unseen()] == [
        (talk, person)
    ]
    store.stop_requests.acknowledge(talk)
    assert store.stop_requests.unseen() == []
    store.studies.change_consent(person, {"audio": False})
    assert list(tmp_path.rglob("*.wav")) == []
    store.move(talk, really := lab.enrol(audio=True))
    assert not store.studies.participant(really).consent.audio


def test_a_new_consent_records_the_next_conversation_but_not_the_one_that_was_stopped(
    lab, tmp_path
):
    lab.store.stop_recording(stopped := lab.begin(person := lab.enrol(audio=True)))
    lab.store.studies.change_consent(person, {"audio": True})
    lab.say(stopped, "Hello", tone(0.1))
    later = lab.talk(person, "Hello", samples=tone(0.1))
    assert [path.parent.name for path in tmp_path.rglob("*.wav")] == [later]


def test_no_words_go_to_an_outside_writer_after_a_withdrawal_from_the_study(lab):
    talk = lab.begin(person := lab.enrol(outside_writer=True))
    assert lab.store.load(talk).outside_writer
    lab.store.studies.change_consent(person, {"take_part": False})
    assert not lab.store.load(talk).outside_writer


def test_a_request_to_stop_holds_while_it_cannot_be_stored(lab, monkeypatch, tmp_path):
    def fail(_session_id):
        raise StorageError("It is down.")

    monkeypatch.setattr(journal, "_STOP_SECONDS", 0)
    monkeypatch.setattr(journal, "RETRY_SECONDS", 0.01)
    talk, lab.engine.records = lab.begin(lab.enrol(audio=True)), journal.Journal(lab.store)
    with monkeypatch.context() as patch:
        patch.setattr(lab.store, "stop_recording", fail)
        lab.engine.records.stop_recording(talk)
        lab.say(talk, "Thanks", tone(0.1))
    wait_until(lab.store.stop_requests.unseen)
    assert list(tmp_path.rglob("*.wav")) == []


def test_a_condition_chooses_persona_activity_profile_and_writer(either_store):
    store, script = either_store, {"name": "hello", "steps": [{"say": "Good morning."}]}
    own = {"name": "own", "persona": {"name": "Rosie", "facts": ["C"]}, "activity": script}
    conditions = [own | {"profile": "children", "writer": "server"}, "fused"]
    persona = Persona(name="Sam", role="a guide", facts=["B"])
    store.studies.create(
        Design(name="ward", conditions=conditions, persona=persona, writer="small")
    )
    person = store.studies.enrol("ward", Consent(take_part=True), "own").id
    talk = store.create("Pepper", None, person, persona=Persona(role="a nurse", facts=["A"]))
    assert talk.persona == Persona(name="Rosie", role="a guide", facts=["A", "B", "C"])
    assert (talk.condition.activity, talk.condition.profile, talk.writer) == (
        script,
        "children",
        None,
    )
    store.studies.set_persona("ward", None, based_on=persona.digest())
    with pytest.raises(ConflictError, match="meanwhile"):
        store.studies.set_persona("ward", Persona(name="Max"), based_on=persona.digest())
    assert store.set_persona(talk.id, None).persona.facts == ("B", "C")
    later = store.create("Pepper", None, person, "fused")
    assert (later.persona, later.writer) == (None, "small")
    listed = [*store.archive.sessions(Scope()), *store.studies.all()]
    assert not any(
        w in each.model_dump_json() for each in listed for w in ('"B"', '"C"', "morning")
    )
    assert store.move(talk.id, None).persona is None


def test_a_setup_names_the_persona_and_profile_and_needs_no_database(lab, monkeypatch):
    store, persona = lab.store, Persona(name="Rosie", facts=["Mr Ash is in room 4."])
    base = store.register_setup({"release": "0"})
    talk = store.create("Pepper", None, persona=persona, profile="children")
    with monkeypatch.context() as patch:
        patch.delattr(store.database, "_engine")
        name = store.setup_for(base, talk)
        assert (
            store.setup_for(base, talk.model_copy(update={"persona": NO_PERSONA, "profile": None}))
            == base
        )
    lab.engine.setup_for = lambda session: store.setup_for(base, session)
    assert lab.say(talk.id, "Hello").setup == name
    named = {"persona": {"name": "Rosie", "digest": persona.digest()}, "profile": "children"}
    assert store.setup(name) == {"id": name, "release": "0", **named}


def test_a_passphrase_covers_memories_codes_and_personas(lab, tmp_path):
    lab.store.memories.add(person := lab.enrol(memory=True), "Has a dog.")
    lab.store.studies.set_persona("pilot", Persona(name="Rosie"))
    lab.store.encrypt("correct horse battery")
    with closing(Store(tmp_path, passphrase="correct horse battery")) as reopened:
        talk = reopened.create("Pepper", None, person)
    assert (texts(talk), talk.persona.name) == (["Has a dog."], "Rosie")
