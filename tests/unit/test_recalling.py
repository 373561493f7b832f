"""An answer about the person's own life needs something that they told."""

import pytest
from fakes import text_feeling

from dialogue_server.causality.finder import Finding
from dialogue_server.persona.persona import Persona
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.default.recalling import is_supported
from dialogue_server.writers.protocol import Request

TOLD = ["Hi, I'm Tom and I'm 7.", "I love my dog, he's got fleas.", "We went to a castle."]
TOLD += ["My one son is Will.", "Have I got a cat?", "My rat is Nibs, do you like rats?"]


def supported(said, draft, told=TOLD, situation=None, role=None, **more):
    exchanges = [(line, "Is it a poodle?") for line in told]
    script = Briefing("Pepper", situation, exchanges, persona=Persona(role=role))
    request = Request(script, said, text_feeling("sad"), "sad", Finding(), "", None, bool, **more)
    return is_supported(draft, request)


@pytest.mark.parametrize(
    ("said", "draft"),
    [
        ("What's my name?", "Your name is Tom. Do you like Spain?"),
        ("How old am I?", "You're seven."),
        ("Where did we go?", "You told me that you visited some castles."),
        ("Have I got a dog?", "Yes, you have."),
        ("What's my boy called?", "He's called Will."),
        ("How many children have I got?", "You have one."),
        ("What's my rat called?", "Nibs is your rat."),
        ("Do you know who I am?", "Of course, Tom!"),
        ("I had soup. What did I have?", "You had soup."),
    ],
)
def test_what_was_told_may_be_said_in_other_words(said, draft):
    assert supported(said, draft)


@pytest.mark.parametrize(
    ("said", "draft"),
    [
        ("What's my dog called?", "Your dog is called Rex, and he has fleas."),
        ("What's my dog called?", "Rex."),
        ("How old is my dog?", "Your dog is three, Tom."),
        ("What sort is my dog?", "He's a poodle."),  # only the robot said so
        ("What smell do I like?", "You told me you love the smell of fresh bread."),
        ("Have I got a cat?", "Yes, you have."),
        ("Have I got a cat?", "Yes, you have, Tom."),
        ("What's my dog called?", "I don't know, Tom."),
        ("What's my dog called?", "Rex is your dog, and he has fleas."),
        ("Have I got a dog?", "No, you haven't."),
        ("Is my dog called Rex?", "Yes, he is."),
        ("What's my dog called?", "Your dog is called Rex, isn't he?"),
        ("What colour is my bike? Do you remember?", "Your bike is black."),
        ("What's my name?", "Your name is Pepper."),
        ("When did we see it?", "You saw the castle on the 5th."),
        ("What do I collect?", "Tom, you collect stamps."),
    ],
)
def test_an_invention_is_not_supported(said, draft):
    assert not supported(said, draft)


def test_what_they_said_yes_to_was_told():
    assert supported("What sort is my dog?", "He's a poodle.", [*TOLD, "Oh yes."])


def test_a_role_supports_only_what_it_speaks_of():
    role = "A companion for those who live at Elm House."
    assert supported("Where do I live?", "You live at Elm House.", role=role)
    assert not supported("Where did I learn to swim?", "You learned at Elm House.", role=role)


def test_a_memory_or_the_situation_is_support_enough():
    asked = "Where do I live?", "You live in Swansea.", []
    assert not supported(*asked)
    assert supported(*asked, situation="I live in Swansea.")
    assert supported(*asked, knowledge=['They said earlier, "I live in Swansea."'])
