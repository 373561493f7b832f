"""Words paired with voices.

No public corpus has free words, natural voices and ratings together. So a sentence of one corpus
is read as text, an actor's clip of another is heard as voice, and the two are treated as one turn.
"""

import logging
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from audio_affect.head import PORTRAYALS
from audio_affect.listener import Listener
from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE, Point
from dialogue_server.affect.estimates import Estimate, VoiceAffect
from dialogue_server.conversation.engine import voice_affect
from dialogue_server.training.corpora import Split, empathetic_dialogues, neutral_turns
from dialogue_server.training.voice.listening import hear_stranger
from dialogue_server.training.voice.recordings import Recording, samples_of
from dialogue_server.training.voice.scoring import Heard

log = logging.getLogger(__name__)

AGREEING, LEVEL, PLAIN, BELIED = "agreeing", "level voice", "plain words", "belied"
RATED = "rated"

# The words' emotions that each portrayal goes with.
_FAMILIES = {
    "angry": ("angry", "furious", "annoyed"),
    "disgusted": ("disgusted",),
    "afraid": ("afraid", "terrified", "anxious", "apprehensive"),
    "joyful": ("joyful", "excited", "proud", "grateful"),
    "sad": ("sad", "devastated", "lonely", "disappointed"),
    "calm": ("content",),
    "surprised": ("surprised",),
}
_PORTRAYAL = {emotion: name for name, family in _FAMILIES.items() for emotion in family}
_CHEERFUL = (*_FAMILIES["joyful"], *_FAMILIES["calm"])
# Played strongly or, where listeners voted, heard as sad by most of them.
_CLEARLY_SAD = 0.75
_PLAIN_FRACTION = 0.3

Reader = Callable[[str], Estimate]


@dataclass(frozen=True)
class Pair:
    kind: str
    text: Estimate
    voice: VoiceAffect
    point: Point  # what the person is taken to feel
    emotion: str | None  # the same, as one of EMOTIONS


def made_pairs(
    data: Path, split: Split, count: int, read: Reader, heard: list[Heard]
) -> list[Pair]:
    """From `count` openings of conversations, and fewer neutral turns."""
    rng, pairs = random.Random(split), []
    voices = {name: [one for one in heard if one.clip.emotion == name] for name in PORTRAYALS}
    sad = PORTRAYALS.index("sad")
    clearly_sad = [h for h in voices["sad"] if h.clip.probs and h.clip.probs[sad] > _CLEARLY_SAD]

    def add(kind: str, text: Estimate, choices: list[Heard], felt: str | None = None) -> None:
        """Without a `felt` emotion, the voice tells the truth."""
        if choices:
            one = rng.choice(choices)
            voice, emotion = voice_affect(one.voice), felt or one.clip.emotion
            assert voice
            point = SERVING_TABLE[felt] if felt else one.clip.point
            pairs.append(
                Pair(kind, text, voice, point, emotion if emotion in SERVING_TABLE else None)
            )

    openings = [dialogue.exchanges[0] for dialogue in empathetic_dialogues(data, split)]
    openings = [one for one in openings if one.emotion in _PORTRAYAL]
    for number, one in enumerate(rng.sample(openings, min(count, len(openings)))):
        if number % 200 == 0:
            log.info("Reading sentence %d", number + 1)
        text = read(one.said)
        add(AGREEING, text, voices[_PORTRAYAL[one.emotion]], one.emotion)
        add(LEVEL, text, voices[NEUTRAL], one.emotion)
        if one.emotion in _CHEERFUL:
            add(BELIED, text, clearly_sad)
    plain = neutral_turns(data, split)
    for said in rng.sample(plain, min(round(_PLAIN_FRACTION * count), len(plain))):
        add(PLAIN, read(said), heard)
    return pairs


def rated_pairs(clips: list[Recording], read: Reader, listener: Listener) -> list[Pair]:
    """A lab's recordings, each with its own words and ratings."""
    pairs = []
    for clip in clips:
        hearing = hear_stranger(listener, clip, samples_of(clip.path))
        if voice := voice_affect(hearing.voice):
            emotion = clip.emotion if clip.emotion in SERVING_TABLE else None
            pairs.append(Pair(RATED, read(clip.words or hearing.words), voice, clip.point, emotion))
    return pairs
