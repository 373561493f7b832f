"""The first two stages alone, for an utterance outside any conversation. Nothing is kept."""

from functools import partial

from pydantic import BaseModel

from dialogue_server.affect.estimates import Affect
from dialogue_server.conversation.behaviour import Behaviour
from dialogue_server.conversation.care import Care
from dialogue_server.conversation.conditions import EVERYTHING
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.mishearing import Mishearing, misheard_behaviour
from dialogue_server.conversation.pipeline.analyse import Analysis
from dialogue_server.conversation.pipeline.plan import plan_turn
from dialogue_server.conversation.pipeline.transcribe import hear
from dialogue_server.conversation.records import Safety
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.writers.briefing import Briefing


class Appraisal(BaseModel):
    heard: str
    affect: Affect
    safety: Safety | None
    behaviour: Behaviour | None
    language: str | None
    misheard: Mishearing | None = None


def appraise(engine: Engine, utterance: Utterance) -> Appraisal:
    transcript = hear(engine, utterance)
    heard, voice, misheard = transcript.words, transcript.voice, transcript.misheard
    found = partial(Appraisal, heard=heard, language=transcript.language, misheard=misheard)
    if not heard:
        behaviour = misheard_behaviour(misheard) if misheard else None
        return found(affect=engine.fusion.fuse(None, voice), safety=None, behaviour=behaviour)
    script = Briefing(DEFAULT_ROBOT_NAME)
    reading = engine.agent.read(engine.context_of(None), script, heard)
    affect, care = (
        engine.fusion.fuse(reading.affect, voice),
        Care(engine.detector.concern(heard, "")),
    )
    plan = plan_turn(Analysis(script, heard, affect, care=care), EVERYTHING, "muted", engine.words)
    return found(affect=affect, safety=plan.safety, behaviour=plan.behaviour)
