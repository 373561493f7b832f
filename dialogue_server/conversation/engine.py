"""The models and the records, and the conversations that share them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from audio_affect.estimator import VoiceEstimate
from audio_affect.features import Register
from audio_affect.listener import Listener
from dialogue_server.affect.estimates import Affect, Estimate, VoiceAffect
from dialogue_server.affect.fusion import SHIPPED_FUSION, Fusion
from dialogue_server.agent.agent import Agent, Script
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.finder import Finder
from dialogue_server.causality.reasoner import Reasoner
from dialogue_server.conversation.records import Records
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.safety.detector import Detector
from dialogue_server.safety.screen import Screen
from dialogue_server.settings import Settings

DEFAULT_ROBOT_NAME = "Pepper"
# Each takes 82 kB a token. A conversation that loses its own re-reads its last few turns.
_KEPT_CONTEXTS = 16


@dataclass
class Engine:
    """Call it from one thread at a time."""

    agent: Agent
    listener: Listener
    detector: Detector
    screen: Screen
    finder: Finder
    reasoner: Reasoner | None
    records: Records
    settings: Settings
    clock: Callable[[], float] = time.monotonic
    fusion: Fusion = field(default_factory=lambda: Fusion.load(SHIPPED_FUSION))
    context_of: Callable[[str | None], Context] = field(init=False)

    def __post_init__(self) -> None:
        self.context_of = lru_cache(_KEPT_CONTEXTS)(lambda _session_id: self.agent.new_context())

    def hear(
        self, utterance: Utterance, usual: Register | None = None
    ) -> tuple[str, VoiceAffect | None]:
        if utterance.samples is None:
            return utterance.text or "", None
        hearing = self.listener.hear(utterance.samples, usual)
        return utterance.text or hearing.words, voice_affect(hearing.voice)

    def appraise(self, utterance: Utterance) -> tuple[str, Affect]:
        """The words and the affect of one utterance, outside any conversation."""
        heard, voice = self.hear(utterance)
        if not heard:
            return "", Affect()
        reading = self.agent.read(self.context_of(None), Script(DEFAULT_ROBOT_NAME), heard)
        return heard, self.fusion.fuse(reading.affect, voice)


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
