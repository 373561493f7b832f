"""Whose conversation it is. Also run by Python 2.7."""
# ruff: noqa: UP004, UP025, UP031

import pytest
from bridge_rig import LOUD, PHRASES, QUIET, Rig, profile, stored
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_bridge.visitors.answers import answer_in
from robot_bridge.visitors.presence import PATIENCE, Presence

GREETING, QUESTION, THANKS = (PHRASES[name] for name in ("greeting", "unsure", "same_person"))
ABSENCE = profile("default")["absence_seconds"]


@pytest.fixture
def rig():
    """With a participant, who has been seen, and heard at 120 Hz."""
    rig = Rig(id="theirs", participant="P-1")
    rig.bridge.on_arrival(1)
    rig.answer(1, "My secret.", "Thank you.", pitch=120)
    rig.wait(3)
    rig.body.say.reset_mock()
    return rig


def told(rig, session="theirs"):
    reports = (call.args for call in rig.link.report.call_args_list)
    return [state for conversation, state in reports if conversation.session_id == session]


def handovers(rig):
    moves = (call.args for call in rig.link.hand_over.call_args_list)
    return [(source.session_id, first, target.session_id) for source, first, target in moves]


def receiver_of_words(rig):
    rig.bridge.on_typed("Good morning.")
    rig.wait(1)
    assert [message["text"] for message in rig.sent("text")][-1:] == ["Good morning."]
    return rig.conversation.session_id


def test_the_next_visitor_gets_a_greeting_and_nothing_of_the_last(rig):
    rig.bridge.on_departure(1)
    rig.wait(ABSENCE + 1)
    assert rig.body.tablet.show.call_args.args == ("listening", "", "")
    assert told(rig) == ["expected", "talking", "unsure", "ended"]
    rig.bridge.on_arrival(2)
    assert (rig.spoken(), receiver_of_words(rig)) == ([GREETING], "session 1")
    assert told(rig, "session 1") == ["nobody", "talking"]


def test_a_muted_conversation_ends_like_any_other():
    rig = Rig(id="theirs", participant="P-1")
    rig.bridge.on_arrival(1)
    rig.answer(1, "My secret.", "")
    rig.bridge.on_departure(1)
    rig.wait(ABSENCE + 1)
    rig.bridge.on_arrival(2)
    assert receiver_of_words(rig) != "theirs"


@pytest.mark.parametrize("seconds", [0, ABSENCE + 1, 86400])
def test_a_resumed_conversation_is_not_given_to_whoever_arrives(seconds):
    rig = Rig(stored(1, "Thank you."), id="theirs", participant="P-1")
    rig.now += seconds
    rig.bridge.on_arrival(2)
    assert receiver_of_words(rig) != "theirs"


@pytest.mark.parametrize("seconds", [1, ABSENCE + 1, 86400])
def test_a_newcomer_who_speaks_unseen_joins_no_conversation_even_with_no_tick_between(rig, seconds):
    rig.bridge.on_departure(1)
    rig.now += seconds
    rig.hear(LOUD, 1)
    assert (rig.conversation.session_id, rig.seconds_of_sound_sent()) == ("session 1", 1)


def test_a_prepared_conversation_and_its_welcome_wait_for_their_person():
    rig = Rig(id="theirs", participant="P-1")
    rig.answer(1, "", "Welcome back.", author="greeting")
    rig.wait(10 * ABSENCE)
    assert (rig.spoken(), told(rig)) == ([], ["expected"])
    rig.bridge.on_arrival(1)
    assert (receiver_of_words(rig), rig.spoken()[0]) == ("theirs", GREETING)
    assert rig.spoken()[1:] == ["Welcome back."]


def test_a_robot_that_cannot_see_gives_its_welcome_at_a_pat():
    rig = Rig(id="theirs", participant="P-1")
    rig.answer(1, "", "Welcome back.", author="greeting")
    for _ in range(3):
        rig.bridge.on_touch(1.0)
    assert (rig.spoken(), rig.body.voice.stop.called) == (["Welcome back."], False)


def test_a_passer_by_and_a_noise_do_not_use_up_a_prepared_conversation():
    rig = Rig(id="theirs", participant="P-1")
    rig.bridge.on_arrival(1)
    rig.finish_speaking()
    rig.hear(QUIET, 1)
    rig.hear(LOUD, 0.2)
    rig.bridge.on_departure(1)
    rig.wait(2 * ABSENCE)
    assert told(rig)[-1] == "expected"
    rig.bridge.on_arrival(2)
    assert (receiver_of_words(rig), rig.spoken()) == ("theirs", [GREETING, GREETING])


def test_an_operator_is_heard_in_a_room_that_seems_empty():
    rig = Rig()
    rig.answer(1, "", "Come closer.", author="operator")
    assert rig.spoken() == ["Come closer."]


@pytest.mark.parametrize(
    ("answer", "said", "receiver", "moved"),
    [
        ("Yes, it's me.", THANKS, "theirs", [("session 1", 1, "theirs")]),
        ("No.", GREETING, "session 1", []),
    ],
)
def test_when_the_track_changes_it_asks_and_believes(rig, answer, said, receiver, moved):
    rig.bridge.on_departure(1)
    rig.bridge.on_arrival(2)
    rig.wait(2)
    rig.answer(1, "I like trains.", "Unheard.")
    rig.tell("stop")
    rig.wait(2)
    assert (rig.spoken(), len(rig.sent("interrupt"))) == ([QUESTION, QUESTION], 1)
    rig.answer(2, answer, "Unheard.")
    rig.wait(2)
    assert (rig.spoken()[2:], handovers(rig), receiver_of_words(rig)) == ([said], moved, receiver)


def test_one_who_never_answers_is_taken_for_someone_new(rig):
    rig.bridge.on_departure(1)
    rig.bridge.on_arrival(2)
    for index in (1, 2, 3):
        rig.wait(2)
        rig.answer(index, "I like trains.", "Reply %d." % index)
        rig.tell("stop") if index < 3 else None
    assert (rig.spoken(), told(rig)[-1]) == (3 * [QUESTION] + ["Reply 3."], "ended")


def test_a_yes_does_not_claim_what_another_said_before(rig):
    rig.bridge.on_departure(1)
    rig.bridge.on_arrival(2)
    rig.wait(2)
    rig.answer(1, "I like trains.", "Unheard.")
    rig.bridge.on_departure(2)
    rig.bridge.on_arrival(3)
    rig.wait(2)
    rig.answer(1, "Yes.", "Unheard.")
    rig.wait(1)
    assert handovers(rig) == [("session 2", 1, "theirs")]


def test_nothing_is_asked_of_an_onlooker_or_of_a_track_that_comes_back(rig):
    rig.bridge.on_arrival(2)
    rig.bridge.on_departure(2)
    rig.bridge.on_departure(1)
    rig.wait(5)
    rig.bridge.on_arrival(1)
    rig.bridge.detach(rig.now)
    rig.body.people.return_value = [1]
    rig.bridge.attach(rig.body)
    assert (receiver_of_words(rig), rig.spoken(), rig.sessions) == ("theirs", [], 0)


def test_a_person_who_changed_while_the_robot_was_cut_off_is_asked(rig):
    rig.bridge.detach(rig.now)
    rig.body.people.return_value = [2]
    rig.bridge.attach(rig.body)
    rig.wait(2)
    assert rig.spoken() == [QUESTION]


def test_another_voice_gets_no_reply_from_the_history_and_its_turn_is_moved_out(rig):
    rig.answer(2, "Still me.", "Spoken.", pitch=150)
    rig.wait(1)
    rig.answer(3, "Who are you?", "About your secret.", pitch=300)
    rig.wait(2)
    assert (rig.spoken(), handovers(rig)) == (["Spoken.", QUESTION], [("theirs", 3, "session 1")])


def test_another_voice_is_noticed_in_a_turn_that_was_stored_while_the_link_was_down(rig):
    rig.hear(LOUD, 1)
    rig.disconnect()
    rig.bridge.on_departure(1)
    rig.wait(300)
    rig.connect(stored(2, "About your secret.", affect={"fused": None, "voice": {"pitch_hz": 300}}))
    rig.wait(1)
    assert "About your secret." not in rig.spoken()
    assert handovers(rig) == [("theirs", 2, None)]


@pytest.mark.parametrize("safety", ["crisis", "emergency", "assistance"])
@pytest.mark.parametrize("doubt", ["track", "voice"])
def test_a_call_for_help_is_answered_in_full_whoever_makes_it(rig, safety, doubt):
    if doubt == "track":
        rig.bridge.on_departure(1)
        rig.bridge.on_arrival(2)
        rig.wait(2)
        rig.body.say.reset_mock()
    rig.answer(2, "Yes, I have fallen.", "Shall I call someone?", pitch=300, safety=safety)
    rig.wait(3)
    rig.answer(3, "Yes.", "I am calling.", pitch=120)
    rig.wait(3)
    assert rig.spoken() == ["Shall I call someone?", "I am calling."]
    assert not rig.body.voice.stop.called


def test_a_yes_to_the_servers_own_question_is_no_answer_to_the_bridges(rig):
    rig.bridge.on_departure(1)
    rig.bridge.on_arrival(2)
    rig.wait(2)
    rig.answer(1, "I can't go on.", "Are you thinking of hurting yourself?", author="fixed")
    rig.wait(2)
    rig.answer(2, "Yes.", "Tell me more.")
    rig.wait(2)
    assert rig.spoken()[1:] == ["Are you thinking of hurting yourself?", "Tell me more.", QUESTION]
    assert handovers(rig) == []


@pytest.mark.parametrize(("safety", "cut"), [(None, True), ("crisis", False)])
def test_a_newcomer_does_not_hear_the_rest_of_anothers_reply_unless_it_is_urgent(rig, safety, cut):
    rig.answer(2, "And another thing.", "About that.", safety=safety)
    rig.bridge.on_departure(1)
    rig.tick()
    assert not rig.body.voice.stop.called
    rig.bridge.on_arrival(2)
    rig.tick()
    assert rig.body.voice.stop.called == cut


def test_a_sentence_in_which_the_track_is_lost_stays_whole(rig):
    rig.hear(QUIET, 1)
    rig.hear(LOUD, 1)
    rig.bridge.on_departure(1)
    rig.hear(LOUD, 1)
    assert (rig.conversation.session_id, rig.seconds_of_sound_sent()) == ("theirs", 2)


def test_after_an_outage_each_persons_words_go_to_their_own_conversation(rig):
    rig.disconnect()
    rig.bridge.on_typed("Mine.")
    rig.bridge.on_departure(1)
    rig.wait(ABSENCE + 1)
    rig.bridge.on_arrival(2)
    rig.bridge.on_typed("The next one's.")
    rig.connect()
    assert [message["text"] for message in rig.sent("text")] == ["Mine."]
    rig.answer(2, "Mine.", "About your secret.")
    rig.wait(1)
    assert [message["text"] for message in rig.sent("text")] == ["The next one's."]
    assert (rig.conversation.session_id, "About your secret." in rig.spoken()) == ("session 1", 0)


@pytest.mark.parametrize(
    ("heard", "answer"),
    [
        ("Yes.", True),
        (u"yeah, it\u2019s me", True),
        ("I am!", True),
        ("No, I'm new here.", False),
        ("I'm not.", False),
        ("I am not.", None),
        ("Yesterday I fell.", None),
        ("My mum said yes.", None),
        ("Yes and no.", None),
        ("", None),
    ],
)  # fmt: skip
def test_only_a_plain_yes_or_no_is_an_answer(heard, answer):
    assert answer_in(heard, profile("default")) is answer


EVENTS = st.one_of(
    st.tuples(st.sampled_from(["arrived", "left"]), st.integers(1, 3)),
    st.tuples(st.just("wait"), st.sampled_from([0.5, 5, 21, 121, 86400])),
    st.tuples(st.just("answered"), st.booleans()),
    st.tuples(st.sampled_from(["speaks", "doubt", "end", "link_drops"]), st.none()),
)
CHANGES = {
    "nobody": {"expected", "talking", "ended"},
    "expected": {"talking", "ended"},
    "talking": {"nobody", "expected", "unsure", "ended"},
    "unsure": {"unsure", "talking", "ended"},
    "ended": {"nobody", "expected", "talking", "ended"},
}


class Room(object):
    """Follows a Presence, and who has spoken in the conversation that it stands for."""

    def __init__(self):
        self.now, self.last_sign, self.used = 0.0, 0.0, False
        self.speakers = set()
        self.presence = Presence(ABSENCE, lambda: self.used, self.on_change)
        self.presence.opened(True, False, 0)

    def on_change(self, before, after):
        assert after in CHANGES[before]
        if after == "ended":
            self.used, self.speakers = False, set()

    def happen(self, event, value):
        presence = self.presence
        if event == "wait":
            self.now += value
            return
        if event == "speaks":
            presence.noticed(self.now)
            if presence.state == "talking":
                self.speak()
        elif event == "answered":
            presence.tick(self.now)
            if presence.state == "unsure":
                self.speakers = set()
                presence.answered(value, self.now)
        elif event == "link_drops":
            presence.lose_sight(self.now)
            presence.sees(presence.in_view[1:], self.now)
        elif event == "doubt":
            if presence.state == "talking" and self.used:
                presence.doubt(self.now)
        else:
            getattr(presence, event)(*([] if value is None else [value]) + [self.now])
        self.last_sign = self.now

    def speak(self):
        owner = self.presence.owner
        assert owner is None or owner in self.presence.in_view
        if self.speakers and owner is None:
            assert self.now < self.last_sign + ABSENCE
        self.used = True
        self.speakers.add(owner)
        assert len(self.speakers) == 1


@settings(max_examples=300)
@given(st.lists(EVENTS, max_size=30))
def test_a_conversation_passes_to_another_track_only_by_an_answer_and_absence_ends_it(events):
    room = Room()
    for event in events:
        room.happen(*event)
    for person in list(room.presence.in_view):
        room.happen("left", person)
    room.presence.tick(room.now + PATIENCE * ABSENCE)
    assert (room.presence.waiting, room.used) == (True, False)


ROSIE = "Hello, I'm Rosie. How are you?"


def test_a_persona_greets_in_its_own_words_and_still_says_what_it_is():
    rig = Rig(introduction=ROSIE)
    rig.bridge.on_arrival(1)
    assert rig.spoken() == ["Hello, I'm Rosie. %s How are you?" % PHRASES["disclosure"]]


def test_one_who_is_there_before_the_server_is_greeted_by_its_persona_or_else_soon():
    for connects, start in ((True, "Hello, I'm Rosie."), (False, GREETING)):
        rig = Rig(id="theirs", participant="P-1")
        rig.conversation.opened, rig.connected = None, False
        rig.bridge.on_arrival(1)
        if connects:
            rig.connect(participant="P-1", introduction=ROSIE)
            rig.answer(1, "", "Welcome back.", author="greeting")
        rig.wait(3)
        assert rig.spoken()[0].startswith(start)
        assert rig.spoken()[0].endswith("?") != connects


@pytest.mark.parametrize("walks_off", [False, True])
def test_a_goodbye_ends_it_and_the_next_visitor_is_greeted_at_once(rig, walks_off):
    rig.answer(2, "Goodbye.", "Cheerio.", farewell="asked")
    if walks_off:
        rig.bridge.on_departure(1)
        rig.tick()
        rig.tell("turn", turn=stored(2, "Cheerio.", "Goodbye.", farewell="asked", interrupted=True))
    rig.wait(3)
    assert [call.args[0].session_id for call in rig.link.end.call_args_list] == ["theirs"]
    rig.bridge.on_arrival(2)
    rig.wait(1)
    assert rig.spoken() == ["Cheerio.", GREETING]
    assert receiver_of_words(rig) != "theirs"


def test_second_thoughts_after_a_goodbye_keep_the_conversation(rig):
    rig.answer(2, "Goodbye.", "Cheerio.", farewell="asked")
    rig.wait(1)
    rig.answer(3, "Wait.", "Yes?")
    rig.wait(5)
    assert (rig.link.end.called, receiver_of_words(rig)) == (False, "theirs")
