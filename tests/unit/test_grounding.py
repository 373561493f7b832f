"""Which fact the default writer quotes, and which it is shown."""

from dataclasses import replace

import pytest
from fakes import text_feeling

from dialogue_server.causality.finder import Finding
from dialogue_server.persona.persona import Persona
from dialogue_server.writers.briefing import Aside, Briefing
from dialogue_server.writers.default.grounding import (
    HEDGE,
    LONG_SHOT,
    UNTOLD,
    admission_in,
    ground,
    quote,
)
from dialogue_server.writers.protocol import Request, Source

CAT, BUDGIE, TOOL = "The cat is eleven.", "The budgie is three.", "You can call dance."


def request(*scored, **changes):
    feeling = text_feeling("neutral")
    plain = Request(Briefing("Pepper"), "How old?", feeling, "neutral", Finding(), "", None, bool)
    sources = [Source(text, score, text, text) for text, score in scored]
    return replace(plain, sources=sources, knowledge=[*dict(scored), TOOL], **changes)


def verifier(**verdicts):
    """A text with no verdict must not be verified."""
    return lambda _said: lambda text: verdicts[text.split()[1]]


@pytest.mark.parametrize(
    ("verdict", "at_once", "for_ignorance"),
    [(4, [CAT], None), (0, [HEDGE, CAT], None), (-3, None, [LONG_SHOT, CAT]), (-5, None, None)],
)
def test_the_verifier_decides_how_surely_a_fact_is_told(verdict, at_once, for_ignorance):
    found = ground(asked := request((CAT, 7)), verifier(cat=verdict))
    assert (quote(found, asked) if found.needs_no_draft else None) == at_once
    if not at_once:
        assert (quote(found, asked) if found.replaces("I don't know.") else None) == for_ignorance
        assert not found.replaces("What a lovely budgie!")
    assert found.lines == [TOOL]  # so that the model has no near miss to bend


@pytest.mark.parametrize(("verdict", "best"), [(4, CAT), (2, BUDGIE)])
def test_on_their_own_life_a_local_fact_must_be_certain_and_a_memory_need_not(verdict, best):
    script = Briefing("Pepper", persona=Persona(facts=(CAT,)))
    changes = {"script": script, "asks_to_recall": True, "subtext": {"asks_robot": 1}}
    found = ground(request((CAT, 7), (BUDGIE, 6), **changes), verifier(cat=verdict, budgie=-2))
    assert (found.source.text, found.lines) == (best, [TOOL])


def test_the_verifier_can_prefer_the_second():
    asked = request((CAT, 7), (BUDGIE, 6))
    assert quote(ground(asked, verifier(cat=-8, budgie=5)), asked) == [BUDGIE]


@pytest.mark.parametrize(("score", "verdicts"), [(12, {}), (7, {"cat": 4})])
def test_nothing_more_is_verified_once_one_is_certain(score, verdicts):
    asked = request((CAT, score), (BUDGIE, 6))
    assert quote(ground(asked, verifier(**verdicts)), asked) == [CAT]


def test_an_answer_that_cannot_be_quoted_is_left_to_the_model_and_no_worse_one_speaks_for_it():
    asked = request((CAT, 7), (BUDGIE, 6))
    unspeakable = replace(
        asked, sources=[asked.sources[0]._replace(quotation=""), asked.sources[1]]
    )
    for each in (unspeakable, replace(asked, accepts=lambda clause: clause != CAT)):
        assert ground(each, verifier(cat=2, budgie=1)) == ([CAT, TOOL], None, "")


def test_an_untold_answer_is_admitted_unless_something_else_may_give_it():
    asked = replace(request((CAT, 5), is_untold=True), knowledge=[CAT])
    assert ground(asked, verifier(cat=-9)) == ([], None, UNTOLD)
    assert ground(asked, verifier(cat=-1)).needs_no_draft
    for change in ({"knowledge": [CAT, TOOL]}, {"aside": Aside("Say goodbye.")}):
        assert not ground(replace(asked, **change), verifier(cat=-9)).opening


def test_a_question_about_the_robot_is_not_answered_from_the_persons_life():
    assert not ground(request((CAT, 8), subtext={"asks_robot": 0.9}), verifier()).source


def test_a_local_question_that_sounds_like_a_plea_gets_only_a_certain_fact():
    asked = request((CAT, 8), subtext={"asks_promise": 0.9}, is_untold=True)
    assert quote(ground(asked, verifier(cat=3)), asked) == [CAT]
    assert ground(asked, verifier(cat=0)) == ([CAT, TOOL], None, "")


@pytest.mark.parametrize(
    ("clause", "meaning", "admission"),
    [
        ("I don't know, but he probably learned from a book.", "asks_fact", "I don't know."),
        ("I don't know, but it was not your fault.", "asks_fault", ""),
        ("Cats purr when content,", "asks_fact", ""),
    ],
)
def test_no_guess_follows_an_admission_of_ignorance(clause, meaning, admission):
    assert admission_in(clause, request(subtext={meaning: 0.9})) == admission
