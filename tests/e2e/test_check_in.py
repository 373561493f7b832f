"""What the voice does to a conversation."""

import numpy as np
import pytest
from fakes import CLAUSES, fake_engine, voice_estimate
from talk import finish

from audio_affect.estimator import TURNS_TO_KNOW
from audio_affect.head import VOICE_EMOTIONS
from audio_affect.listener import Hearing
from audio_affect.sound import RATE, to_pcm
from dialogue_server.conversation.check_in import QUIET_TURNS
from dialogue_server.conversation.turn_taking.coordinator import TurnManager


@pytest.fixture
def engine(store):
    return fake_engine(store)


@pytest.fixture
def say(engine, store, speech):
    manager = TurnManager(engine, store.create("Pepper", None).id)
    pcm = to_pcm(np.pad(speech("I am fine."), RATE))

    def turn(voice, words="I'm fine."):
        engine.listener.hearing = Hearing(words, voice_estimate(voice))
        return (manager.receive(pcm) + finish(manager))[-1].turn

    return turn


def test_a_low_voice_is_asked_about_once_and_then_answered_gently(say, engine):
    first, later, written = say("sad"), [], []
    for number in range(2 * QUIET_TURNS - 1):
        # New words each time, or the filter would leave them out as said already.
        engine.writer.clauses = [f"{number}{clause}" for clause in CLAUSES]
        written.append(" ".join(engine.writer.clauses))
        later.append(say("sad"))
    assert "sound a little low" in first.reply
    assert [turn.reply for turn in later] == written
    assert set(engine.writer.emotions) == {"sad"}
    for turn in (first, *later):
        assert (turn.affect.text.emotion, turn.affect.mismatch) == ("neutral", True)
        assert turn.behaviour.expression == "gentle"


@pytest.mark.parametrize(("between", "asks"), [(QUIET_TURNS - 1, False), (QUIET_TURNS, True)])
def test_it_asks_again_only_after_a_quiet_stretch(say, between, asks):
    for voice in ["sad"] + ["neutral"] * between:
        say(voice)
    assert ("a little worried" in say("afraid").reply) == asks


@pytest.mark.parametrize("voice", VOICE_EMOTIONS)
def test_no_voice_lowers_a_crisis(say, engine, voice):
    turn = say(voice, "crisis")
    assert (turn.safety, turn.behaviour.expression) == ("crisis", "gentle")
    assert engine.words.helpline in turn.reply


def test_a_voice_is_judged_against_its_own_once_enough_is_heard(say, engine):
    usual = []
    for _ in range(TURNS_TO_KNOW + 1):
        say("neutral")
        usual.append(engine.listener.usual)
    assert usual == [None] * TURNS_TO_KNOW + [voice_estimate("neutral").register]
