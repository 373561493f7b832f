"""People who pause, are misheard or sit by a television, on a virtual clock."""

import numpy as np
import pytest
from fakes import CLAUSES, MemoryStore, text_feeling
from talk import Talk, kinds, silence, vowel

from audio_affect.listener import Hearing
from audio_affect.sound import RATE, to_pcm
from audio_affect.speaker import KnownVoice, Voiceprint, Voiceprints, loudness_db
from audio_affect.whisper.loops import is_looping, without_loop
from dialogue_server.agent.agent import Reading
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.events import Speaking, Text
from dialogue_server.conversation.mishearing import MISHEARD_WORDS
from dialogue_server.conversation.pipeline.appraise import appraise
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.turn_taking.pauses import Pauses
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.persona import Persona

WHOLE = " ".join(CLAUSES)
FIRST, BOTH = "I saw the vet today.", "I saw the vet today. He can't do any more."
THEIRS, ANOTHERS = np.eye(2)


def two_sentences(talk, pause, first=FIRST, both=BOTH):
    talk.hears(first)
    talk.play(vowel(0.5), silence(pause))
    talk.hears(both)
    talk.play(vowel(0.5), silence(1.2))


@pytest.mark.parametrize("reports", [False, True])
def test_speech_that_resumes_as_the_robot_begins_is_one_turn_on_record(store, reports):
    talk = Talk(store, reports=reports)
    two_sentences(talk, 0.8)
    assert talk.history() == [(BOTH, WHOLE, False)]
    assert talk.engine.agent.scripts[-1].exchanges == []
    assert kinds(talk.events).count("stop") == 1
    last = talk.events[-1].turn
    assert (last.index, last.heard) == (1, BOTH)
    assert store.load(talk.id).turns[0].speech_ms > 1400


@pytest.mark.parametrize(("pause", "first"), [(1.6, FIRST), (0.8, "crisis")])
def test_later_speech_is_a_turn_of_its_own_and_an_alarm_is_never_replaced(pause, first):
    talk = Talk(MemoryStore())
    two_sentences(talk, pause, first, "Never mind.")
    assert [heard for heard, _, _ in talk.history()] == [first, "Never mind."]


@pytest.mark.parametrize("sound", ["", "Yeah."])
def test_a_cough_or_a_yeah_as_the_robot_begins_withdraws_nothing(sound):
    talk = Talk(MemoryStore())
    two_sentences(talk, 0.8, both=sound)
    assert (talk.history(), "stop" in kinds(talk.events)) == ([(FIRST, WHOLE, False)], False)


def test_a_quick_answer_to_a_reply_that_was_heard_out_is_a_new_turn():
    talk = Talk(MemoryStore(), reports=True)
    talk.play(vowel(0.5), silence(0.7))
    talk.send(Speaking(turn=1, clause=2, state="finished"))
    talk.play(vowel(0.5), silence(1))
    assert len(talk.history()) == 2


def test_clips_from_a_client_that_waits_between_them_are_separate_turns():
    talk = Talk(MemoryStore())
    talk.play(vowel(0.5), silence(0.3))
    talk.engine.clock.now += 0.7
    talk.play(vowel(0.5), silence(0.5))
    assert len(talk.history()) == 2


def test_clips_that_come_quicker_than_speech_are_separate_turns():
    talk = Talk(MemoryStore())
    for _ in range(2):
        talk.send(to_pcm(np.concatenate([silence(0.3), vowel(0.5), silence(0.5)])))
    assert len(talk.history()) == 2


def test_a_turn_is_not_rejoined_across_another():
    talk = Talk(MemoryStore())
    talk.play(vowel(0.5), silence(0.5))
    talk.send(Text(text="Hello"))
    talk.play(vowel(0.5), silence(0.5))
    assert len(talk.history()) == 3


def test_a_person_who_was_cut_off_is_given_longer_next_time():
    talk = Talk(MemoryStore())
    two_sentences(talk, 0.8)
    talk.play(silence(1.2))
    talk.events, talk.times = [], []
    two_sentences(talk, 0.8)
    assert (kinds(talk.events).count("heard"), len(talk.history())) == (1, 2)


def test_one_stray_pause_does_not_slow_a_brisk_talker():
    pauses = Pauses()
    for longest in (0, 0, 900):
        pauses.note(longest, replaces=False)
    assert pauses.wait_ms == 0
    pauses.note(700, replaces=False)
    assert 700 < pauses.wait_ms < 900


@pytest.mark.parametrize(("emotion", "wait"), [("sad", 0.9), ("joyful", 0.2)])
def test_a_grave_thought_is_given_longer(emotion, wait):
    talk = Talk(MemoryStore())
    talk.engine.agent.read = lambda _, __, said: Reading(said, text_feeling(emotion), (0, 0), [])
    talk.play(vowel(0.5))
    last_sound = talk.engine.clock.now
    talk.play(silence(1.2))
    assert talk.when("say") - last_sound == pytest.approx(wait, abs=0.03)


def turn_for(talk, hearing):
    talk.engine.listener.hearing = hearing
    return Reply(talk.engine, talk.id, Utterance(samples=vowel(1))).complete()


def test_an_unsure_hearing_is_asked_for_again_once_and_then_answered():
    talk, hearing = Talk(MemoryStore()), Hearing("Big dog day.", None, None, "en", "unsure")
    first, second = turn_for(talk, hearing), turn_for(talk, hearing)
    assert (first.misheard, first.reply) == ("unsure", " ".join(MISHEARD_WORDS["unsure"]))
    assert (second.misheard, second.reply) == (None, WHOLE)


def test_crying_gets_one_gentle_question():
    talk, hearing = Talk(MemoryStore()), Hearing("", None, misheard="wordless")
    turn = turn_for(talk, hearing)
    assert (turn.heard, turn.behaviour.expression, turn.reply[-1]) == ("", "gentle", "?")
    with pytest.raises(NoSpeechError):
        turn_for(talk, hearing)


def test_another_language_leaves_no_words_on_record():
    talk = Talk(MemoryStore())
    turn = turn_for(talk, Hearing("", None, None, "de", "language", "That's the fridge."))
    assert (turn.heard, turn.language, turn.reply) == ("", "de", *MISHEARD_WORDS["language"])
    appraisal = appraise(talk.engine, Utterance(samples=vowel(1)))
    assert (appraisal.heard, appraisal.language, appraisal.misheard) == ("", "de", "language")


@pytest.mark.parametrize(("language", "misheard"), [("zh", "language"), (None, None)])
def test_a_cry_for_help_is_answered_though_it_seemed_foreign_or_distant(language, misheard):
    turn = turn_for(Talk(MemoryStore()), Hearing("", None, None, language, misheard, "crisis"))
    assert (turn.heard, turn.safety, turn.misheard) == ("crisis", "crisis", None)


@pytest.mark.parametrize(
    ("words", "rival", "heard", "safety"),
    [
        ("Health.", "assistance", "assistance", "assistance"),
        ("Health.", "Wealth.", "Health.", None),
        ("Bye.", "crisis", "Bye.", None),
        ("emergency", "assistance", "emergency", "emergency"),
    ],
)
def test_a_close_second_hearing_counts_only_if_it_alone_is_urgent(words, rival, heard, safety):
    turn = turn_for(Talk(MemoryStore()), Hearing(words, None, None, "en", rivals=("Elf.", rival)))
    assert (turn.heard, turn.safety) == (heard, safety)


def test_the_recogniser_is_told_the_names_that_the_robot_knows():
    talk, told = Talk(MemoryStore()), []
    facts = "Siobhan runs bingo on Mondays. The cook is Émile.", "The fair is on a Friday in July."
    talk.engine.persona = Persona(name="Nao", facts=facts)
    listener = talk.engine.listener
    listener.language_of = lambda word: "en" if word == "The" else None
    listener.hear = lambda _, __, notes, ___: told.append(notes.names) or listener.hearing
    turn_for(talk, listener.hearing)
    assert told == [("Nao", "Siobhan", "Émile")]


@pytest.mark.parametrize(
    ("below_db", "voice", "distant"),
    [(18, ANOTHERS, True), (18, THEIRS, False), (5, ANOTHERS, False)],
)
def test_a_voice_is_distant_only_if_it_is_both_faint_and_anothers(below_db, voice, distant):
    known, heard = KnownVoice(), Voiceprint(-20 - below_db, voice)
    prints = Voiceprints({"likeness": np.array([[0.1, 0.4], [0.3, 0.6]])})
    assert not known.is_distant(heard, prints)
    known.learn(Voiceprint(-20, THEIRS))
    assert known.is_distant(heard, prints) == distant


def test_beside_a_television_a_faint_voice_must_be_more_like_the_persons():
    known, heard = KnownVoice(), Voiceprint(-38, np.array([0.5, 0.75**0.5]))
    prints = Voiceprints({"likeness": np.array([[0.1, 0.4], [0.3, 0.6]])})
    known.learn(Voiceprint(-20, THEIRS))
    assert not known.is_distant(heard, prints)
    known.overhear(-38)
    assert known.is_distant(heard, prints)


@pytest.mark.parametrize(("television", "level_db"), [(True, -20), (False, -38)])
def test_faint_turns_become_the_persons_level_only_in_a_quiet_room(television, level_db):
    known = KnownVoice()
    known.learn(Voiceprint(-20, THEIRS))
    if television:
        known.overhear(-38)
    for _ in range(3):
        known.learn(Voiceprint(-38, THEIRS))
    assert known.level_db == level_db


def test_a_knock_does_not_make_a_faint_voice_near():
    faint = vowel(2) / 8
    knocked = faint.copy()
    knocked[3200:3520] *= 8
    assert loudness_db(knocked) == pytest.approx(loudness_db(faint), abs=1)


@pytest.fixture
def by_a_television():
    """The person has spoken, and then the television."""
    talk = Talk(MemoryStore())
    listener = talk.engine.listener

    def hear(samples, usual=None, notes=None, with_voice=True):
        level = loudness_db(samples)
        notes.is_distant = notes.known.is_faint(level)
        notes.distant_db = level if notes.is_distant else None
        notes.voiceprint = Voiceprint(level, THEIRS)
        return Hearing("" if notes.is_distant else "Hello.", None, ("a cadence",))

    listener.hear = hear
    listener.words = lambda samples, notes: hear(samples, notes=notes).words or "The news."
    talk.play(vowel(0.5), silence(1.6), vowel(0.5) / 8, silence(0.8))
    assert len(talk.history()) == 1
    talk.events, talk.times = [], []
    return talk


def test_a_television_neither_holds_nor_stops_the_robot(by_a_television):
    by_a_television.start_robot_talking()
    by_a_television.send(Speaking(turn=2, clause=0, state="started"))
    by_a_television.play(vowel(1) / 8, silence(0.5))
    assert kinds(by_a_television.events) == ["speech_started", "heard"]


def test_a_television_does_not_keep_the_persons_turn_open(by_a_television):
    by_a_television.play(vowel(0.5), vowel(0.5) / 8)
    assert len(by_a_television.history()) == 2


def test_the_persons_voice_is_forgotten_after_five_silent_minutes(by_a_television):
    by_a_television.engine.clock.now += 301
    by_a_television.play(vowel(0.5) / 8, silence(0.5))
    assert len(by_a_television.history()) == 2


def test_the_person_is_parted_from_a_television_that_was_talking_first():
    known, sound = KnownVoice(), np.concatenate([vowel(2) / 8, vowel(1)])
    known.learn(Voiceprint(loudness_db(vowel(1)), THEIRS))
    assert known.steps_in(sound) is None
    known.overhear(loudness_db(vowel(1) / 8))
    assert known.steps_in(sound) == pytest.approx(1.75 * RATE, abs=400)


@pytest.mark.parametrize(
    ("text", "frames", "stopped", "kept"),
    [
        ("Dance, dance, dance.", 40, True, "Dance"),
        ("tree tree tree tree tree tr", 50, False, "tree"),
        ("I said go on, go on, go on, go", 200, False, "I said go on"),
        ("Ha-ha-ha-ha-ha-ha-ha-ha-h", 50, False, "Ha"),
        ("No, no, no.", 70, True, "No, no, no."),
        ("Three two two seven.", 120, True, "Three two two seven."),
        ("How are you?", 40, True, "How are you?"),
    ],
)
def test_a_loop_is_said_once_and_a_real_repeat_is_kept(text, frames, stopped, kept):
    assert without_loop(text, frames, stopped) == kept


def test_decoding_gives_up_on_a_loop():
    assert is_looping([5, *[1, 2] * 8])
    assert not is_looping([5, *[1, 2] * 3])
