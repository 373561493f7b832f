"""When a turn ends and what interrupts one, on a virtual clock."""

from itertools import pairwise

import pytest
from fakes import CLAUSES, MemoryStore
from hypothesis import given, settings
from hypothesis import strategies as st
from talk import Talk, finish, hum, kinds, silence, vowel

from audio_affect.sound import RATE, to_pcm
from dialogue_server.conversation.events import Interrupt, Speaking, Text
from dialogue_server.conversation.turn_taking.interjections import interjection

WHOLE = " ".join(CLAUSES)
ANSWER = ["heard", "affect", "say", "say", "say", "turn"]


@pytest.fixture
def talk(store):
    return Talk(store)


@pytest.mark.parametrize(
    ("silence_ms", "extra_ms", "wait"), [(None, 0, 0.2), (None, 1800, 2), (900, 0, 0.9)]
)
def test_the_wait_follows_the_judge_and_the_setting(store, silence_ms, extra_ms, wait):
    talk = Talk(store, silence_ms=silence_ms)
    talk.hears("I went to see my", extra_ms)
    talk.play(vowel(1))
    last_sound = talk.engine.clock.now
    talk.play(silence(3))
    assert talk.when("say") - last_sound == pytest.approx(wait, abs=0.03)
    assert kinds(talk.events) == ["speech_started", *ANSWER]
    assert len(talk.engine.agent.scripts) == 1


def test_speech_after_a_hesitation_joins_the_turn_and_gets_a_nod(talk):
    talk.hears("I went to see my", 1800)
    talk.play(vowel(1), silence(1.5))
    assert (kinds(talk.events), talk.cues(), talk.history()) == (["speech_started"], ["nod"], [])
    talk.hears("I went to see my gran.")
    talk.play(vowel(0.4), silence(1))
    assert talk.history() == [("I went to see my gran.", WHOLE, False)]
    assert len(talk.engine.listener.samples) > 2.9 * RATE


def test_speech_before_a_slow_reply_joins_the_turn_and_the_robot_shows_thinking(talk):
    talk.play(vowel(0.5), silence(0.9), jobs=0)
    assert talk.cues() == []
    talk.play(silence(0.6), vowel(0.5), jobs=0)
    talk.play(silence(1))
    assert (talk.cues(), len(talk.history())) == (["thinking"], 1)


def test_a_click_in_a_pause_does_not_restart_the_reply(talk):
    talk.hears("Well.", 600)
    talk.play(vowel(1), silence(0.3), vowel(0.02), silence(1))
    assert len(talk.engine.agent.scripts) == len(talk.history()) == 1


def test_resumed_speech_abandons_the_work_under_way(talk):
    talk.play(vowel(0.3), silence(0.16), jobs=0)
    job = talk.manager.next_job()
    talk.play(vowel(0.1), jobs=0)
    assert job.abandoned


def test_words_are_heard_while_the_person_talks_and_a_long_turn_is_heard_in_parts(talk):
    talk.hears("and so on", 1800)
    talk.play(*[vowel(2), silence(0.3)] * 7, vowel(1))
    assert talk.engine.agent.words_ahead[-1] == "and so"
    assert [round(cut / RATE) for cut in talk.engine.listener.notes.cuts] == [7, 14]


def test_audio_that_stops_arriving_is_taken_for_silence(talk):
    talk.play(vowel(1))
    for _ in range(7):
        assert talk.history() == []
        talk.engine.clock.now += 0.15
        talk.note(talk.manager.tick() + finish(talk.manager) + talk.manager.tick())
    assert len(talk.history()) == 1


def test_a_failed_head_start_is_tried_again_as_a_turn(talk):
    talk.engine.agent.before_reading = lambda said: 1 / 0
    talk.play(vowel(0.5), silence(0.3))
    talk.engine.agent.before_reading = lambda said: None
    talk.play(silence(0.5))
    assert talk.history() == [("I'm fine.", WHOLE, False)]


def test_speech_silences_the_robot_at_once_and_history_holds_what_it_began(talk):
    talk.start_robot_talking()
    talk.hears("Wait, listen.")
    onset = talk.engine.clock.now
    talk.play(vowel(1), silence(1))
    assert kinds(talk.events) == ["speech_started", "hold", "stop", "turn", *ANSWER]
    assert talk.when("hold") - onset == pytest.approx(0.1, abs=0.021)
    assert talk.engine.agent.scripts[-1].exchanges == [("Hello", "First.")]


def test_no_more_is_written_while_the_robot_is_held(talk):
    talk.send(Text(text="Hello"), jobs=3)
    talk.hears("No!")
    talk.play(vowel(0.2), jobs=0)
    talk.play(silence(1))
    assert talk.history()[0] == ("Hello", "First.", True)


@pytest.mark.parametrize(
    ("sound", "words", "signals"),
    [
        (hum, "Mm-hmm.", ["heard"]),
        (hum, "Thank you.", ["heard"]),
        (vowel, "Yeah.", ["hold", "heard", "resume"]),
        (vowel, "", ["hold", "heard", "resume"]),
        (vowel, "First. Second.", ["hold", "heard", "resume"]),
    ],
)
def test_a_hum_a_yeah_a_cough_and_an_echo_leave_the_reply_whole(talk, sound, words, signals):
    talk.start_robot_talking()
    talk.hears(words)
    talk.play(sound(0.3), silence(1))
    assert kinds(talk.events) == ["speech_started", *signals]
    assert talk.history() == [("Hello", WHOLE, False)]


def test_a_long_echo_holds_the_robot_only_until_it_is_recognised(talk):
    talk.start_robot_talking()
    talk.hears("First. Second.")
    talk.play(vowel(2))
    assert kinds(talk.events) == ["speech_started", "hold", "resume"]


def test_yeah_over_the_closing_question_is_its_answer(talk):
    talk.engine.writer.clauses = ["Poor you.", "Did it hurt?"]
    talk.start_robot_talking(clause=1)
    talk.hears("Yeah.")
    talk.play(vowel(0.3), silence(1))
    assert talk.history()[1][0] == "Yeah."


def test_a_robot_that_never_reports_an_end_is_not_talking_for_ever(talk):
    talk.start_robot_talking()
    talk.hears("Yeah.")
    talk.play(silence(8), vowel(0.3), silence(1))
    assert kinds(talk.events) == ["turn", "speech_started", *ANSWER]
    assert talk.history()[0] == ("Hello", "First.", True)


def test_clauses_that_are_begun_late_are_put_back_on_record(talk):
    talk.start_robot_talking()
    talk.play(silence(8))
    talk.send(Speaking(turn=1, clause=2, state="started"))
    assert talk.history() == [("Hello", WHOLE, False)]


def test_a_reply_is_not_overdue_while_it_waits_behind_another(talk):
    talk.start_robot_talking()
    talk.send(Text(text="Again"))
    for clause in (1, 2):
        talk.engine.clock.now += 5
        talk.send(Speaking(turn=1, clause=clause, state="started"))
    assert talk.history() == [("Hello", WHOLE, False), ("Again", WHOLE, False)]


@pytest.mark.parametrize(
    ("heard", "kind"),
    [
        *((text, "backchannel") for text in ("Mm-hm.", "Uh-huh", "Oh, I see.", "Okay, yeah")),
        *((text, "speech") for text in ("No.", "Stop!", "Yeah, but why?", "Mum", "m" * 500 + "x")),
        ("sorry about your dog", "echo"),
    ],
)
def test_interjections(heard, kind):
    assert interjection(heard, 200, "I'm so sorry about your dog.") == kind


def test_a_clause_is_stored_before_it_is_sent(talk):
    talk.send(Text(text="Hello"), jobs=3)
    assert (kinds(talk.events)[-1], talk.history()) == ("say", [("Hello", "First.", True)])


@pytest.mark.parametrize(
    ("again", "turns"), [("my brother is", 1), ("My brother isn't well.", 1), ("My cat is ill.", 2)]
)
def test_words_that_went_unanswered_and_come_again_are_one_turn(store, again, turns):
    talk = Talk(store, reports=True)
    talk.send(Text(text="My brother is"))
    talk.manager.leave()
    finish(talk.manager)
    assert talk.history() == [("My brother is", "", True)]
    talk.manager = type(talk.manager)(talk.engine, talk.id)
    talk.send(Text(text=again))
    assert talk.history()[turns - 1 :] == [(again, WHOLE, False)]


MESSAGES = {
    "typing": Text(text="Hello"),
    "begun": Speaking(clause=0, state="started"),
    "spoken": Speaking(clause=2, state="finished"),
    "touch": Interrupt(),
}
SOUNDS = {"talk": vowel(0.3), "hum": hum(0.2), "pause": silence(0.16), "gap": silence(0.7)}
HEARINGS = {
    "done": ("Stop it.", 0),
    "more": ("and my", 900),
    "yeah": ("Yeah.", 0),
    "cough": ("", 0),
}
MOVES = [*MESSAGES, *SOUNDS, *SOUNDS, *HEARINGS, *["take a job", "run it", "finish it"] * 3, "work"]


def test_any_order_of_events_ends_with_every_turn_whole_and_the_robot_free():
    @settings(max_examples=150)
    @given(st.lists(st.sampled_from(MOVES), max_size=40), st.booleans(), st.booleans())
    def check(moves, reports, leaves):
        talk, job, outcome = Talk(MemoryStore(), reports=reports), None, None

        def work_on(move):
            nonlocal job, outcome
            job = job or talk.manager.next_job()
            if job and move != "take a job":
                outcome = outcome or _outcome_of(job)
            if outcome and move == "finish it":
                talk.note(talk.manager.finish(outcome))
                job = outcome = None

        for move in moves:
            if move in MESSAGES:
                talk.send(MESSAGES[move], jobs=0)
            elif move in SOUNDS:
                talk.engine.clock.now += len(SOUNDS[move]) / RATE
                talk.send(to_pcm(SOUNDS[move]), jobs=0)
            elif move in HEARINGS:
                talk.hears(*HEARINGS[move])
            else:
                for _ in range(9 if move == "work" else 1):
                    work_on("finish it" if move == "work" else move)
        if leaves:
            talk.manager.leave()
        work_on("finish it")
        talk.send(to_pcm(silence(2.1)))
        assert not talk.manager.engaged
        _check_events(talk, moves.count("typing"), leaves)

    check()


def _outcome_of(job):
    try:
        result = job.run()
    except Exception as error:
        failure = error

        def fail():
            raise failure

        return fail
    return lambda: result


def _check_events(talk, typed, left):
    turns = talk.store.load(talk.id).turns
    announced = {event.turn.index: event.turn for event in talk.events if event.type == "turn"}
    assert turns == [announced[index] for index in range(1, len(announced) + 1)]
    says = [event for event in talk.events if event.type == "say"]
    for turn in turns:
        sent = " ".join(say.text for say in says if say.turn == turn.index)
        assert turn.reply in sent
        assert turn.interrupted or turn.reply == WHOLE
    for before, after in pairwise(says):
        assert after.clause == 0 or (after.turn, after.clause) == (before.turn, before.clause + 1)
    answered = sum(event.type == "heard" and event.text == "Hello" for event in talk.events)
    assert answered == typed or "error" in kinds(talk.events)
    signals = [kind for kind in kinds(talk.events) if kind in ("hold", "resume", "stop")]
    pairs = set(pairwise(["stop", *signals]))
    assert not pairs & {("hold", "hold"), ("stop", "resume"), ("resume", "resume")}
    assert left or signals[-1:] != ["hold"]
