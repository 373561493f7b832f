"""The first stage of a turn: what was said, how it was felt, whether it is safe, and why."""

from dataclasses import dataclass, field

from audio_affect.cadence import Cadence
from audio_affect.estimator import usual_register
from audio_affect.features import Register
from dialogue_server.affect.estimates import Affect, Estimate, VoiceAffect
from dialogue_server.affect.smoothing import smoothed
from dialogue_server.agent.agent import Script
from dialogue_server.causality.finder import Finding
from dialogue_server.conversation.care import Care, care_for
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.history import goes_unanswered, script_of
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Utterance


@dataclass(frozen=True)
class Transcript:
    words: str
    voice: VoiceAffect | None = None
    cadence: Cadence | None = None


@dataclass(frozen=True)
class Analysis:
    script: Script  # the conversation before this turn
    heard: str
    affect: Affect
    earlier: tuple[Affect, ...] = ()
    care: Care = field(default_factory=Care)
    extra_wait_ms: int = 0  # for a person who seems not to have finished

    @property
    def index(self) -> int:
        return self.script.forgotten + len(self.script.exchanges) + 1

    @property
    def feeling(self) -> Estimate:
        assert self.affect.fused
        return self.affect.fused


def transcribe(engine: Engine, session: Session, utterance: Utterance) -> Transcript:
    with_voice = session.switches.affect != "text"
    heard, voice, cadence = engine.hear(utterance, _usual_voice(session), with_voice)
    if not (heard := f"{utterance.preface} {heard}".strip()):
        raise NoSpeechError
    return Transcript(heard, voice, cadence)


def analyse(engine: Engine, session: Session, transcript: Transcript) -> Analysis:
    heard, cadence = transcript.words, transcript.cadence
    if session.turns and goes_unanswered(session.turns[-1], heard):
        session = session.model_copy(update={"turns": session.turns[:-1]})
    script = script_of(session)
    reading = engine.agent.read(engine.context_of(session.id), script, heard)
    extra_wait_ms = engine.judge.extra_wait_ms(heard, reading.closure, cadence) if cadence else 0
    told = [turn for turn in session.turns if turn.heard]
    earlier = [turn.affect for turn in told]
    sensed = session.switches.sense(engine.fusion, reading.affect, transcript.voice)
    care = care_for(heard, told, engine.detector, engine.words)
    affect = smoothed(sensed, earlier)
    return Analysis(script, heard, affect, tuple(earlier), care, extra_wait_ms)


def find_causes(engine: Engine, session: Session, analysis: Analysis) -> Finding:
    """Apart from the rest, so that the robot's face need not wait for it."""
    if not session.switches.causes:
        return Finding()
    context = engine.context_of(session.id)
    return engine.finder.find(context, analysis.script, analysis.heard, analysis.feeling.emotion)


def _usual_voice(session: Session) -> Register | None:
    voices = [turn.affect.voice for turn in session.turns]
    return usual_register(
        [Register(v.pitch_hz, v.level_db) for v in voices if v and v.pitch_hz and v.level_db]
    )
