"""Talking over the robot: silence it at once, hear what was said, then stop it or let it go on."""

from functools import partial

from audio_affect.sound import RATE
from dialogue_server.conversation.care import SAFETY_OF
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.events import Down, Heard, Hold, Resume, Stop
from dialogue_server.conversation.turn_taking.input_queue import InputQueue
from dialogue_server.conversation.turn_taking.interjections import interjection
from dialogue_server.conversation.turn_taking.pending_turn import Overlap, PendingTurn, Stage
from dialogue_server.conversation.turn_taking.playback import Playbacks
from dialogue_server.conversation.turn_taking.task import Task
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.text import words_of
from model_kit.jobs import Job

_HOLD_MS = 80  # of open mouth
_ASIDE_OVER_MS = 300  # of silence, so that "yeah, but" is judged whole
_EXPECTED = "Yeah"  # far likelier over the robot than the words that it is mumbled into
_FIRST_HEARING, _LISTEN_EVERY, _WORDLESS_HOLD = RATE // 4, RATE // 2, 2 * RATE  # samples


class BargeIn:
    def __init__(self, engine: Engine, inputs: InputQueue, playbacks: Playbacks) -> None:
        self._engine, self._inputs, self._playbacks = engine, inputs, playbacks
        self._told_to_hold = False

    def interrupt(self) -> list[Down]:
        self._playbacks.interrupt()
        self._told_to_hold = False
        return [Stop()]

    def review(self) -> list[Down]:
        turn, playbacks = self._inputs.microphone.turn, self._playbacks
        if turn and (playback := playbacks.active):
            turn.talk_over(playback)
            speaks = turn.overlap is Overlap.UNDECIDED and turn.progress.open_ms >= _HOLD_MS
            # A television would hold it for ever. A faint voice waits until it has been heard.
            playback.held = playback.held or (speaks and not self._inputs.microphone.is_faint)
        undecided = any(other.overlap is Overlap.UNDECIDED for other in self._inputs.pending())
        if playbacks.current and playbacks.held and not undecided:
            playbacks.current.resume()
        if self._told_to_hold == playbacks.held:
            return []
        self._told_to_hold = playbacks.held
        return [Hold() if self._told_to_hold else Resume()]

    def next_task(self) -> Task | None:
        return next(filter(None, map(self._hear, self._inputs.pending())), None)

    def _hear(self, turn: PendingTurn) -> Task | None:
        said, progress = turn.utterance, turn.progress
        endpointer = self._inputs.microphone.endpointer
        if not turn.over or (turn.stage is Stage.PAUSED and endpointer.silence_ms < _ASIDE_OVER_MS):
            return None
        if not said and endpointer.length < max(progress.heard_to, _FIRST_HEARING) + _LISTEN_EVERY:
            return None
        samples = said.samples if said and said.samples is not None else endpointer.samples()
        progress.heard_to, progress.notes.expected = len(samples), _EXPECTED

        def hear() -> tuple[str, bool]:
            words = self._engine.listener.words(samples, progress.notes)
            return words, bool(words) and self._engine.detector.concern(words, "") in SAFETY_OF

        return Task(Job(hear, self._engine.clock()), partial(self._judge, turn, said))

    def _judge(
        self, turn: PendingTurn, said: Utterance | None, hearing: tuple[str, bool]
    ) -> list[Down]:
        if not (over := turn.over) or turn not in self._inputs.pending():
            return []
        words, alarming = hearing
        robot_said = over.said_from(turn.progress.over_clause)
        if turn.progress.notes.is_distant and not alarming:
            words = ""
        kind = interjection(words, turn.progress.open_ms, robot_said, alarming)
        whole = said is not None and said is turn.utterance
        answers = kind == "backchannel" and over.asking and (over.held or not over.talking)
        if (kind == "speech" and (whole or alarming or len(words_of(words)) > 1)) or (
            whole and answers
        ):
            turn.confirm()
            turn.follows = turn.follows if kind == "speech" else None
            # A client that reports nothing may still be saying a reply that is now withdrawn.
            withdraws = turn.follows and over is self._playbacks.current
            return self.interrupt() if withdraws or over is self._playbacks.active else []
        if whole:
            self._inputs.microphone.learn_from(turn)
            self._inputs.drop(turn)
            return [Heard(text="")]
        wordless = not words and turn.progress.heard_to >= _WORDLESS_HOLD
        if kind == "echo" or wordless or turn.progress.notes.is_distant:
            turn.ignore_for_now()
        return []
