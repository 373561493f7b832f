"""Conditions, enrolment and greetings."""

from collections import Counter

import pytest
from fakes import CLAUSES, text_feeling
from lab import Lab, tone
from pydantic import ValidationError

from audio_affect.listener import Listener
from dialogue_server.agent.agent import Reading
from dialogue_server.conversation.conditions import Condition
from dialogue_server.conversation.errors import ConflictError, RefusedError
from dialogue_server.models import load_listener
from dialogue_server.settings import Settings
from dialogue_server.store.studies import Consent, Design


@pytest.fixture
def lab(store):
    """Its person says joyful words in a sad voice."""
    lab = Lab(store)
    lab.engine.agent.read = lambda _context, _script, said: Reading(
        said, text_feeling("joyful"), (), []
    )
    return lab


def turn_under(lab, condition, text="I won the race", samples=None):
    turn = lab.say(lab.begin(lab.enrol(condition)), text, samples)
    assert turn.condition == condition
    return turn


def test_each_condition_answers_its_own_estimate(lab):
    fused, text, voice = (
        turn_under(lab, name, samples=tone(1)) for name in ("fused", "text-only", "voice-only")
    )
    assert (fused.affect.mismatch, fused.author) == (True, "fixed")
    assert (text.affect.voice, text.affect.fused) == (None, text.affect.text)
    assert (voice.affect.text.emotion, voice.affect.fused.emotion) == ("joyful", "sad")
    assert lab.engine.writer.emotions == ["joyful", "sad"]
    assert turn_under(lab, "voice-only").affect.fused.emotion == "neutral"


def test_causes_and_gestures_can_be_switched_off(lab):
    turns = [turn_under(lab, name) for name in ("fused", "no-causes", "no-gestures")]
    assert [(bool(turn.causes), turn.behaviour.gesture) for turn in turns] == [
        (True, "celebrate"),
        (False, "celebrate"),
        (True, None),
    ]


def test_the_control_measures_a_feeling_and_does_not_answer_it(lab):
    turn = turn_under(lab, "neutral")
    assert (turn.affect.fused.emotion, turn.behaviour.expression) == ("joyful", "attentive")
    assert (turn.reply, lab.engine.writer.emotions) == ("I see. Please go on.", [])


@pytest.mark.parametrize("condition", ["neutral", "wizard", "voice-only"])
def test_no_condition_switches_off_the_crisis_reply(lab, condition):
    turn = turn_under(lab, condition, "crisis")
    assert (turn.safety, "116 123" in turn.reply) == ("crisis", True)


def test_voice_emotion_has_an_off_switch(store, speech):
    lab = Lab(store, voice_emotion=False)
    real = load_listener(Settings(device="cpu"))
    lab.engine.listener = Listener(real._whisper, estimator=None)  # so that any use of it fails
    turn = lab.say(lab.begin(), samples=speech("Good morning."))
    assert ("good morning" in turn.heard.lower(), turn.affect.voice) == (True, None)
    assert turn.reply == " ".join(CLAUSES)


def test_a_condition_can_be_given_as_text():
    assert Condition.model_validate(" still: affect=text, gestures=off,") == Condition(
        name="still", affect="text", gestures=False
    )
    assert Condition.model_validate("neutral:gestures=no").empathy is False
    for text, cause in {
        "fuzed": "choose from",
        "a:gesture=off": "gesture",
        "../a:causes=0": "a letter",
    }.items():
        with pytest.raises(ValidationError, match=cause):
            Condition.model_validate(text)
    with pytest.raises(ValidationError, match="same name"):
        Design(name="pilot", conditions=["fused", "fused"])


def test_enrolment_keeps_the_conditions_in_balance(either_store):
    studies = either_store.studies
    studies.create(design := Design(name="trio", conditions=["fused", "neutral", "wizard"]))
    people = [studies.enrol("trio", Consent()) for _ in range(7)]
    assert sorted(Counter(person.condition for person in people).values()) == [2, 2, 3]
    assert studies.participants("trio") == people
    assert studies.participant(f" {people[0].id.lower()}") == people[0]
    with pytest.raises(RefusedError, match="fused, neutral, wizard"):
        studies.enrol("trio", Consent(), "text-only")
    with pytest.raises(ConflictError, match="simulated"):
        studies.enrol("trio", Consent(), simulated=True)
    with pytest.raises(ConflictError, match="already"):
        studies.create(design)


def test_only_a_conversation_with_no_words_can_be_assigned(lab):
    session = lab.store.assign(lab.begin(), person := lab.enrol(), "wizard")
    assert (session.participant, session.study, session.mode) == (person, "pilot", "approval")
    with pytest.raises(ConflictError, match="has begun"):
        lab.store.assign(lab.talk(None, "Hello"), person, None)


def test_someone_who_agreed_is_greeted_once_with_their_last_topic(lab):
    person = lab.enrol(memory=True)
    assert lab.greet(lab.begin(person)) is None
    lab.talk(person, "I like cake.")
    lab.talk(person, "My pet is called Rex.")
    turn = lab.greet(session_id := lab.begin(person))
    assert (
        turn.reply == "Welcome back. Last time you told me that your pet is called Rex. How is Rex?"
    )
    assert (turn.heard, turn.author, lab.greet(session_id)) == ("", "greeting", None)
    assert lab.say(session_id, "Fine thanks").index == 2


@pytest.mark.parametrize(
    ("condition", "memory", "said", "greeting"),
    [
        ("fused", False, ["I like races"], None),
        ("neutral", True, ["I like races"], None),
        ("fused", True, ["I like my uncle", "crisis"], "Welcome back. How are you today?"),
        ("fused", True, ["It is private, but I like it"], "Welcome back. How are you today?"),
    ],
)
def test_some_things_are_not_brought_up(lab, condition, memory, said, greeting):
    lab.talk(person := lab.enrol(condition, memory=memory), *said)
    turn = lab.greet(lab.begin(person))
    assert (turn and turn.reply) == greeting
