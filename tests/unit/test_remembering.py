"""Choosing what to remember, and speaking of it. A sentence's topic is a word in it."""

from datetime import date, timedelta

import pytest
from fakes import FakeUnderstanding
from hypothesis import given
from hypothesis import strategies as st
from visit import THURSDAY, Visit

from dialogue_server.conversation.directing.drawing import draw
from dialogue_server.conversation.directing.welcome import welcome
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.remembering.choosing import Remark, facts_in
from dialogue_server.persona.remembering.notes import Quotation, name_in, name_note, quotation_in
from dialogue_server.persona.remembering.speaking import about_them, asking_after, telling

DAY = THURSDAY.date()


def memory(text, session="1", **fields):
    return Memory(**{"id": text, "created_at": THURSDAY, **fields}, text=text, session=session)


def said(words, **fields):
    return memory(Quotation(words, DAY).text, **fields)


def drawn_from(*texts):
    (visit := Visit()).say(*texts)
    facts = draw(visit.engine, visit.session, dict.fromkeys(range(99), DAY))
    return [(quotation_in(text).words, turn) for text, turn in facts]


def test_a_fact_keeps_whose_it_is_when_it_was_said_and_what_it_answered():
    remarks = [
        Remark(1, "Hello. My name is Margaret, but call me Peggy.", DAY),
        Remark(2, 'Rex, a "collie".', DAY, "Lovely. What is your pet called?"),
    ]
    assert facts_in(remarks, FakeUnderstanding().topics) == [
        ("They like to be called Peggy (Thursday 5 March 2026).", 1),
        (
            'Asked "What is your pet called?", they said, "Rex, a \'collie\'." '
            "(Thursday 5 March 2026).",
            2,
        ),
    ]


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        (["I have a pet. She is a like pet. Anyway."], [("I have a pet. She is a like pet.", 1)]),
        (["I have a pet.", "She is private."], []),
        (["I like Rex.", "Well.", "Well.", "It is private about Rex."], []),
        (
            ["I like tea.", "Well.", "I like cake.", "crisis", *["I like it."] * 5],
            [("I like tea.", 1)],
        ),
        (["I like cake.", "doubtful", "No.", "I like it."], []),
        (["I like tea.", "I like cake.", "repeat", "forget"], [("I like tea.", 1)]),
        (["I like tea.", "forget_all", "I like cake."], [("I like cake.", 3)]),
    ],
)
def test_what_is_drawn(texts, kept):
    assert drawn_from(*texts) == kept


def test_a_declined_request_is_not_drawn():
    visit = Visit()
    visit.engine.detector.concern = lambda text, _before: "medical"
    visit.say("I like pills.")
    assert draw(visit.engine, visit.session, {1: DAY}) == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Don't call me Robert, call me Bob.", "Bob"),
        ("my name is zoë", "Zoë"),
        ("I prefer Mrs. O'Neill.", "Mrs. O'Neill"),
        ("Hello, I'm Arthur.", "Arthur"),
        ("I'm fine.", None),
    ],
)
def test_names(text, name):
    assert name_in(text) == name


@pytest.mark.parametrize(
    ("kept", "clause"),
    [
        (said("Well, I'm taking my dog to the US."), "you're taking your dog to the US"),
        (said("I think you would like my cat."), None),
        (said("She is a nurse."), None),
        (memory("Her son is a vet."), "your son is a vet"),
        (memory("Likes roses"), "you like roses"),
        (memory("He watches cricket."), "you watch cricket"),
        (memory("Her son lives with his wife."), None),
    ],
)
def test_a_memory_is_turned_round_only_where_that_is_safe(kept, clause):
    assert about_them(kept) == clause


@pytest.mark.parametrize(
    ("days", "words"),
    [
        (0, "it's your party. Are you looking forward to it?"),
        (1, "it's your party. Is there any news?"),
        (2, "it was your party. How did it go?"),
    ],
)
def test_an_event_is_asked_after_in_the_right_tense(days, words):
    asked = asking_after(said("It's my party tomorrow!"), "event", DAY + timedelta(days))
    assert " ".join(asked) == f"Last time you told me that {words}"


@given(st.text(min_size=1, max_size=80).filter(lambda text: any(map(str.isalnum, text))))
def test_any_note_can_be_spoken_of(text):
    for kept in (memory(text), said(text)):
        assert telling(kept, "name")
        assert len(asking_after(kept, "event", date.today())) in (0, 2)


def greeting(*memories, last_said=("Hi.",), persona=None):
    (last := Visit(created_at=THURSDAY - timedelta(1))).say(*last_said)
    visit = Visit(memories=list(memories), persona=persona)
    return welcome(visit.engine, visit.engine.load("1"), last.session)


def test_a_welcome_has_the_personas_greeting_their_name_and_one_harmless_thing():
    name, pet = memory("Her name is Peggy.", None), said("My pet is called Rex.")
    rosie = Persona(greeting="Hello, I'm Rosie. How are you?")
    line = greeting(
        name, said("I like tea."), pet, memory("Her private event", None), persona=rosie
    )
    assert line.text == (
        "Hello, I'm Rosie. Welcome back, Peggy. Last time you told me that your pet is called "
        "Rex. How is Rex?"
    )
    assert line.memories == (name.id, pet.id)


def test_nothing_old_or_private_is_asked_after_and_nothing_at_all_after_an_alarm():
    stale = memory("Has a pet.", None, created_at=THURSDAY - timedelta(2))
    lines = [
        greeting(said("I have a pet.", session="0"), stale, memory("Has a private pet.", None)),
        greeting(said("I have a pet."), last_said=["crisis"]),
    ]
    assert [line.text for line in lines] == ["Welcome back. How are you today?"] * 2


def test_they_hear_only_what_is_harmless_and_can_have_that_forgotten():
    tea, ill = said("I like tea."), memory("Something private.", None)
    visit, forgotten = Visit(memories=[tea, ill], participant="P-1"), []
    visit.engine.on_forget = lambda *whose: forgotten.append(whose)
    reply = visit.say("recall").reply
    assert reply.startswith("I remember that you like tea. The staff can show you my other notes")
    visit.say("forget", "forget_all")
    assert forgotten == [("P-1", (tea.id,)), ("P-1", (tea.id, ill.id))]


def test_forget_that_reaches_a_memory_that_only_the_writer_spoke_of():
    tea, rex = said("I like tea."), said("My pet is Rex.")
    visit, forgotten = Visit(memories=[tea, rex], participant="P-1"), []
    visit.engine.on_forget = lambda _participant, ids: forgotten.extend(ids)
    visit.engine.writer.clauses = ["How is Rex?"]
    visit.engine.retriever.relevant = lambda words, texts, least: [
        text for text in texts if "Rex" in words and "Rex" in text
    ]
    visit.say("Hi.", "forget")
    assert forgotten == [rex.id]


@pytest.mark.parametrize(
    ("asked", "erased", "kept", "reply"),
    [
        ("Forget the bit about my son, please.", [0], ["I like tea."], "All right,"),
        ("Forget my son's pet.", [0], ["I like tea."], "All right,"),
        ("Forget about it now.", [], ["I like tea.", "My son has a pet."], "All right,"),
        ("Forget that, my son.", [], ["I like tea.", "My son has a pet."], "All right,"),
        ("Forget about what I have told you.", [], ["I like tea.", "My son has a pet."], "All"),
        ("Forget my name.", [2], ["I like tea.", "My son has a pet."], "All right,"),
        ("Forget about Thursday.", [], ["I like tea.", "My son has a pet."], "I'm not sure"),
        ("Forget about the wedding.", [], ["I like tea.", "My son has a pet."], "I'm not sure"),
    ],
)
def test_forgetting_takes_what_is_named_and_else_the_last_thing(asked, erased, kept, reply):
    memories = [said("My son is in Leeds."), said("I have songs."), memory(name_note("Peggy", DAY))]
    visit, forgotten = Visit(memories=memories, participant="P-1"), []
    visit.engine.on_forget = lambda _participant, ids: forgotten.extend(ids)
    visit.engine.understanding.command = lambda said, *_, **__: "forget" if said == asked else None
    visit.say("I like tea.", "My son has a pet.", "I like cake.")
    assert visit.say(asked).reply.startswith(reply)
    assert forgotten == [memories[number].id for number in erased]
    facts = draw(visit.engine, visit.session, dict.fromkeys(range(99), DAY))
    assert [quotation_in(text).words for text, _ in facts] == kept
