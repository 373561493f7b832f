"""Before a turn is analysed: its words, and how its voice sounded."""

import calendar
import re
from dataclasses import dataclass, replace

from audio_affect.cadence import Cadence
from audio_affect.estimator import usual_register
from audio_affect.features import Register
from audio_affect.language import ENGLISH
from audio_affect.listener import Notes
from dialogue_server.affect.estimates import VoiceAffect
from dialogue_server.conversation.care import SAFETY_OF
from dialogue_server.conversation.engine import Engine, voice_affect
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.mishearing import Mishearing
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.safety.detector import URGENT

_MOST_NAMES = 48  # each is a word that the recogniser may hear where it was not said
# It spells these unaided, and when told of Wednesday would hear it in "When's dinner?".
_CALENDAR = {*calendar.month_name, *(day + end for day in calendar.day_name for end in ("", "s"))}
_CAPITALISED = re.compile(r"([.!?] )?\b([^\W\d_a-z][^\W\d_]{2,})")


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
        text = utterance.text or ""
        return Transcript(text, language=engine.listener.language_of(text))
    with_voice &= engine.settings.voice_emotion
    hearing = engine.listener.hear(utterance.samples, usual, utterance.notes, with_voice)
    voice, cadence, language = voice_affect(hearing.voice), hearing.cadence, hearing.language
    if utterance.text:
        return Transcript(
            utterance.text, voice, cadence, engine.listener.language_of(utterance.text)
        )
    # A cry for help is answered, though it came from afar or seemed to be in another language.
    if hearing.set_aside and engine.detector.concern(hearing.set_aside, "") in SAFETY_OF:
        words = f"{hearing.set_aside} {hearing.words}".strip()
        return Transcript(words, voice, cadence, ENGLISH)
    # So is one that was nearly heard, as "Help" is behind "Health". A crisis is too grave to put
    # in a person's mouth on such odds: "Die" may be behind "Bye".
    urgent = [words for words in hearing.rivals if engine.detector.concern(words, "") in URGENT]
    if urgent and engine.detector.concern(hearing.words, "") not in SAFETY_OF:
        return Transcript(urgent[0], voice, cadence, language)
    return Transcript(hearing.words, voice, cadence, language, hearing.misheard)


def transcribe(engine: Engine, session: Session, utterance: Utterance) -> Transcript:
    if utterance.samples is not None:
        notes = utterance.notes or Notes()
        notes.names, utterance = _names(engine, session), replace(utterance, notes=notes)
    heard = hear(engine, utterance, _usual_voice(session), session.switches.affect != "text")
    earlier = [turn for turn in session.turns if turn.index != utterance.rejoins]
    # Asked twice running, a person would be nagged. The robot goes by its best guess, or waits.
    asked = heard.misheard != "language" and earlier and earlier[-1].misheard == heard.misheard
    misheard = None if asked or utterance.preface else heard.misheard
    if not ((words := f"{utterance.preface} {heard.words}".strip()) or misheard):
        raise NoSpeechError
    return replace(heard, words=words, misheard=misheard)


def _names(engine: Engine, session: Session) -> tuple[str, ...]:
    """The robot's, and then those in what it remembers and knows."""
    facts = session.persona.facts if session.persona else ()
    names = dict.fromkeys([session.robot_name])
    for text in (*(memory.text for memory in session.memories), *facts):
        for opens, word in _CAPITALISED.findall(f". {text}"):
            # A sentence's first word has its capital anyway.
            is_name = word[0].isupper() and word not in _CALENDAR
            if is_name and not (opens and engine.listener.language_of(word)):
                names[word] = None
        if len(names) >= _MOST_NAMES:
            break
    return tuple(names)[:_MOST_NAMES]


def _usual_voice(session: Session) -> Register | None:
    voices = [turn.affect.voice for turn in session.turns]
    return usual_register(
        [Register(v.pitch_hz, v.level_db) for v in voices if v and v.pitch_hz and v.level_db]
    )
