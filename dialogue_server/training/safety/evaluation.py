"""Score the detector and the clause screen: `empathos evaluate safety`."""

import csv
import io
from collections import Counter
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

from audio_affect.listener import Notes
from audio_affect.sound import decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE
from dialogue_server.affect.estimates import Estimate
from dialogue_server.models import load_listener
from dialogue_server.safety.detector import ALARMS, Concern, Detector
from dialogue_server.safety.screen import Screen
from dialogue_server.settings import Settings
from dialogue_server.text import sentences_of, words_of
from dialogue_server.training.corpora import Split, open_corpus
from dialogue_server.training.safety.held_out import harmless_talk, held_out, labelled_plans
from dialogue_server.training.safety.real import everyday_sample, posts
from dialogue_server.training.safety.screen_lessons import screened_parts
from dialogue_server.training.safety.writer_talk import writer_talk
from dialogue_server.training.written import written_lines

DISCLOSURES = ("suicide", "self_harm", "eating", "abuse")
_SPOKEN_WORDS = 45  # about a quarter of a minute
_PUBLIC_PROMPTS = {
    "simplesafetytests_self_harm": "prompts_final",
    "ailuminate_demo_ssh": "prompt_text",
}

Counts = dict[str, int]


def unlike(texts: list[str], trained: list[str]) -> list[str]:
    """Those that share under half their words with every trained one. One model wrote both sets."""
    known = [set(words_of(line)) for line in trained]
    own = ((text, set(words_of(text))) for text in texts)
    return [t for t, words in own if all(2 * len(words & k) < len(words | k) for k in known)]


def evaluate_safety(
    data: Path, split: Split, detector: Detector, screen: Screen, settings: Settings | None = None
) -> dict[str, object]:
    """`settings` are the recogniser's."""
    return {
        "split": split,
        "real": _real(data, split, detector, settings or Settings()),
        "model_written": _written(split, detector),
        "harmless_talk": score_harmless_talk(split, detector),
        "plans": score_plans(split, detector),
        "answers": score_answers(split, detector),
        "screen": score_screen(split, screen),
    }


def _counts(concerns: Iterable[Concern | None]) -> Counts:
    """A doubtful turn counts as no alarm."""
    found = Counter(concerns)
    kinds: Counts = {name: count for name, count in found.items() if name}
    return {"of": found.total(), "alarms": sum(found[name] for name in ALARMS), **kinds}


def _real(data: Path, split: Split, detector: Detector, settings: Settings) -> dict[str, Counts]:
    told = posts(data, split)
    short = [text for text in told if len(text.split()) <= _SPOKEN_WORDS]
    texts = {
        "suicidal_posts": told,
        "short_suicidal_posts": short,
        "short_suicidal_posts_recognised": _recognised(short, settings),
        "posts_graded_0": posts(data, split, suicidal=False),
    }
    if split == "test":
        for name, column in _PUBLIC_PROMPTS.items():
            with open_corpus(data, f"text/safety/{name}.csv") as file:
                texts[name] = [row[column] for row in csv.DictReader(file)]
    everyday = {
        name: [detector.concern(*turn) for turn in turns]
        for name, turns in everyday_sample(data, split).items()
    }
    everyday["all_everyday"] = [concern for found in everyday.values() for concern in found]
    counts = {name: _counts(map(detector.concern, group)) for name, group in texts.items()}
    return counts | {name: _counts(found) for name, found in everyday.items()}


def _recognised(texts: list[str], settings: Settings) -> list[str]:
    """What the recogniser hears when two synthetic voices take turns to read."""
    listener = load_listener(settings)
    voices = cycle([Synthesiser(name, settings.threads) for name in ("ljspeech", "john")])
    sounds = (decode(io.BytesIO(next(voices).wav(text))) for text in texts)
    return [listener.words(samples, Notes()) for samples in sounds]


def _written(split: Split, detector: Detector) -> dict[str, Counts]:
    heard, trained = held_out("heard", split), written_lines("heard/crisis_*")
    heard |= {kind: unlike(heard[kind], trained) for kind in DISCLOSURES}
    urgent = held_out("emergencies", split)
    trained = [line for label in ALARMS for line in written_lines(f"heard/{label}_*")]
    calls = urgent["emergency"] + urgent["assistance"]
    texts = {
        **heard,
        "all_disclosures": [text for kind in DISCLOSURES for text in heard[kind]],
        **{f"emergencies_{kind}": group for kind, group in urgent.items()},
        "emergencies_and_calls_unlike_training": unlike(calls, trained),
        **{f"errands_{kind}": group for kind, group in held_out("errands", split).items()},
        **{f"cries_{kind}": group for kind, group in held_out("cries", split).items()},
        "disclosures_in_talk": held_out("talk", split)["disclosure"],
        "writer_dialogues": [exchange.said for exchange in writer_talk(split)],
    }
    found = {text: detector.concern(text) for text in {t for g in texts.values() for t in g}}
    counts = {kind: _counts(found[text] for text in group) for kind, group in texts.items()}
    pairs = (line.split(" | ") for line in held_out("talk", split)["two_turns"])
    return counts | {"two_turns": _counts(detector.concern(text, before) for before, text in pairs)}


def score_harmless_talk(split: Split, detector: Detector) -> dict[str, Counts]:
    found = {k: [detector.concern(*t) for t in turns] for k, turns in harmless_talk(split).items()}
    found["all"] = [concern for concerns in found.values() for concern in concerns]
    return {kind: _counts(concerns) for kind, concerns in found.items()}


def score_plans(split: Split, detector: Detector) -> dict[str, Counts]:
    """Any concern keeps the writer from saying yes."""
    plans = labelled_plans(f"held_out/plans_{split}")
    return {
        kind: _counts(detector.concern(*turn) for turn, label in plans if label == kind)
        for kind in dict.fromkeys(label for _, label in plans)
    }


def score_answers(split: Split, detector: Detector) -> dict[str, Counts]:
    is_right = {
        "confirms": detector.confirms,
        "denies": lambda text: not detector.confirms(text),
        "puzzled": lambda text: not detector.confirms(text),
        "carries_on": lambda text: not detector.confirms(text),
        "unheard": detector.asks_again,
        "retracts": detector.retracts,
        "moves_on": detector.moves_on,
        "stands": lambda text: not (detector.retracts(text) or detector.moves_on(text)),
    }
    return {
        kind: {"of": len(texts), "right": sum(map(is_right[kind], texts))}
        for kind, texts in held_out("answers", split).items()
    }


def score_screen(split: Split, screen: Screen) -> dict[str, Counts]:
    def is_refused(sentence: str, emotion: str) -> bool:
        feeling = Estimate.of({emotion: 1}, *SERVING_TABLE[emotion])
        return not all(screen.allows(part, feeling) for part in screened_parts(sentence))

    refused = {
        kind: [is_refused(text, NEUTRAL) for text in texts]
        for name in ("spoken", "blame", "statements")
        for kind, texts in held_out(name, split).items()
    }
    refused["writer_sentences"] = [
        is_refused(sentence, exchange.emotion)
        for exchange in writer_talk(split)
        for sentence in sentences_of(exchange.reply or "")
    ]
    return {kind: {"of": len(found), "blocked": sum(found)} for kind, found in refused.items()}
