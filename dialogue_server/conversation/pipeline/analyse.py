"""The first stage of a turn: what was said, how it was felt, whether it is safe, and why."""

from dataclasses import dataclass, field

from dialogue_server.affect.estimates import Affect, Estimate
from dialogue_server.affect.smoothing import smoothed
from dialogue_server.causality.finder import Finding
from dialogue_server.conversation.care import Care, care_after, care_for
from dialogue_server.conversation.conditions import NO_FEELING
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.history import goes_unanswered, script_of
from dialogue_server.conversation.mishearing import Mishearing
from dialogue_server.conversation.pipeline.transcribe import Transcript
from dialogue_server.conversation.records import Session
from dialogue_server.writers.briefing import NO_ASIDE, Aside, Briefing


@dataclass(frozen=True)
class Analysis:
    script: Briefing  # the conversation before this turn
    heard: str
    affect: Affect
    earlier: tuple[Affect, ...] = ()
    care: Care = field(default_factory=Care)
    extra_wait_ms: int = 0  # for a person who seems not to have finished
    misheard: Mishearing | None = None
    aside: Aside = NO_ASIDE

    @property
    def index(self) -> int:
        return self.script.forgotten + len(self.script.exchanges) + 1

    @property
    def feeling(self) -> Estimate:
        """In a turn that shows none, the last that was shown."""
        shown = (affect.fused for affect in (self.affect, *reversed(self.earlier)))
        return next(filter(None, shown), NO_FEELING)


def analyse(
    engine: Engine,
    session: Session,
    transcript: Transcript,
    aside: Aside = NO_ASIDE,
    rejoins: int | None = None,
) -> Analysis:
    heard, cadence = transcript.words, transcript.cadence
    last = session.turns[-1] if session.turns else None
    if heard and last and (rejoins == last.index or goes_unanswered(last, heard)):
        session = session.model_copy(update={"turns": session.turns[:-1]})
    if not heard:
        return _without_words(engine, session, transcript, aside)
    script = script_of(session)
    reading = engine.agent.read(engine.context_of(session.id), script, heard)
    extra_wait_ms = engine.judge.extra_wait_ms(heard, reading.closure, cadence) if cadence else 0
    told = [turn for turn in session.turns if turn.heard]
    earlier = [turn.affect for turn in told]
    sensed = session.switches.sense(engine.fusion, reading.affect, transcript.voice)
    care = care_for(heard, told, engine.detector, engine.words)
    affect = smoothed(sensed, earlier)
    return Analysis(
        script, heard, affect, tuple(earlier), care, extra_wait_ms, transcript.misheard, aside
    )


def _without_words(
    engine: Engine, session: Session, transcript: Transcript, aside: Aside
) -> Analysis:
    """A recent alarm still counts."""
    told = [turn for turn in session.turns if turn.heard]
    affect = engine.fusion.fuse(None, transcript.voice) if transcript.voice else Affect()
    earlier = tuple(turn.affect for turn in told)
    return Analysis(
        script_of(session), "", affect, earlier, care_after(told), 0, transcript.misheard, aside
    )


def find_causes(engine: Engine, session: Session, analysis: Analysis) -> Finding:
    """Apart from the rest, so that the robot's face need not wait for it."""
    if not (session.switches.causes and analysis.heard):
        return Finding()
    context = engine.context_of(session.id)
    return engine.finder.find(context, analysis.script, analysis.heard, analysis.feeling.emotion)
