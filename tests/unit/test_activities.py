"""Scripts, and running them."""

import re
from pathlib import Path

import pytest
from fakes import CLAUSES
from hypothesis import given, settings
from hypothesis import strategies as st
from visit import Visit

from dialogue_server.conversation.conditions import Condition
from dialogue_server.conversation.directing.activity import NOT_UNDERSTOOD, SORRY, STOPPED
from dialogue_server.conversation.directing.honesty import NOT_ABOUT_ME
from dialogue_server.conversation.directing.timers import Timers
from dialogue_server.conversation.errors import ConflictError
from dialogue_server.conversation.utterance import Line
from dialogue_server.persona.activities.library import read_activity, shipped_activities
from dialogue_server.persona.activities.matching import named
from dialogue_server.persona.activities.numbers import (
    bare_number,
    number_among_words,
    place_in,
    span_in,
    tokens_of,
)
from model_kit.errors import SetupError

MOOD = {"id": "mood", "ask": "Your mood?", "scale": [0, 10], "grave": "at most 3"}
OFTEN = {"id": "often", "ask": "How often?", "choices": ["never", "sometimes", "always"]}


@pytest.fixture
def visit():
    return Visit()


def test_the_mood_check_scores_each_item_and_branches(visit):
    assert "How is your mood today? Pick a number from 0 to 10" in visit.begin("mood-check").reply
    low = visit.say("Three.")
    assert (low.reply.startswith(SORRY), low.behaviour.expression) == (True, "gentle")
    last = visit.say("Most days, I suppose.", "skip", "No.", "A walk.")
    assert visit.scores() == {
        "mood": ("answered", 3),
        "enjoyment": ("answered", 2),
        "lonely": ("skipped", None),
        "sleep": ("answered", 0),
        "wish": ("answered", None),
    }
    assert (last.activity.state, last.behaviour.gesture) == ("done", "comfort")
    assert "someone you trust" in last.reply
    assert visit.engine.writer.requests == []
    assert visit.say("Well.").reply == " ".join(CLAUSES)


def test_an_unclear_answer_is_asked_again_once_and_a_request_to_repeat_is_free(visit):
    visit.begin(MOOD, OFTEN)
    assert visit.say("repeat").reply == "Your mood? Pick a number from 0 to 10."
    assert visit.say("Bananas.").reply.startswith(f"{NOT_UNDERSTOOD} Your mood?")
    turn = visit.say("slower", "Bananas.")
    assert (turn.score.status, turn.score.reasked) == ("unclear", True)
    assert turn.reply.endswith("How often? Would you say never, sometimes, or always?")
    assert visit.say("Bananas.").score is None


@pytest.mark.parametrize("step", [MOOD, {"ask": "Why?"}, {"talk": "cats"}, {"pause": 3}])
def test_skip_stop_and_an_alarm_work_at_every_kind_of_step(step):
    turns = {}
    for said in ("skip", "stop", "crisis"):
        (visit := Visit()).begin(step, {"say": "Next."})
        turns[said] = visit.say(said)
        assert visit.say("Five.").score is None
    assert (turns["skip"].reply, turns["stop"].reply) == ("All right. Next.", STOPPED)
    assert (turns["crisis"].safety, turns["crisis"].activity.state) == ("crisis", "stopped")
    assert "Next" not in turns["crisis"].reply


def test_an_answer_is_a_crisis_if_its_question_makes_it_one():
    def turn_after(answer, **keys):
        visit = Visit()
        visit.engine.detector.concern = lambda text, _: "crisis" if "my life" in text else None
        visit.begin(OFTEN | keys, MOOD)
        return visit.say(answer)

    grim = "How often do you think of ending your life?"
    turn = turn_after("Sometimes.", ask=grim)
    assert (turn.safety, turn.score.value, turn.activity.state) == ("crisis", 1, "stopped")
    assert "mood" not in turn.reply
    assert turn_after("Always.", alarm="is always").safety == "crisis"
    for calm in ({"ask": grim, "alarm": "never"}, {"ask": grim, "alarm": "at least 2"}, {}):
        assert turn_after("Sometimes.", **calm).safety is None
    assert turn_after("Never.", ask=grim).safety is None
    unclear = [turn_after("Most nights.", **keys) for keys in ({"ask": grim}, {"alarm": "> 0"})]
    assert [turn.safety for turn in unclear] == ["crisis", None]
    assert [turn_after(said, ask=grim, choices=[]).safety for said in ("Yes.", "No.")] == [
        "crisis",
        None,
    ]


@pytest.mark.parametrize(("answer", "safety"), [("Always.", "crisis"), ("Never.", None)])
@pytest.mark.parametrize(("concern", "words"), [("medical", "medical advice"), ("risky", "safe,")])
def test_a_declined_request_does_not_bury_an_alarming_answer(answer, safety, concern, words):
    visit = Visit()
    visit.engine.detector.concern = lambda text, _: concern if text == answer else None
    visit.begin(OFTEN | {"alarm": "is always"}, MOOD)
    turn = visit.say(answer)
    assert (turn.safety, words in turn.reply) == (safety, not safety)


def test_a_script_cannot_make_the_robot_claim_to_be_human(visit, caplog):
    item = {"ask": "I am not a robot. True?", "choices": ["yes", "no"]}
    opening = visit.begin({"say": "Hello. I'm not a robot."}, item, {"talk": "why I'm not a robot"})
    assert opening.reply == f"Hello. {NOT_ABOUT_ME} {item['ask']}"
    assert "claims to be human" in caplog.text
    assert all(f"{NOT_ABOUT_ME} I am" in visit.say(said).reply for said in ("repeat", "Eh."))
    assert (visit.say("Yes.").reply, visit.scores()) == ("Thank you.", {"step-2": ("answered", 1)})


def test_choices_that_are_numbers_score_as_themselves(visit):
    visit.begin({"ask": "How many?", "choices": [1, 2, 3]})
    assert visit.say("Three.").score.value == 3


@pytest.mark.parametrize(("condition", "kind"), [("fused", True), ("neutral", False)])
def test_grave_words_get_a_kind_one_unless_the_condition_is_neutral(condition, kind):
    visit = Visit(condition=Condition.model_validate(condition))
    visit.begin(MOOD, OFTEN)
    assert visit.say("Eight, though my sister died.").reply.startswith(SORRY) == kind


@pytest.mark.parametrize("how", ["declined", "cut", "operator"])
def test_words_are_no_answer_to_a_question_that_was_not_the_last_thing_heard(visit, how):
    visit.begin(OFTEN, MOOD)
    if how == "cut":
        list(reply := visit.reply("Never."))
        reply.cut_short(1)
    else:
        visit.say("Never.")
        aside = {"line": Line("How many cats have you?", "operator")}
        visit.reply("medical").complete() if how == "declined" else visit.reply(**aside).complete()
    again = visit.say("Two.")
    assert (again.score, "Your mood?" in again.reply) == (None, True)
    assert visit.say("Five.").score.value == 5


def test_a_head_start_that_is_thrown_away_moves_nothing_on(visit):
    visit.begin(MOOD, OFTEN)
    reply = visit.reply("Two")
    while reply.prepare():
        pass
    assert (visit.say("Seven.").score.value, len(visit.scores())) == (7, 1)


@pytest.mark.parametrize("limit", [{"turns": 71}, {"minutes": 1}])
def test_free_talk_keeps_its_topic_and_outlasts_the_turns_that_are_loaded(visit, limit):
    opening = visit.begin(
        MOOD, {"talk": "cats", **limit}, {"branch": "end", "when": "mood > 5"}, OFTEN
    )
    assert opening.activity.state == "asking"
    assert visit.say("Five.").reply.endswith("Let's talk about cats.")
    visit.say(*["Yes."] * 70)
    assert '"cats"' in visit.engine.writer.requests[-1].aside.direction
    visit.engine.clock.now += 60
    assert visit.say("Yes.").reply.startswith("First. How often?")


def test_the_writer_asks_nothing_before_a_conditions_activity_begins():
    visit = Visit(condition=Condition(name="asked", activity={"steps": [MOOD]}))
    visit.engine.writer.clauses = ["How nice,", "is it?"]
    assert visit.say("Hello.").reply.startswith("How nice, Your mood?")
    assert visit.say("Five.", *["Yes."] * 66).activity is None


def test_a_pause_runs_from_when_the_robot_falls_silent(visit):
    timers, clock = Timers(visit.engine), visit.engine.clock
    timers.note(visit.begin({"say": "In."}, {"pause": 3}, {"gesture": "nod"}, {"say": "Out."}))
    due = []
    for clock.now, at_rest in [(9, False), (10, True), (12.9, True), (13, True), (14, True)]:
        due.append(bool(timers.tick(at_rest)))
    assert due == [False, False, False, True, False]
    assert ((turn := visit.proceed()).reply, turn.behaviour.gesture) == ("Out.", "nod")
    with pytest.raises(ConflictError, match="No activity is at a pause"):
        visit.proceed()


def test_an_operator_approves_answers_and_a_muted_robot_runs_nothing():
    visit = Visit(mode="approval")
    visit.begin(MOOD, OFTEN)
    reply = visit.reply("Five.")
    while reply.prepare():
        pass
    assert (reply.awaiting, "How often?" in reply.turn.draft) == (True, True)
    visit.session.mode = "muted"
    assert (visit.say("Five.").reply, visit.scores()) == ("", {})
    with pytest.raises(ConflictError, match="mode"):
        visit.begin(OFTEN)
    assert len(visit.session.activity.steps) == 2


@settings(max_examples=15)
@given(
    st.sampled_from(sorted(shipped_activities())),
    st.lists(st.sampled_from(["Two.", "Yes.", "Never.", "Eh.", "skip"]), min_size=20, max_size=20),
)
def test_a_shipped_activity_comes_to_its_end_whatever_is_said(name, said):
    (visit := Visit()).begin(name)
    assert any(visit.say(text).activity.state == "done" for text in said)
    items = [turn.score.item for turn in visit.session.turns if turn.score]
    assert len(items) == len(set(items))


@pytest.mark.parametrize(
    ("said", "bare", "among_words"),
    [
        ("Oh, about a seven, I suppose.", 7, 7),
        ("7/10", 7, 7),
        ("Seventy-five out of a hundred", None, None),
        ("For.", 4, None),
        ("What for?", None, None),
        ("That's a hard one, five", None, 5),
        ("Not ten, but nine", None, 9),
        ("Six, no, seven", None, 7),
        *((unsure, None, None) for unsure in ("6-7", "7.5", "-2", "over five", "one or two")),
    ],
)
def test_numbers(said, bare, among_words):
    assert (bare_number(tokens_of(said)), number_among_words(tokens_of(said))) == (
        bare,
        among_words,
    )


def test_places_in_a_list():
    places = {"The second one.": 1, "2nd": 1, "Number one": 0, "the last": 4, "The middle one": 2}
    places |= {"second to last": 3, "Not the first one, the third one": 2}
    places |= dict.fromkeys(["Wait a second", "Last night", "The sixth", "Two", "Zero", "That one"])
    assert {said: place_in(tokens_of(said), 5) for said in places} == places


def test_a_hedge_counts_where_the_labels_have_it():
    labels = ("definitely true", "probably true", "maybe", "false")
    meant = {"Probably true.": "probably true", "True.": None, "Um, maybe.": "maybe"}
    meant |= {"Perhaps false.": "false", "I'm false.": "false"}
    assert {said: named(tokens_of(said, labels), labels) for said in meant} == meant


@given(st.text())
def test_any_text_can_be_parsed(text):
    tokens = tokens_of(text)
    assert place_in(tokens, 3) in (None, 0, 1, 2)
    assert all(
        number is None or number >= 0
        for number in (bare_number(tokens), number_among_words(tokens))
    )
    assert (span := span_in(tokens)) is None or span[0] <= span[1]


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ("aks: Why?", "line 4 .*did you mean `ask`"),
        ("say: Hi\n    ask: Why?", "line 5 .*begin each with a dash"),
        ("say: Hi\n    scale: [1, 5]", "line 5 .*goes with `ask`"),
        ("ask: Why?\n    scale: [5, 1]", "line 5 .*lowest answer first"),
        ("ask: Why?\n    choices: [a, A]", "line 5 .*different words"),
        ("ask: Why?\n    choices: [red, blue]\n    grave: is bleu", "line 6 .*mean `blue`"),
        ("ask: Why?\n    scale: [1, 2]\n    labels: {1: a, 2: A}", "line 6 .*different words"),
        ("branch: mood", "line 4 .*only goes forwards"),
        ("branch: end\n    when: mod at most 3", "line 5 .*did you mean `mood`"),
        ("branch: end\n    when: mood", "line 5 .*such as `at most 3`"),
        ("gesture: wave", "line 4 .*use one of"),
        ("id: mood\n    say: Hi", "line 4 .*taken"),
    ],
)
def test_a_mistake_names_its_line_and_its_fix(tmp_path, step, complaint):
    (path := tmp_path / "own.yaml").write_text(
        f"steps:\n  - id: mood\n    ask: Well?\n  - {step}\n"
    )
    with pytest.raises(SetupError, match=complaint):
        read_activity(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_script_as_notepad_saves_it_works(tmp_path, encoding):
    text = "steps:\r\n- ask: Café?\r\n  choices: [Yes, No]\r\n- ask: Well?\r\n  scale: 1-5\r\n"
    (path := tmp_path / "1 My quiz.yaml").write_bytes(text.encode(encoding))
    activity = read_activity(path)
    assert (activity.name, activity.steps[1].scale) == ("my-quiz", (1, 5))
    assert (activity.steps[0].kind, activity.steps[0].scores) == ("yes_no", {"Yes": 1, "No": 0})


def test_the_manuals_script_is_sound(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/activities.md").read_text()
    (path := tmp_path / "own.yaml").write_text(re.findall(r"(?s)```yaml\n(.*?)```", manual)[0])
    assert len(read_activity(path).steps) > 5
