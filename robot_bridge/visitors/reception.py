"""Who may hear a reply, and asking who is there."""

import functools
import logging

from robot_bridge.manner import plain_manner
from robot_bridge.speech.speech_queue import Clause
from robot_bridge.visitors.answers import answer_in
from robot_bridge.visitors.greeting import greeting
from robot_bridge.visitors.presence import ENDED, EXPECTED, TALKING, UNSURE, Presence
from robot_bridge.visitors.switchboard import Switchboard
from robot_bridge.visitors.voices import pitch_in

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.face import Face
    from robot_bridge.server.link import Link
    from robot_bridge.speech.speech_queue import SpeechQueue
    from robot_bridge.visitors.conversation import Conversation

log = logging.getLogger(__name__)

_MOST_QUESTIONS = 3  # one who answers none of them is taken for someone new
# After a call for help, the server's own questions come first: for so many turns, or a silence.
_CAREFUL_TURNS, _CAREFUL_SECONDS = 2, 8
# A greeting waits so long to learn the persona, and for a participant's welcome to go with it.
_PERSONA_SECONDS, _WELCOME_SECONDS = 2.0, 1.0
_PARTING_SECONDS = 1.0  # for second thoughts


class Reception(object):
    """A reply may draw on its conversation's history, so only that conversation's person hears it.

    Anyone hears an operator's words, and those for a person who may be in danger.
    """

    def __init__(self, profile, link, session_id, speech_queue, face, clock):
        # type: (dict[str, Any], Link, str | None, SpeechQueue, Face, Callable[[], float]) -> None
        self._profile, self._link, self._clock = profile, link, clock
        self._speech_queue, self._face = speech_queue, face
        self.switchboard = board = Switchboard(profile, link, session_id)
        absence = profile["absence_seconds"]
        self.presence = Presence(absence, lambda: board.subject.in_use, self._on_change)
        self._resumes = session_id
        self._welcome = []  # type: list[dict[str, Any]]  # the server's greeting, for the expected
        self._answered = board.current  # whose reply was last given to the robot
        self._questions = self._careful_turns = 0
        self._question_due = False
        self._greet_by = None  # type: float | None

    def tick(self, now):
        # type: (float) -> bool
        """Whether the link has passed to another conversation."""
        board, presence, queue = self.switchboard, self.presence, self._speech_queue
        in_reply = queue.speaking and (queue.speaking.is_reply or presence.state == UNSURE)
        if in_reply or board.current.is_answering:
            presence.busy(now)
        if self._greet_by is not None and now >= self._greet_by:
            self._say_greeting(asks=not self._welcome)
        self._part_if_due(now)
        answered = self._answered
        if not (self.may_answer(answered) or answered.replies.under_way) and queue.withdraw():
            answered.interrupt_if_idle()
        if board.current is not board.linked and board.current.outbox.waiting:
            queue.promise()
        board.release(now, presence.state != UNSURE or presence.challenged, queue.awaited)
        presence.tick(now)
        if board.connect():
            queue.disown()
            return True
        self._ask_if_due(now)
        return False

    def may_answer(self, conversation):
        # type: (Conversation) -> bool
        doubtful = self.presence.waiting or self.presence.challenged or conversation.handover
        return conversation is self.switchboard.subject and not doubtful

    def announce(self, phrase):
        # type: (str) -> None
        self._say_own(self._profile["phrases"][phrase], [], yields=True)

    def greet(self):
        # type: () -> None
        self._speech_queue.withdraw()
        if self.switchboard.current.opened:
            self._say_greeting(asks=not self._welcome)
        else:
            self._greet_by = self._clock() + _PERSONA_SECONDS

    def give_welcome(self):
        # type: () -> bool
        welcome, self._welcome = self._welcome, []
        for say in welcome:
            self._speak(self.switchboard.current, say, private=True)
            self.switchboard.current.replies.under_way = False
        return bool(welcome)

    def on_opened(self, conversation, session):
        # type: (Conversation, dict[str, Any]) -> None
        state, now = self.presence.state, self._clock()
        begun = session["id"] == self._resumes and conversation.has_words
        self._resumes = None
        if conversation is not self.switchboard.current:
            return
        if self._greet_by is not None:
            self._greet_by = now + (_WELCOME_SECONDS if session.get("participant") else 0)
        if state != UNSURE:
            if begun:
                self._greet_by = None
                self._speech_queue.drop()  # a greeting
            self.presence.opened(bool(session.get("participant")), begun, now)
        if self.presence.state == state:
            self._link.report(conversation, state)

    def on_speech(self, conversation):
        # type: (Conversation) -> None
        if self._welcome:  # which the record must not claim was said
            conversation.interrupt()

    def on_heard(self, conversation):
        # type: (Conversation) -> None
        self._welcome, conversation.parting = [], False
        if conversation is self.switchboard.current:
            self.presence.noticed(self._clock())
            self.presence.busy(self._clock())

    def on_affect(self, conversation, affect):
        # type: (Conversation, dict[str, Any]) -> None
        conversation.replies.feel(affect)
        self._check_voice(conversation, affect, conversation.replies.last_index + 1)

    def on_say(self, conversation, say):
        # type: (Conversation, dict[str, Any]) -> None
        if self._greet_by is not None and conversation is self.switchboard.current:
            self._say_greeting(asks=False)
        if say["clause"] == 0:
            conversation.withheld = None if self.may_answer(conversation) else []
            if conversation.withheld is None:
                conversation.outbox.answered(conversation.heard, self._clock())
        if conversation.withheld is not None:
            conversation.withheld.append(say)  # only its `turn` tells whether it is urgent
        elif not conversation.awaiting_stop:
            self._speak(conversation, say, private=True)

    def on_turn(self, conversation, turn):
        # type: (Conversation, dict[str, Any]) -> None
        withheld, conversation.withheld = conversation.withheld, None
        is_new, conversation.heard = bool(conversation.heard), ""  # a cut one comes twice
        muted = not turn["reply"] and not turn["interrupted"]
        if muted or (withheld and turn["heard"]):
            conversation.outbox.answered(turn["heard"], self._clock())
        speaks, private = self._judge(conversation, turn, is_new)
        if withheld and not turn["interrupted"]:
            if speaks:
                for say in withheld:
                    self._speak(conversation, say, private)
            elif not turn["heard"] and self.presence.waiting:
                self._welcome = withheld
                self.presence.opened(True, False, self._clock())
            else:
                conversation.interrupt_if_idle()
        if not private:
            self._speech_queue.make_public(turn["index"])
        conversation.replies.complete(turn)
        # Many walk off as they say it, which cuts the robot's answer short.
        heard_out = not turn["interrupted"] or self.presence.state == UNSURE
        conversation.parting = bool(turn.get("farewell")) and heard_out

    def catch_up(self, conversation, turns):
        # type: (Conversation, list[dict[str, Any]]) -> None
        """With what the server stored while the link was down."""
        for turn, clause, is_new in conversation.replies.catch_up(turns):
            if is_new and (turn["reply"] or not turn["interrupted"]):
                conversation.outbox.answered(turn["heard"], conversation.last_contact)
            speaks, private = self._judge(conversation, turn, is_new)
            if clause and speaks:
                self._queue(conversation, clause, turn["index"], private)

    def _judge(self, conversation, turn, is_new):
        # type: (Conversation, dict[str, Any], bool) -> tuple[bool, bool]
        """Whether to speak its reply, and whether that is for its own person alone."""
        board = self.switchboard
        if is_new and turn["heard"]:
            conversation.has_words = True
            self.on_heard(conversation)
            if not self._check_voice(conversation, turn["affect"], turn["index"]):
                conversation.voices.learn(pitch_in(turn["affect"]))
            target = conversation.handover[1] if conversation.handover else conversation
            if self.presence.state == UNSURE and target is board.current:
                verdict = self._judge_while_unsure(turn)
                if verdict is not None:
                    return verdict, False
        if turn["safety"] or not (turn["heard"] or turn.get("author") == "greeting"):
            return True, False
        return self.may_answer(conversation), True

    def _judge_while_unsure(self, turn):
        # type: (dict[str, Any]) -> bool | None
        """Whether to speak its reply. None leaves that to whose conversation it now is."""
        self._question_due = True
        if turn["safety"] or self._careful_turns:
            self._careful_turns = _CAREFUL_TURNS if turn["safety"] else self._careful_turns - 1
            return True
        is_fixed = turn.get("author") == "fixed"  # such as asking whether they are in danger
        same_person = answer_in(turn["heard"], self._profile) if self._questions else None
        if same_person is not None or self._questions >= _MOST_QUESTIONS:
            self.presence.answered(bool(same_person), self._clock())
        elif is_fixed:
            self._careful_turns = 1
        if same_person:
            self.announce("same_person")
        elif same_person is False and not is_fixed:
            self.greet()
        return is_fixed or (None if same_person is None else False)

    def _check_voice(self, conversation, affect, index):
        # type: (Conversation, dict[str, Any], int) -> bool
        """Whether it seems to be another's. If so, that turn will leave this conversation."""
        board, questions = self.switchboard, self._questions
        if self._careful_turns or not conversation.voices.differs(pitch_in(affect)):
            return False
        keep = conversation is board.current or (
            conversation is board.held and not board.current.in_use
        )
        if keep and not conversation.handover:
            self.presence.doubt(self._clock())
            self._questions = questions
        board.hand_over(conversation, index, keep)
        return True

    def _say_greeting(self, asks):
        # type: (bool) -> None
        self._greet_by = None
        text = greeting(self._profile, self.switchboard.current.introduction, asks)
        # No voice cuts this short: it tells them what they are talking to.
        self._say_own(text, self._profile["cues"]["greeting"], yields=False)
        self.give_welcome()

    def _say_own(self, text, gestures, yields):
        # type: (str, list[str], bool) -> None
        if text:
            manner = plain_manner(
                self._profile, gestures, self.switchboard.subject.replies.adjustment
            )
            self._speech_queue.add(Clause(text, manner, yields=yields))

    def _part_if_due(self, now):
        # type: (float) -> None
        conversation, queue = self.switchboard.subject, self._speech_queue
        quiet = not queue.has_words and now > queue.spoke_until + _PARTING_SECONDS
        if conversation.parting and quiet and not conversation.is_answering:
            self._link.end(conversation)
            self.presence.end(now, parted=True)

    def _ask_if_due(self, now):
        # type: (float) -> None
        aside, queue = self.switchboard.current, self._speech_queue
        if not (self._question_due and self.presence.challenged and aside.outbox.stream):
            return
        if queue.has_words or not aside.is_settled(hurried=False):
            return
        if not self._careful_turns or now > queue.spoke_until + _CAREFUL_SECONDS:
            self._question_due, self._careful_turns = False, 0
            self._questions += 1
            self.announce("unsure")

    def _speak(self, conversation, say, private):
        # type: (Conversation, dict[str, Any], bool) -> None
        self._queue(conversation, conversation.replies.clause(say), say["turn"], private)

    def _queue(self, conversation, clause, index, private):
        # type: (Conversation, Clause, int, bool) -> None
        self._answered, clause.private = conversation, private
        clause.on_played = functools.partial(self._on_played, conversation, clause.played, index)
        self._speech_queue.add(clause)

    def _on_played(self, conversation, played, index):
        # type: (Conversation, list[str], int) -> None
        if conversation.opened:  # or the turn may have moved
            self._link.played(conversation, index, list(played))

    def _on_change(self, before, after):
        # type: (str, str) -> None
        board, now = self.switchboard, self._clock()
        self._question_due, self._questions, self._careful_turns = after == UNSURE, 0, 0
        if after == UNSURE:
            board.set_aside(now)
        elif after == ENDED:
            board.end(now)
        elif before == UNSURE:
            board.take_back(now)
        if after not in (TALKING, EXPECTED):
            self._welcome = []
        if after != TALKING:
            self._face.wipe()  # not for the next person's eyes
        if after != before:
            log.info("Presence: %s", after)
            if after != ENDED:  # which is told once its last words are on record
                self._link.report(board.subject, after)
