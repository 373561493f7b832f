"""Before a turn is analysed: its words, and how its voice sounded."""

from dataclasses import dataclass, replace

from audio_affect.cadence import Cadence
from audio_affect.estimator import usual_register
from audio_affect.features import Register
from dialogue_server.affect.estimates import VoiceAffect
from dialogue_server.conversation.engine import Engine, voice_affect
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.mishearing import Mishearing
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Utterance


@dataclass(frozen=True)
class Transcript:
    words: str
    voice: VoiceAffect | None = None
    cadence: Cadence | None = None
    language: str | None = None
    misheard: Mishearing | None = None


def hear(
    engine: Engine, utterance: Utterance, usual: Register | None = None, with_voice: bool = True
) -> Transcript:
    if utterance.samples is None:
        return Transcript(utterance.text or "")
    with_voice &= engine.settings.voice_emotion
    hearing = engine.listener.hear(utterance.samples, usual, utterance.notes, with_voice)
    return Transcript(utterance.text or hearing.words, voice_affect(hearing.voice), hearing.cadence)


def transcribe(engine: Engine, session: Session, utterance: Utterance) -> Transcript:
    heard = hear(engine, utterance, _usual_voice(session), session.switches.affect != "text")
    if not ((words := f"{utterance.preface} {heard.words}".strip()) or heard.misheard):
        raise NoSpeechError
    return replace(heard, words=words)


def _usual_voice(session: Session) -> Register | None:
    voices = [turn.affect.voice for turn in session.turns]
    return usual_register(
        [Register(v.pitch_hz, v.level_db) for v in voices if v and v.pitch_hz and v.level_db]
    )
