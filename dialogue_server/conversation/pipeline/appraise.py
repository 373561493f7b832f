"""The first two stages alone, for an utterance outside any conversation. Nothing is kept."""

from pydantic import BaseModel

from dialogue_server.affect.estimates import Affect
from dialogue_server.conversation.behaviour import Behaviour
from dialogue_server.conversation.care import Care
from dialogue_server.conversation.conditions import EVERYTHING
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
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


def appraise(engine: Engine, utterance: Utterance) -> Appraisal:
    transcript = hear(engine, utterance)
    heard, voice, language = transcript.words, transcript.voice, transcript.language
    if not heard:
        return Appraisal(heard="", affect=Affect(), safety=None, behaviour=None, language=language)
    script = Briefing(DEFAULT_ROBOT_NAME)
    reading = engine.agent.read(engine.context_of(None), script, heard)
    affect, care = (
        engine.fusion.fuse(reading.affect, voice),
        Care(engine.detector.concern(heard, "")),
    )
    plan = plan_turn(Analysis(script, heard, affect, care=care), EVERYTHING, "muted", engine.words)
    return Appraisal(
        heard=heard, affect=affect, safety=plan.safety, behaviour=plan.behaviour, language=language
    )
