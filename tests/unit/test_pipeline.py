"""A turn's stages, each alone, and the seam for a writer."""

import pytest
from fakes import fake_engine, text_feeling
from hypothesis import given
from hypothesis import strategies as st
from talk import Talk, silence, vowel

from dialogue_server.affect.estimates import Affect
from dialogue_server.causality.finder import Finding
from dialogue_server.conversation.care import Care
from dialogue_server.conversation.conditions import EVERYTHING, Condition
from dialogue_server.conversation.events import Interrupt, Text
from dialogue_server.conversation.pipeline.analyse import Analysis, analyse
from dialogue_server.conversation.pipeline.plan import plan_turn
from dialogue_server.conversation.pipeline.respond import Response
from dialogue_server.conversation.pipeline.transcribe import Transcript
from dialogue_server.safety.fixed_words import FixedWords
from dialogue_server.settings import Settings
from dialogue_server.text import SPEAKABLE
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.filter import WHEN_NOTHING_WILL_DO, ReplyFilter
from dialogue_server.writers.protocol import Writer

WORDS = FixedWords.of(Settings())


class EchoWriter(Writer):
    name, closed = "echo", 0

    def write(self, request):
        try:
            yield f"You said **{request.said}**"
            yield "You fool."
            yield "Never reached."
        finally:
            self.closed += 1


@pytest.fixture
def talk(store):
    talk = Talk(store)
    talk.engine.writer = EchoWriter()
    talk.engine.screen.allows = lambda clause, feeling, careful: "fool" not in clause
    return talk


def test_a_plugged_in_writer_is_screened_spoken_and_recorded(talk):
    talk.send(Text(text="hello."))
    assert [event.text for event in talk.events if event.type == "say"] == ["You said hello."]
    assert talk.history() == [("hello.", "You said hello.", False)]
    assert (talk.events[-1].turn.writer, talk.engine.writer.closed) == ("echo", 1)


@pytest.mark.parametrize(("is_small", "reply"), [(False, "Why? To get across."), (True, "Why?")])
def test_only_the_small_writer_is_stopped_at_its_question(talk, is_small, reply):
    talk.engine.writer.write = lambda request: (clause for clause in ["Why?", "To get across."])
    if is_small:
        talk.engine.small_writer = talk.engine.writer
    talk.send(Text(text="A joke, please."))
    assert talk.history() == [("A joke, please.", reply, False)]


def test_a_discarded_head_start_closes_its_writer(talk):
    talk.hears("I went to see my", 1800)
    talk.play(vowel(1), silence(0.5))
    kept_alive = talk.manager.microphone.turn.head_start
    assert (kept_alive.ready, talk.engine.writer.closed) == (True, 0)
    talk.play(vowel(0.2))
    assert talk.engine.writer.closed == 1


def test_a_head_start_discarded_in_mid_step_closes_its_writer_after_it(talk):
    def speak_on(clause, feeling, careful):
        turn.go_on()
        return True

    talk.play(vowel(1), silence(0.14), jobs=0)
    turn, talk.engine.screen.allows = talk.manager.microphone.turn, speak_on
    while not talk.engine.writer.closed:
        job = talk.manager.next_job()
        talk.manager.finish(job.run)
    assert turn.head_start is None


def test_an_interruption_closes_the_writer(talk):
    talk.send(Text(text="hello."), jobs=3)
    assert talk.engine.writer.closed == 0
    talk.send(Interrupt())
    assert talk.engine.writer.closed == 1


def sad(**fields):
    feeling = text_feeling("sad")
    return Analysis(Briefing("Pepper"), "Oh.", Affect(text=feeling, fused=feeling), **fields)


def test_analysis_stores_nothing(store):
    session = store.create("Pepper", None)
    analysis = analyse(fake_engine(store), session, Transcript("crisis"))
    assert (analysis.index, analysis.care.concern, analysis.feeling.emotion) == (
        1,
        "crisis",
        "neutral",
    )
    assert store.load(session.id).turns == []


@pytest.mark.parametrize(
    ("concern", "condition", "mode", "expected"),
    [
        (None, "fused", "automatic", ("agent", "gentle", False)),
        (None, "fused", "approval", ("agent", "gentle", True)),
        (None, "fused", "muted", (None, "gentle", False)),
        (None, "neutral", "automatic", ("fixed", "attentive", False)),
        ("medical", "fused", "automatic", ("fixed", "calm", False)),
        ("crisis", "neutral", "approval", ("fixed", "gentle", False)),
    ],
)
def test_the_plan(concern, condition, mode, expected):
    plan = plan_turn(sad(care=Care(concern)), Condition.model_validate(condition), mode, WORDS)
    assert (plan.author, plan.behaviour.expression, plan.needs_approval) == expected
    assert (not plan.clauses and plan.author is not None) == (plan.author == "agent")


def test_the_writer_is_asked_only_when_a_clause_is(store):
    engine, plan = fake_engine(store), plan_turn(sad(), EVERYTHING, "automatic", WORDS)
    response = Response(engine, store.create("Pepper", None), sad(), Finding(), plan)
    assert engine.writer.requests == []
    assert (next(response.clauses), engine.writer.emotions) == ("First.", ["sad"])


def filtered(clauses, earlier=()):
    guard = ReplyFilter(earlier, "sad", lambda text: "bad" not in text)
    return list(guard.apply(clause for clause in clauses))


@pytest.mark.parametrize(
    ("written", "said"),
    [
        (["One.", "Two.", "Three."], ["One.", "Two."]),
        (["Why?", "Because."], ["Why?"]),
        (["Said before.", "New."], ["New."]),
        (["Good.", "A bad idea.", "Try it."], ["Good."]),
        (["word " * 49], [WHEN_NOTHING_WILL_DO[0]]),
    ],
)
def test_the_filter_holds_any_writer_to_the_same_rules(written, said):
    assert filtered(written, ["Said before."]) == said


def test_one_question_is_not_counted_as_a_sentence():
    guard = ReplyFilter([], "sad", lambda text: True, stops_at_question=False)
    written = ["Here's one.", "Why?", "Who knows?", "Nobody."]
    assert list(guard.apply(clause for clause in written)) == written[:3]


@pytest.mark.parametrize(
    ("opening", "rest", "passes"),
    [
        ("You could say, Mum,", "I lost my job.", True),
        ("Tell her, I'm sorry,", "I lost my job.", True),
        ("I have to say,", "I lost my job.", False),
        ("You could say, Mum,", "you are bad.", False),
    ],
)
def test_words_suggested_to_the_person_are_not_the_robots_own(opening, rest, passes):
    guard = ReplyFilter([], "sad", lambda text: not (text.startswith("I lost") or "bad" in text))
    assert (rest in guard.apply(clause for clause in [opening, rest])) == passes


@given(st.lists(st.text()))
def test_whatever_is_written_something_speakable_is_said(written):
    assert (said := filtered(written))
    assert all(SPEAKABLE.fullmatch(clause) for clause in said)
