"""The bridge's logic, with stand-ins for the robot, the server and time. Also run by Python 2.7."""
# ruff: noqa: UP004, UP031

import pytest
from bridge_rig import LOUD, PHRASES, QUIET, Rig, profile, stored
from hypothesis import given
from hypothesis import strategies as st

from robot_bridge.naoqi.markup import utterance


@pytest.fixture
def rig():
    return Rig()


def test_clauses_are_spoken_one_at_a_time_each_with_a_gesture(rig):
    rig.send_clause(0, "One.")
    rig.send_clause(1, "Two.")
    assert rig.spoken() == ["One."]
    rig.finish_speaking()
    rig.body.gestures.stop.assert_not_called()
    rig.finish_speaking()
    assert rig.spoken() == ["One.", "Two."]
    assert rig.reports() == [(0, "started"), (0, "finished"), (1, "started"), (1, "finished")]
    assert (rig.body.gestures.play.call_count, rig.body.gestures.stop.call_count) == (2, 1)


def test_a_touch_interrupts_once_and_drops_stale_clauses(rig):
    rig.send_clause(0, "One.")
    rig.send_clause(1, "Queued.")
    for pressed in (1.0, 1.0, 0.0):
        rig.bridge.on_touch(pressed)
    rig.finish_speaking()
    rig.send_clause(2, "In flight.")
    rig.tell("stop")
    rig.send_clause(0, "Next turn.", turn=2)
    assert rig.spoken() == ["One.", "Next turn."]
    assert len(rig.sent("interrupt")) == rig.body.voice.stop.call_count == 1


@pytest.mark.parametrize(
    ("reached", "rest"),
    [(["I", "am"], "I am so sorry, my friend."), (["I", "am", "sorry", "my"], "my friend.")],
)
def test_a_held_reply_goes_on_from_the_word_that_it_reached(rig, reached, rest):
    rig.send_clause(0, "I am so sorry, my friend.")
    for word in reached:
        rig.bridge.on_word(word)
    rig.tell("hold")
    rig.finish_speaking()
    rig.send_clause(1, "Two.")
    assert (rig.reports(), len(rig.spoken())) == ([(0, "started")], 1)
    rig.body.gestures.stop.assert_called_once()
    rig.tell("resume")
    rig.finish_speaking()
    assert rig.spoken()[1:] == [rest, "Two."]


def test_a_hold_that_ends_in_stop_drops_the_reply(rig):
    rig.send_clause(0, "One.")
    rig.send_clause(1, "Two.")
    rig.tell("hold")
    rig.tell("stop")
    rig.tell("something new")
    rig.send_clause(0, "Next.", turn=2)
    assert rig.spoken() == ["One.", "Next."]


def test_the_eyes_do_not_flash_between_a_hold_and_its_resumption(rig):
    rig.send_clause(0, "One.")
    rig.tell("turn", turn=stored(1, "One."))
    assert rig.body.eyes.light.call_args.args == (0x6496FF,)
    rig.body.eyes.light.reset_mock()
    rig.tell("hold")
    rig.tell("heard", text="")
    rig.tell("resume")
    rig.body.eyes.light.assert_not_called()


def test_listening_and_thinking_show_in_the_eyes_and_the_head(rig):
    rig.tell("speech_started")
    assert rig.body.eyes.light.call_args.args == (0x40E0FF,)
    rig.tell("cue", cue="nod")
    rig.tell("cue", cue="thinking")
    assert rig.body.eyes.light.call_args.args == (0xB496FF,)
    played = [call.args[0] for call in rig.body.gestures.play.call_args_list]
    assert played == [["small_nod"], ["glance_aside"]]


def test_the_recogniser_repeats_neither_the_robot_nor_the_audio(rig):
    rig.send_clause(0, "Hello.")
    rig.bridge.on_phrase("hello")
    rig.finish_speaking()
    rig.bridge.on_phrase("hello")
    rig.hear(QUIET, 3)
    rig.tell("heard", text="No.")
    rig.bridge.on_phrase("no")
    rig.hear(QUIET, 3)
    rig.bridge.on_phrase("yes")
    assert [message["text"] for message in rig.sent("text")] == ["yes"]


def test_speech_that_never_became_a_turn_is_sent_again(rig):
    rig.hear(LOUD, 1)
    rig.disconnect()
    rig.hear(LOUD, 1)
    rig.bridge.on_phrase("hello")
    rig.hear(QUIET, 30)
    rig.connect(stored(1, "", interrupted=True))
    assert (rig.seconds_of_sound_sent(), rig.sent("text")) == (2, [])


def test_a_stored_reply_is_spoken_and_only_later_speech_is_sent_again(rig):
    rig.hear(LOUD, 1)
    rig.hear(QUIET, 0.5)
    rig.disconnect()
    rig.hear(QUIET, 2.1)
    rig.hear(LOUD, 0.5)
    rig.connect(stored(1, "Stored."))
    assert (rig.spoken(), rig.seconds_of_sound_sent()) == (["Stored."], 0.5)


def test_a_reply_cut_by_the_link_is_finished_without_repeating(rig):
    rig.hear(LOUD, 1)
    rig.send_clause(0, "One.")
    rig.disconnect()
    for _ in range(2):
        rig.connect(stored(1, "One. Two."))
        rig.finish_speaking()
        assert (rig.seconds_of_sound_sent(), rig.reports()) == (0, [])
        rig.disconnect()
    assert rig.spoken() == ["One.", "Two."]


@pytest.mark.parametrize(("reached_the_robot", "again"), [(True, ""), (False, "One.")])
def test_a_clause_is_repeated_only_if_the_lost_robot_never_got_it(rig, reached_the_robot, again):
    rig.send_clause(0, "One.")
    if reached_the_robot:
        rig.bridge.on_speech_status(1, "started")
    rig.bridge.detach(rig.now)
    rig.send_clause(1, "Two.")
    rig.bridge.attach(rig.body)
    rig.finish_speaking()
    assert rig.spoken() == ["One.", again, "Two."]
    for text, voice, _ in (call.args for call in rig.body.say.call_args_list):
        assert text in utterance(text, voice)


def test_an_outage_is_mentioned_once_and_never_to_an_empty_room(rig):
    rig.disconnect()
    rig.hear(QUIET, 10)
    assert rig.spoken() == []
    rig.bridge.on_touch(1.0)
    for _ in range(2):
        rig.hear(QUIET, 5)
        rig.finish_speaking()
        rig.bridge.detach(rig.now)
        rig.now += 5
        rig.bridge.attach(rig.body)
    assert rig.spoken() == [PHRASES["server_lost"]]


@pytest.mark.parametrize(("unnoticed", "told"), [(0, []), (5, [PHRASES["robot_back"]])])
def test_an_outage_counts_from_before_it_was_noticed(rig, unnoticed, told):
    rig.bridge.on_touch(1.0)
    rig.bridge.detach(rig.now - unnoticed)
    rig.bridge.attach(rig.body)
    assert rig.spoken() == told


def test_word_of_an_outage_gives_way_to_a_voice_and_a_greeting_does_not(rig):
    rig.bridge.on_arrival(1)
    rig.hear(QUIET, 4)  # from which it learns that it has no echo
    rig.finish_speaking()
    rig.disconnect()
    rig.hear(QUIET, 3.5)
    assert rig.spoken()[-1] == PHRASES["server_lost"]
    rig.hear(LOUD, 1)
    rig.connect()
    assert (rig.body.voice.stop.call_count, rig.seconds_of_sound_sent()) == (1, 1)
    rig.bridge.on_departure(1)
    rig.hear(QUIET, 21)
    rig.bridge.on_arrival(2)
    rig.hear(LOUD, 1)
    assert (rig.spoken()[-1], rig.body.voice.stop.call_count) == (PHRASES["greeting"], 1)


class Server(object):
    """Stores a turn before it answers, as the real one does."""

    def __init__(self, rig):
        self.rig, self.turns, self.taken, self.connected = rig, [], 0, True

    def store(self):
        for message in self.rig.sent("text")[self.taken :][: self.connected]:
            self.taken += 1
            self.turns.append(stored(len(self.turns) + 1, "Re " + message["text"], message["text"]))
            return self.turns[-1]
        return None

    def answer(self):
        turn = self.store()
        if turn:
            self.rig.tell("heard", text=turn["heard"])
            self.rig.send_clause(0, turn["reply"], turn["index"])
            self.rig.tell("turn", turn=turn)

    def drop(self):
        self.rig.disconnect()
        self.connected = False

    def store_and_drop(self):
        self.store()
        self.drop()

    def come_back(self):
        if not self.connected:
            self.taken, self.connected = 0, True
            self.rig.connect(*self.turns)


@given(st.lists(st.sampled_from(["type", "answer", "drop", "store_and_drop", "come_back"])))
def test_in_any_order_of_drops_each_turn_is_answered_exactly_once(events):
    rig, typed = Rig(), []
    server = Server(rig)
    for event in events + ["come_back"] + 8 * ["answer"]:
        if event != "type":
            getattr(server, event)()
        elif len(typed) < 8:
            typed.append("line %d" % len(typed))
            rig.bridge.on_typed(typed[-1])
    for _ in typed:
        rig.finish_speaking()
    assert rig.spoken() == ["Re " + line for line in typed]
    assert [turn["heard"] for turn in server.turns] == typed


def test_a_behaviour_without_a_gesture_moves_nothing(rig):
    still = {"expression": "joyful", "intensity": 1.0, "gesture": None}
    rig.tell("heard", text="I won.")
    rig.tell("say", turn=1, clause=0, text="Hooray.", behaviour=still)
    rig.tell("express", behaviour=dict(still, gesture="celebrate"))
    spoken, shown = (call.args[0] for call in rig.body.gestures.play.call_args_list)
    assert (spoken, shown) == ([], profile("default")["emotions"]["joyful"]["gestures"])


@pytest.mark.parametrize(("operator", "resent"), [("waits", 1), ("mutes", 0), ("ends", 0)])
def test_words_that_an_operator_has_dealt_with_are_not_sent_again(rig, operator, resent):
    rig.bridge.on_typed("Hello.")
    if operator == "mutes":
        rig.tell("turn", turn=stored(1, ""))
    rig.disconnect()
    if operator == "ends":
        rig.bridge.on_ended(rig.conversation)
        rig.tick()
    rig.connect()
    assert len(rig.sent("text")) == resent


def test_words_that_a_muted_robot_stored_while_the_link_was_down_are_not_sent_again(rig):
    rig.bridge.on_typed("Hello.")
    rig.disconnect()
    rig.connect(stored(1, ""))
    assert rig.sent("text") == []


@pytest.mark.parametrize(("ending", "seconds"), [("error", 0), ("nothing", 16)])
def test_the_face_does_not_stick_at_speaking_when_a_reply_breaks_off(rig, ending, seconds):
    rig.send_clause(0, "One.")
    rig.finish_speaking()
    assert rig.body.tablet.show.call_args.args[0] == "speaking"
    rig.tell(ending, detail="The turn failed.")
    rig.wait(seconds)
    assert rig.body.tablet.show.call_args.args[0] == "listening"


def test_the_server_is_told_what_the_robot_played_and_not_what_it_was_asked_to(rig):
    rig.body.gestures.play.side_effect = ["slow_nod", None, "bow_head", None]
    for number in range(3):
        rig.send_clause(number, "Oh dear.")
        rig.finish_speaking()
    assert rig.link.played.call_args.args == (rig.conversation, 1, ["slow_nod", "bow_head"])
    rig.send_clause(0, "Still.", turn=2)
    assert rig.link.played.call_args.args == (rig.conversation, 2, [])
