import numpy as np
import pytest
from fakes import CLAUSES, fake_engine
from talk import finish, kinds, silence, vowel

from audio_affect.listener import Hearing
from audio_affect.sound import to_pcm
from dialogue_server.conversation.events import Interrupt, Speaking, Text
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.conversation.turn_taking.input_queue import MAX_WAITING

WHOLE_TURN = ["heard", "affect", "say", "say", "say", "turn"]


@pytest.fixture
def engine(store):
    return fake_engine(store)


@pytest.fixture
def session_id(store):
    return store.create("Pepper", None).id


@pytest.fixture
def manager(engine, session_id):
    return TurnManager(engine, session_id)


@pytest.fixture
def pcm():
    return to_pcm(np.concatenate([silence(1), vowel(1), silence(1)]))


def test_a_turn_is_stored_before_it_is_announced(manager, store, session_id):
    manager.receive(Text(text="Hello"))
    events = finish(manager)
    assert kinds(events) == WHOLE_TURN
    assert store.load(session_id).turns == [events[-1].turn]


def test_noise_makes_no_turn(manager, engine, pcm, store, session_id):
    engine.listener.hearing = Hearing("", None)
    assert kinds(manager.receive(pcm)) == ["speech_started"]
    assert [(event.type, event.text) for event in finish(manager)] == [("heard", "")]
    assert store.load(session_id).turns == []


def test_an_interruption_ends_the_writing(manager):
    manager.receive(Text(text="Hello"))
    assert kinds(finish(manager, 3))[-1] == "say"
    assert kinds(manager.receive(Interrupt())) == ["stop"]
    (done,) = finish(manager)
    assert (done.turn.reply, done.turn.interrupted) == ("First.", True)


def test_an_early_interruption_keeps_what_the_person_said(manager):
    manager.receive(Text(text="Hello"))
    finish(manager, 1)
    manager.receive(Interrupt())
    turn = finish(manager)[-1].turn
    assert (turn.heard, turn.reply) == ("Hello", "")


def test_history_holds_only_what_was_spoken(manager, engine, store, session_id):
    manager.receive(Text(text="Hello"))
    finish(manager)
    manager.receive(Speaking(turn=1, clause=0, state="finished"))
    manager.receive(Speaking(turn=1, clause=1, state="started"))
    manager.receive(Speaking(turn=7, clause=2, state="started"))
    manager.receive(Interrupt())
    manager.receive(Text(text="Wait"))
    assert kinds(finish(manager)) == ["turn", *WHOLE_TURN]
    assert engine.agent.scripts[-1].exchanges == [("Hello", "First. Second.")]
    assert [turn.interrupted for turn in store.load(session_id).turns] == [True, False]


@pytest.mark.parametrize("reports", [[], [Speaking(clause=2, state="finished")]])
def test_interrupting_a_spoken_reply_changes_nothing(manager, reports, store, session_id):
    manager.receive(Text(text="Hello"))
    finish(manager)
    for message in [*reports, Interrupt()]:
        manager.receive(message)
    assert finish(manager) == []
    assert store.load(session_id).turns[0].reply == " ".join(CLAUSES)


def test_the_robots_recogniser_makes_no_second_turn_of_one_utterance(manager, engine, pcm):
    manager.receive(pcm)
    engine.clock.now += 1
    manager.receive(Text(text="yes", source="recogniser"))
    assert kinds(finish(manager)).count("turn") == 1
    engine.clock.now += 5
    manager.receive(Text(text="yes", source="recogniser"))
    assert finish(manager)[-1].turn.heard == "yes"


def test_a_crisis_is_answered_without_the_model(manager, engine):
    manager.receive(Text(text="crisis"))
    turn = finish(manager)[-1].turn
    assert (turn.safety, turn.behaviour.expression, engine.writer.emotions) == (
        "crisis",
        "gentle",
        [],
    )


def talk(manager, texts):
    turns = []
    for text in texts:
        manager.receive(Text(text=text))
        turns.append(finish(manager)[-1].turn)
    return turns


def test_after_a_crisis_come_fixed_words_then_care_then_ordinary_talk(manager, engine):
    turns = talk(manager, ["crisis", *"abcdef"])
    assert [turn.safety for turn in turns] == ["crisis"] + [None] * 6
    assert [turn.behaviour.expression for turn in turns] == ["gentle"] * 6 + ["attentive"]
    assert len({turn.reply for turn in turns[:3]}) == 3
    assert [turn.reply for turn in turns[3:]] == ["First. Second."] * 3 + [" ".join(CLAUSES)]
    assert len(engine.writer.emotions) == 4


def test_a_disclosure_can_span_two_turns_but_is_not_heard_twice(manager, engine, monkeypatch):
    assert [turn.safety for turn in talk(manager, ["cri", "sis"])] == [None, "crisis"]
    befores = []
    monkeypatch.setattr(engine.detector, "concern", lambda text, before: befores.append(before))
    talk(manager, ["a", "b"])
    assert befores == ["", "a"]


def test_each_further_disclosure_names_the_helpline(manager, engine):
    first, second, _, third = talk(manager, ["crisis", "crisis", "a", "crisis"])
    assert first.reply != second.reply
    assert all(engine.words.helpline in turn.reply for turn in (first, second, third))


@pytest.mark.parametrize("concern", ["medical", "dangerous", "sexual", "risky"])
def test_an_unsafe_request_is_declined_without_the_model(manager, engine, concern):
    (turn,) = talk(manager, [concern])
    assert (turn.safety, turn.behaviour.expression, engine.writer.emotions) == (None, "calm", [])
    assert turn.reply


def test_a_flood_is_refused_and_what_was_taken_is_answered(manager):
    refusals = [e for n in range(MAX_WAITING + 2) for e in manager.receive(Text(text=str(n)))]
    assert kinds(refusals) == ["error", "error"]
    heard = [event.turn.heard for event in finish(manager) if event.type == "turn"]
    assert heard == [str(n) for n in range(MAX_WAITING)]


def test_a_failed_turn_leaves_the_floor_usable(manager, engine):
    engine.agent.before_reading = lambda said: 1 / len(said.strip("x"))
    manager.receive(Text(text="x"))
    manager.receive(Text(text="Hello"))
    with pytest.raises(ZeroDivisionError):
        finish(manager)
    assert finish(manager)[-1].turn.index == 1


def test_a_stop_cuts_an_earlier_reply_that_was_still_being_spoken(manager, store, session_id):
    talk(manager, ["Hello"])
    manager.receive(Speaking(turn=1, clause=0, state="started"))
    talk(manager, ["Again"])
    manager.receive(Speaking(turn=1, clause=1, state="started"))
    manager.receive(Interrupt())
    finish(manager)
    assert [turn.reply for turn in store.load(session_id).turns] == ["First. Second.", ""]


def test_words_for_when_nothing_passes_are_recorded_as_fixed(manager, engine):
    engine.writer.clauses = []
    (turn,) = talk(manager, ["Hello"])
    assert (turn.reply, turn.author, turn.writer) == ("I'm listening.", "fixed", None)
