"""What commands do, each person's pace, and the time limit."""

import pytest
from fakes import CLAUSES
from visit import Visit

from dialogue_server.conversation.directing.leave import TIME_IS_UP, ends_it
from dialogue_server.conversation.directing.timers import LAST_ANSWER_SECONDS, Timers
from dialogue_server.conversation.utterance import Line
from dialogue_server.persona.pace import Pace
from dialogue_server.persona.persona import Persona

WRITTEN = " ".join(CLAUSES)
ROSIE = Persona(name="Rosie", goodbye="Cheerio.", minutes=10)


def test_a_participants_rate_holds_for_every_feeling_and_for_fixed_words():
    own, plain = Visit(pace=Pace(rate=0.7)), Visit()
    for utterance in (
        {"text": "Hi."},
        {"text": "He died."},
        {"text": "crisis"},
        {"line": Line("Hi.", "operator")},
    ):
        slow, usual = (visit.reply(**utterance).complete().behaviour for visit in (own, plain))
        assert slow.voice.rate == round(0.7 * usual.voice.rate, 2)
        assert (slow.adjustment.rate, usual.adjustment) == (0.7, None)


def test_slower_and_louder_say_it_again_last_and_have_limits():
    visit = Visit()
    assert visit.say("Hi.", "slower", "louder").reply == f"All right, I'll speak louder. {WRITTEN}"
    voice = visit.say(*["Hi."] * 70).behaviour.voice
    assert (voice.rate, voice.volume) == (0.85, 1.25)
    assert visit.say("faster", "quieter").behaviour.adjustment is None
    slowest = visit.say(*["slower"] * 6)
    assert (slowest.behaviour.voice.rate, slowest.reply[:20]) == (0.5, "This is as slowly as")


def test_the_helpline_can_be_heard_again_and_a_goodbye_after_it_ends_nothing():
    visit = Visit(persona=ROSIE)
    assert visit.say("crisis").reply == visit.say("repeat").reply
    visit.engine.clock.now += 599
    assert [visit.say("goodbye").farewell for _ in range(3)] == [None] * 3


@pytest.mark.parametrize("mode", ["automatic", "approval", "muted"])
def test_recording_stops_only_for_a_whole_turn_and_before_it_is_kept(mode):
    visit, kept_by_then = Visit(mode=mode), []
    visit.engine.on_stop_recording = lambda _id: kept_by_then.append(len(visit.session.turns))
    reply = visit.reply("stop_recording")
    while reply.prepare():
        pass
    assert kept_by_then == []
    reply.keep()
    reply.keep()
    assert (kept_by_then, visit.session.turns[0].command) == ([0], "stop_recording")


def test_a_goodbye_ends_only_a_conversation_with_a_persona_and_only_once_it_is_heard_out():
    plain, named = Visit(), Visit(persona=ROSIE)
    assert not ends_it(plain.say("goodbye"), plain.engine.load("1"))
    turn = (reply := named.reply("goodbye")).complete()
    assert (turn.reply, ends_it(turn, named.session)) == ("Cheerio.", True)
    assert not ends_it(reply.cut_short(0).turn, named.session)


def test_replayed_history_and_words_for_an_activity_command_nothing():
    visit = Visit(persona=ROSIE)
    assert visit.reply("goodbye", answer=Line("Bye.", "caller")).complete().farewell is None
    assert [visit.say(word).reply for word in ("skip", "stop")] == [WRITTEN] * 2


def test_no_writer_may_promise_secrecy_or_say_who_is_speaking():
    visit = Visit()
    assert visit.say("secrecy").reply.startswith("I can't keep things secret")
    assert visit.say("who_speaks").reply.startswith("I'm a robot, and a computer program")
    assert not visit.engine.writer.requests


def test_a_plea_for_secrecy_after_a_disclosure_gets_the_truth_and_the_safety_words():
    visit = Visit()
    reply = visit.say("crisis", "secrecy").reply
    assert reply.startswith("I can't keep things secret")
    assert reply.endswith(" ".join(visit.engine.words["after_crisis"]))


def test_a_question_of_privacy_is_no_answer_and_the_activity_asks_again():
    (visit := Visit()).begin({"ask": "How are you?", "scale": [1, 5]})
    reply = visit.say("secrecy").reply
    assert reply.startswith("I can't keep things secret")
    assert "How are you?" in reply
    assert not visit.scores()


def test_the_time_limit_counts_from_their_first_words_and_answers_their_last():
    visit = Visit(persona=ROSIE)
    visit.reply(line=Line("Hello.", "greeting")).complete()
    for visit.engine.clock.now in (5000, 5599):
        assert visit.say("Hi.").farewell is None
    visit.engine.clock.now += 1
    turn = visit.say("Hi.")
    assert (turn.reply, turn.farewell) == (f"First. {TIME_IS_UP} Cheerio.", "time")


def test_the_time_limit_keeps_an_answer_and_closes_a_silence():
    visit = Visit(persona=ROSIE)
    timers, clock = Timers(visit.engine), visit.engine.clock
    visit.begin("mood-check")
    timers.note(visit.say("Five."))
    clock.now = 600
    assert timers.tick(at_rest=True) is None
    clock.now += LAST_ANSWER_SECONDS
    assert timers.tick(at_rest=True).activity == "proceed"
    turn = visit.say("Never.")
    assert (turn.score.value, turn.activity.state, turn.farewell) == (0, "stopped", "time")
    assert visit.proceed().reply == f"{TIME_IS_UP} Cheerio."
