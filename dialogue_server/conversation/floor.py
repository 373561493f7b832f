"""Turn-taking on a live stream: whose turn it is, and what work that calls for."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from audio_affect.sound import RATE
from dialogue_server.agent.decoding import words_of
from dialogue_server.conversation.bids import Bid, Microphone
from dialogue_server.conversation.cues import nod, thinking
from dialogue_server.conversation.delivery import Delivery
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import (
    Down,
    Error,
    Heard,
    Hold,
    Interrupt,
    Resume,
    Speaking,
    SpeechStarted,
    Stop,
    Text,
)
from dialogue_server.conversation.head_start import HeadStart
from dialogue_server.conversation.interjections import interjection
from dialogue_server.conversation.reply import NoSpeechError, Reply, listen_ahead, read_ahead
from dialogue_server.conversation.utterance import Line, Utterance, checked_text
from model_kit.jobs import AbandonedError, Job

MAX_WAITING = 8
READ_AHEAD_SECONDS = 3.0  # about the soonest that a next turn can end
# A robot's own recogniser reports this soon after speech that the audio has already brought.
_SAME_SPEECH_SECONDS = 2.0
_HOLD_MS = 80  # of open mouth
_ASIDE_OVER_MS = 300  # of silence, so that "yeah, but" is judged whole
_LISTEN_EVERY = RATE // 2  # samples
_LONGEST_LISTENED = 12 * RATE  # of a part with no pause in it: each hearing starts it afresh
_LISTENING_RESTRAINT = 4  # so a longer part is heard less often, for a steady share of the time
_WORDLESS_HOLD = 2 * RATE


class _Task(NamedTuple):
    job: Job[Any]
    then: Callable[[Any], list[Down]] = lambda _result: []
    wanted: Callable[[], bool] = lambda: True
    of_reply: bool = False


class Floor:
    """Call it from one thread. Every method is quick: the models run in the jobs that it gives.

    Take one job at a time from `next_job`, run it anywhere, and bring its outcome to `finish`.
    Call `tick` a few times a second.
    """

    def __init__(
        self, engine: Engine, session_id: str, silence_ms: int | None = None, reports: bool = False
    ) -> None:
        self._engine, self._session_id, self._clock = engine, session_id, engine.clock
        silence_ms = silence_ms or engine.settings.silence_ms
        self.microphone = Microphone(silence_ms, engine.settings.max_seconds, engine.clock)
        self._waiting: deque[Bid] = deque()
        self._answered = Bid()
        self._delivery: Delivery | None = None
        self._overstated: deque[Delivery] = deque()  # earlier ones, recorded as more than was heard
        self._task: _Task | None = None
        self._reports_speaking, self._behind = reports, True
        self._left = self._told_to_hold = False

    @property
    def engaged(self) -> bool:
        """Whether it has work in hand that another client's turn would make stale."""
        begun = any(bid.head_start for bid in self.bids())
        return bool(self._task or begun or (self._delivery and self._delivery.writing))

    @property
    def at_rest(self) -> bool:
        """Nobody is talking, and nothing waits to be answered."""
        return not (self.engaged or self.bids() or (self._delivery and self._delivery.active))

    def receive(self, message: bytes | Text | Speaking | Interrupt) -> list[Down]:
        events: list[Down] = []
        match message:
            case bytes():
                begun, ended = self.microphone.take(message)
                events = [SpeechStarted() for _ in range(begun)] + self._queue(ended)
            case Text():
                events = self._take_text(message)
            case Speaking():
                self._reports_speaking = True
                if self._delivery:
                    self._delivery.report(message)
            case Interrupt():
                events = self._interrupt()
        return events + self._review()

    def tick(self) -> list[Down]:
        return self._queue(self.microphone.take_stall()) + self._review()

    def announce(self, line: Line) -> list[Down]:
        """Have the robot speak unprompted, after any reply that is being written."""
        return self.submit(Bid(Utterance(line=line), self._clock(), shown_thinking=True))

    def submit(self, bid: Bid) -> list[Down]:
        """A turn whose end the client has judged."""
        return self._queue([bid])

    def cut(self, bid: Bid, clauses: int) -> list[Down]:
        """Give up the reply to that bid, of which so many `clauses` were heard."""
        bid.unwanted = True
        if not (delivery := bid.answer) or delivery.failure:
            return []
        overstated = delivery.cut(clauses)
        if delivery is self._delivery:
            return self._interrupt() + self._review()
        if overstated and delivery not in self._overstated:
            self._overstated.append(delivery)
        return []

    def decide(self, index: int, line: Line) -> bool:
        """Settle the reply proposed for that turn. False if it no longer waits."""
        delivery = self._delivery
        return bool(delivery and not delivery.interrupted and delivery.reply.decide(index, line))

    def reconsider(self) -> list[Down]:
        """The conversation's mode or condition has changed, so no head start holds."""
        self._change_history()
        return self._review()

    def leave(self) -> None:
        """The client has gone. Whole turns of the person's are still recorded, unanswered."""
        self._left = True
        if self.microphone.bid:
            self.microphone.end()
        self._waiting = deque(bid for bid in self._waiting if not bid.over)
        self._interrupt()
        self._review()

    def next_job(self) -> Job[Any] | None:
        assert not self._task
        self._task = self._for_reply() or self._for_next_turn() or self._for_idle_time()
        return self._task.job if self._task else None

    def finish(self, outcome: Callable[[], Any]) -> list[Down]:
        """`outcome` gives the job's result, or raises what it raised."""
        task, self._task = self._task, None
        assert task
        try:
            events = task.then(outcome())
        except AbandonedError:
            events = []
        except Exception as failure:
            if task.of_reply and self._delivery:
                self._delivery.failure, self._delivery = type(failure), None
            if not isinstance(failure, NoSpeechError):  # a cough or a door, and no fault
                raise
            events = [Heard(text="")]
        return events + self._review()

    def bids(self) -> list[Bid]:
        """Those whose reply has not begun, the earliest first."""
        return [*self._waiting, *filter(None, [self.microphone.bid])]

    def _take_text(self, message: Text) -> list[Down]:
        try:
            text = checked_text(message.text, self._engine.settings.max_characters)
        except RefusedError as refusal:
            return [Error(detail=str(refusal))]
        since_speech = self._clock() - self.microphone.speech_heard_at
        if message.source == "recogniser" and since_speech <= _SAME_SPEECH_SECONDS:
            return []
        return self._queue([Bid(Utterance(text=text), self._clock(), shown_thinking=True)])

    def _queue(self, bids: list[Bid]) -> list[Down]:
        room = MAX_WAITING - len(self._waiting)
        self._waiting += bids[:room]
        full = f"{MAX_WAITING} turns are already waiting: wait for a `turn`."
        return [Error(detail=full) for _ in bids[room:]]

    def _interrupt(self) -> list[Down]:
        if self._delivery:
            self._delivery.interrupt()
        self._told_to_hold = False
        return [Stop()]

    def _review(self) -> list[Down]:
        """Whatever follows from the state of things, however that came about."""
        microphone, delivery, events = self.microphone, self._delivery, list[Down]()
        if (bid := microphone.bid) and delivery and delivery.active and not bid.is_turn:
            bid.over = delivery
            delivery.held |= bid.may_hold and bid.open_ms >= _HOLD_MS
        if delivery and delivery.held and not any(b.over and b.may_hold for b in self.bids()):
            delivery.resume()
        if self._told_to_hold != bool(delivery and delivery.held):
            self._told_to_hold = not self._told_to_hold
            events.append(Hold() if self._told_to_hold else Resume())
        ready = bid and bid.head_start and bid.head_start.ready and not bid.over
        if bid and ready and microphone.silent_for(microphone.wait_ms(bid)):
            events += self._queue([microphone.end()])
        unanswered = [self._answered] if delivery and delivery.active and not delivery.sent else []
        events += nod(microphone) + thinking(unanswered + self.bids(), microphone, self._clock())
        if task := self._task:
            task.job.abandoned |= not task.wanted()
            if self._waiting or (bid and (bid.over or (bid.utterance and not bid.head_start))):
                task.job.due = min(task.job.due, self._clock())  # it stands in their way
        return events

    def _for_reply(self) -> _Task | None:
        delivery = self._delivery
        # An interruption waits for the reading, so that what the person said is on record.
        if delivery and delivery.interrupted and delivery.reply.turn:
            self._delivery = None
            self._overstated.append(delivery)
        if self._overstated:
            self._change_history()
            delivery = self._overstated.popleft()
            cut = partial(delivery.reply.cut_short, delivery.clauses_begun)
            return _Task(Job(cut, self._clock(), runs_models=False), lambda done: [done])
        if task := next(filter(None, map(self._for_interjection, self.bids())), None):
            return task
        if not delivery or not delivery.writing or delivery.held or delivery.reply.awaiting:
            return None
        self._change_history()
        due = delivery.next_clause_due if delivery.sent else self._answered.last_sound_at
        return _Task(
            Job(delivery.reply.step, due),
            delivery.send,
            lambda: not (delivery.interrupted and delivery.reply.turn),
            of_reply=True,
        )

    def _for_interjection(self, bid: Bid) -> _Task | None:
        """Hear what is being said over the robot."""
        if not bid.over:
            return None
        said, endpointer = bid.utterance, self.microphone.endpointer
        if said and bid is self.microphone.bid and endpointer.silence_ms < _ASIDE_OVER_MS:
            return None
        if not said and endpointer.length < max(bid.heard_to, RATE // 4) + _LISTEN_EVERY:
            return None
        samples = said.samples if said and said.samples is not None else endpointer.samples()
        bid.heard_to = len(samples)
        hear = partial(self._engine.listener.words, samples, bid.notes)
        return _Task(Job(hear, self._clock()), partial(self._judge_interjection, bid, said))

    def _judge_interjection(self, bid: Bid, said: Utterance | None, words: str) -> list[Down]:
        if not (over := bid.over) or bid not in self.bids():
            return []
        kind = interjection(words, bid.open_ms, " ".join(over.sent))
        whole = said is not None and said is bid.utterance
        answers = kind == "backchannel" and over.asking and (over.held or not over.talking)
        if (kind == "speech" and (whole or len(words_of(words)) > 1)) or (whole and answers):
            bid.over, bid.is_turn = None, True
            return self._interrupt() if over is self._delivery and over.active else []
        if not whole:
            bid.may_hold &= kind != "echo" and (bool(words) or bid.heard_to < _WORDLESS_HOLD)
            return []
        if bid is self.microphone.bid:
            self.microphone.end()
        else:
            self._waiting.remove(bid)
        return [Heard(text="")]

    def _for_next_turn(self) -> _Task | None:
        if self._delivery and (self._delivery.writing or self._delivery.held):
            return None
        if self._waiting:
            return self._answer(self._waiting.popleft())
        bid = self.microphone.bid
        if not bid or not bid.utterance or bid.over:
            return None
        bid.head_start = begun = bid.head_start or HeadStart(self._reply_to(bid))
        if begun.ready:
            return None
        due = bid.last_sound_at + self.microphone.wait_ms(bid) / 1000
        job = Job(begun.advance, due)
        return _Task(job, wanted=lambda: bid.head_start is begun and not self._left)

    def _answer(self, bid: Bid) -> _Task | None:
        begun = bid.head_start if bid.head_start and not bid.head_start.failed else None
        reply = begun.reply if begun else self._reply_to(bid)
        reply.mark("ended")
        self._change_history()
        self._answered, bid.head_start = bid, None
        self._delivery = delivery = Delivery(reply, self._clock, self._reports_speaking)
        bid.answer = delivery
        if self._left or bid.unwanted:
            delivery.interrupt()
        if not begun:
            return self._for_reply()
        job = Job(begun.hand_over, self._clock(), runs_models=False)
        return _Task(job, delivery.send, of_reply=True)

    def _for_idle_time(self) -> _Task | None:
        bid, endpointer = self.microphone.bid, self.microphone.endpointer
        if self._left or self.engaged:
            return None
        if self._behind:
            self._behind = False
            work = partial(read_ahead, self._engine, self._session_id)
            return _Task(Job(work, self._clock() + READ_AHEAD_SECONDS), wanted=self._is_present)
        if not bid or bid.utterance or bid.over or endpointer.silence_ms:
            return None
        part = endpointer.length - max(bid.notes.cuts, default=0)
        between = max(_LISTEN_EVERY, part // _LISTENING_RESTRAINT)
        if endpointer.length < bid.heard_to + between or part > _LONGEST_LISTENED:
            return None
        bid.heard_to = endpointer.length
        so_far = Utterance(samples=endpointer.samples(), notes=bid.notes)
        job = Job(partial(listen_ahead, self._engine, self._session_id, so_far), math.inf)

        def wanted() -> bool:
            talking = bid is self.microphone.bid and not bid.utterance and not self._waiting
            return self._is_present() and (talking or job.begun)

        return _Task(job, wanted=wanted)

    def _is_present(self) -> bool:
        return not self._left

    def _reply_to(self, bid: Bid) -> Reply:
        assert bid.utterance
        return Reply(self._engine, self._session_id, bid.utterance, bid.last_sound_at)

    def _change_history(self) -> None:
        self._behind = True
        for bid in self.bids():
            bid.head_start = None
