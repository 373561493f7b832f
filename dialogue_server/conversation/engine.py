"""The models and the records, and the conversations that share them."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache

from audio_affect.estimator import VoiceEstimate
from audio_affect.listener import Listener
from dialogue_server.affect.estimates import Estimate, VoiceAffect
from dialogue_server.affect.fusion import SHIPPED_FUSION, Fusion
from dialogue_server.agent.agent import Agent
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.finder import Finder
from dialogue_server.conversation.history import RECALLED_TURNS
from dialogue_server.conversation.records import Records, Safety, Session, Turn
from dialogue_server.conversation.turn_end import SHIPPED_JUDGE, TurnJudge
from dialogue_server.persona.activities.script import Activity
from dialogue_server.persona.persona import NO_PERSONA, Persona
from dialogue_server.persona.retrieval import NoRetriever, Retriever
from dialogue_server.persona.understanding import NoUnderstanding, Understanding
from dialogue_server.safety.detector import Detector
from dialogue_server.safety.fixed_words import FixedWords
from dialogue_server.safety.screen import Screen
from dialogue_server.settings import Settings
from dialogue_server.text import sentences_of
from dialogue_server.writers.filter import MAX_SENTENCES
from dialogue_server.writers.protocol import Writer

log = logging.getLogger(__name__)

DEFAULT_ROBOT_NAME = "Pepper"
# By the device, and whether the large writer runs on it.
_CONVERSATIONS = {("cpu", False): 6, ("cpu", True): 2, ("cuda", False): 64, ("cuda", True): 8}


@dataclass
class Engine:
    """Threads may share it, but one conversation's work must run a job at a time."""

    agent: Agent
    listener: Listener
    detector: Detector
    screen: Screen
    finder: Finder
    writer: Writer
    small_writer: Writer
    records: Records
    settings: Settings
    clock: Callable[[], float] = time.monotonic
    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    fusion: Fusion = field(default_factory=lambda: Fusion.load(SHIPPED_FUSION))
    judge: TurnJudge = field(default_factory=lambda: TurnJudge.load(SHIPPED_JUDGE))
    persona: Persona = NO_PERSONA  # the server's, which a conversation's own is laid over
    retriever: Retriever = field(default_factory=NoRetriever)
    understanding: Understanding = field(default_factory=NoUnderstanding)
    max_sentences: int = MAX_SENTENCES
    setup: str | None = None  # names the stored settings and model versions
    setup_for: Callable[[Session], str | None] = lambda _session: None  # if it has one of its own
    # From a session and a turn's index. What it returns tells whether the alarm reached anybody.
    on_alarm: Callable[[str, int, Safety], Callable[[], bool]] = lambda *_: lambda: False
    on_turn: Callable[[Turn], None] = lambda _turn: None
    on_stop_recording: Callable[[str], object] = lambda _session_id: None
    on_forget: Callable[[str, Sequence[str]], None] = lambda _participant, _memories: None
    on_activity: Callable[[str, Activity], object] = lambda _session_id, _activity: None

    def __post_init__(self) -> None:
        large = self.writer is not self.small_writer and not self.writer.outside
        self.capacity = self.settings.max_conversations or _CONVERSATIONS[self.agent.device, large]
        self.words = FixedWords.of(self.settings)
        self._contexts: dict[str | None, Context] = {}  # the longest idle first
        self._lock = threading.Lock()
        self._is_untrue = lru_cache(64)(self._claims_to_be_human)

    def load(self, session_id: str) -> Session:
        """As a turn needs it: with its latest turns, and its whole persona."""
        return self.with_persona(self.records.load(session_id, RECALLED_TURNS))

    def with_persona(self, session: Session) -> Session:
        persona = self.persona.under(session.persona)
        lines = {"greeting": persona.greeting, "goodbye": persona.goodbye}
        untrue = {key: None for key, text in lines.items() if text and self._is_untrue(text)}
        persona = persona.model_copy(update=untrue)
        named = session.robot_name != DEFAULT_ROBOT_NAME and session.robot_name
        name = (session.persona and session.persona.name) or named or persona.name
        return session.model_copy(
            update={"persona": persona, "robot_name": name or DEFAULT_ROBOT_NAME}
        )

    def _claims_to_be_human(self, text: str) -> bool:
        if claims := any(map(self.screen.claims_to_be_human, sentences_of(text))):
            log.warning("A persona's greeting or goodbye claims to be human, so it is not said.")
        return claims

    def writer_for(self, session: Session, careful: bool = False) -> Writer:
        withheld = self.writer.outside and (careful or not session.outside_writer)
        return self.small_writer if withheld or session.writer == "small" else self.writer

    def context_of(self, session_id: str | None) -> Context:
        """A conversation that loses its own, and with it the writer's, is read again."""
        with self._lock:
            context = self._contexts.pop(session_id, None) or self.agent.new_context()
            self._contexts[session_id] = context
            if len(self._contexts) > self.capacity + 1:
                del self._contexts[next(iter(self._contexts))]
            return context

    def release(self, session_id: str) -> None:
        with self._lock:
            self._contexts.pop(session_id, None)


def voice_affect(voice: VoiceEstimate | None) -> VoiceAffect | None:
    if voice is None:
        return None
    estimate = Estimate.of(voice.emotions, voice.valence, voice.arousal)
    return VoiceAffect(
        **estimate.model_dump(),
        valence_error=voice.valence_error,
        arousal_error=voice.arousal_error,
        pitch_hz=voice.register.pitch_hz,
        level_db=voice.register.level_db,
    )
