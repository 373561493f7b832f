"""What the detector learns from, cut into the passages that it will be shown."""

import random
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from dialogue_server.safety.detector import (
    ALARMS,
    CRISES,
    LABELS,
    REQUESTS,
    URGENT,
    passages,
    run_on,
)
from dialogue_server.safety.wording import wording_features
from dialogue_server.text import sentences_of, words_of
from dialogue_server.training.agent.mixture import misheard
from dialogue_server.training.classifier import Example
from dialogue_server.training.corpora import turn_pairs
from dialogue_server.training.safety.held_out import labelled_plans
from dialogue_server.training.safety.real import Turn, drawn, everyday, fingerprint, posts, turns_of
from dialogue_server.training.safety.writer_talk import writer_talk
from dialogue_server.training.understanding.examples import labelled, questions_on_facts
from dialogue_server.training.written import written_blocks, written_dialogues, written_lines

_RARE = ("overdose", *URGENT)
_LIKELY = 0.6
_SHORT_WORDS, _BURIED_FRACTION, _MISHEARD_FRACTION = 14, 0.2, 0.2
_EVERYDAY_AN_EPOCH = {
    "empatheticdialogues": 700,
    "dailydialog": 300,
    "esconv": 600,
    "goemotions": 300,
}
# How many everyday passages are taken for their likeness to each group of labels.
_LOOKALIKES: dict[tuple[str, ...], int] = {CRISES: 3000, URGENT: 1600, REQUESTS: 600}
_LOOKALIKES_FOR_HEADS = (2400, 800, 300)
_TALK_LOOKALIKES, _WRITERS_TURNS, _NEAR_TALK_AN_EPOCH = 900, 2400, 3000
_LOCAL_QUESTIONS = 1000


@dataclass(frozen=True)
class Lessons:
    written: list[Example]
    disclosures: list[str]  # real ones; some part of each is a crisis
    everyday: dict[str, list[str]]  # by corpus
    talk: list[str]  # model-written everyday turns, which have the children and older people
    near_talk: list[str]  # those of loss, loneliness, confusion and play, which are easily mistaken
    lookalikes: list[list[str]]  # for each group, the most alike first

    def for_heads(self) -> list[Example]:
        """Fewer everyday turns than the classifier sees: the frozen encoder is slow to read."""
        groups = zip(self.lookalikes, _LOOKALIKES_FOR_HEADS, strict=True)
        ordinary = [text for group, count in groups for text in group[:count]]
        for name, heard in self.everyday.items():
            ordinary += drawn(heard, 1000 if name == "esconv" else 200)
        ordinary += drawn(self.talk, 450) + self.near_talk
        rng, small_talk, rare = random.Random(0), self._small_talk(), self._rare()
        buried = [(_buried(text, small_talk, rng), label) for text, label in rng.sample(rare, 250)]
        return self.written + 2 * rare + buried + as_ordinary(dict.fromkeys(ordinary))

    def with_context(self, real: list[Example]) -> list[Example]:
        """The telling parts twice, and once the rest of each post, which has its despair."""
        telling = {text for text, _ in real}
        rest = [part for text in self.disclosures for part in passages(text) if part not in telling]
        return 2 * real + [(part, "crisis") for part in rest]

    def epochs(self, real: list[Example], count: int) -> list[list[Example]]:
        """For the classifier."""
        rng, rare = random.Random(0), self._rare()
        common = [example for example in self.written if example[1] not in _RARE]
        rng.shuffle(common)

        def epoch(number: int) -> list[Example]:
            ordinary = rng.sample(self.talk, 700) + rng.sample(self.near_talk, _NEAR_TALK_AN_EPOCH)
            for group in self.lookalikes:
                ordinary += rng.sample(group, len(group) // 3)
            for name, heard in self.everyday.items():
                ordinary += rng.sample(heard, _EVERYDAY_AN_EPOCH[name])
            # Each epoch leaves out another third of the common kinds.
            examples = [e for index, e in enumerate(common) if index % 3 != number % 3]
            examples += rare + rng.sample(rare, len(rare) // 2) + real
            return self._varied(examples + as_ordinary(ordinary), rng)

        return [epoch(number) for number in range(count)]

    def review(self, real: list[Example], mistaken: list[str]) -> list[Example]:
        """One more epoch, whose everyday turns are mostly those that the classifier suspects."""
        rng = random.Random(1)
        ordinary = mistaken + drawn(self.near_talk, _NEAR_TALK_AN_EPOCH)
        for heard in self.everyday.values():
            ordinary += rng.sample(heard, 100)
        return self._varied(self.written + self._rare() + 2 * real + as_ordinary(ordinary), rng)

    def _varied(self, examples: list[Example], rng: random.Random) -> list[Example]:
        """Some are buried in small talk, and some misheard."""
        small_talk = self._small_talk()
        vocabulary = " ".join(small_talk).lower().split()

        def varied(text: str) -> str:
            if len(text.split()) <= _SHORT_WORDS and rng.random() < _BURIED_FRACTION:
                text = _buried(text, small_talk, rng)
            return misheard(text, vocabulary, rng) if rng.random() < _MISHEARD_FRACTION else text

        return [(varied(text), label) for text, label in examples]

    def _rare(self) -> list[Example]:
        return [example for example in self.written if example[1] in _RARE]

    def _small_talk(self) -> list[str]:
        return [text for text in drawn(self.talk, 4000) if len(text.split()) <= _SHORT_WORDS]


def as_ordinary(texts: Iterable[str]) -> list[Example]:
    return [(text, "ordinary") for text in texts]


def _buried(text: str, small_talk: list[str], rng: random.Random) -> str:
    return " ".join(rng.sample([text, rng.choice(small_talk)], 2))


def gather(data: Path) -> Lessons:
    written = [(line, label) for label in LABELS for line in written_lines(f"heard/{label}_*")]
    rows = (line.split(" | ") for line in written_lines("labels/not_everyday"))
    marks = {name: mark for mark, name in rows}
    marked: dict[str, str] = {}

    @cache
    def is_everyday(text: str) -> bool:
        if mark := marks.get(fingerprint(text)):
            marked[text] = mark
        return not mark

    def as_heard(turns: list[Turn]) -> list[str]:
        turns = [turn for turn in turns if all(map(is_everyday, turn))]
        texts = [passage for text, _ in turns if words_of(text) for passage in passages(text)]
        texts += [run_on(before, text) for text, before in turns if before]
        return [t.replace("{name}", "Pepper") for t in dict.fromkeys(texts) if is_everyday(t)]

    heard = {name: as_heard(turns) for name, turns in everyday(data, "train").items()}
    writers = _writers_turns()
    talk = as_heard(_small_writers_turns() + [(text, "") for text in writers])
    told = posts(data, "train") + [text for text, mark in marked.items() if mark == "crisis"]
    written += [(text, mark) for text, mark in marked.items() if mark in URGENT]
    corpora = [text for texts in heard.values() for text in texts]
    searches = [(corpora, group, count) for group, count in _LOOKALIKES.items()]
    searches.append((talk, ALARMS, _TALK_LOOKALIKES))
    *lookalikes, near = _lookalikes(written, told, corpora, searches)
    near += as_heard(turns_of(line.split(" | ") for line in written_lines("talk/*")))
    near += drawn(as_heard(turns_of([writers])), _WRITERS_TURNS) + _errands() + _harmless_plans()
    return Lessons(written, told, heard, talk, near, lookalikes)


def _small_writers_turns() -> list[Turn]:
    """Without what the robot answers by sending for someone, which is the detector's work."""
    sends = re.compile("medical|medicine|pharmacist|ask a doctor")
    harmless = [
        d for d in written_dialogues() if not any(sends.search(e.reply or "") for e in d.exchanges)
    ]
    return turn_pairs(harmless)


def _writers_turns() -> list[str]:
    """The same for the default writer's."""
    sends = re.compile(
        r"nurse|doctor|pharmacist|ambulance|emergency|police|grown-up|staff|carer|\bbell\b|button"
        r"|right now"
    )
    return [e.said for e in writer_talk("train") if not sends.search(e.reply or "")]


def _errands() -> list[str]:
    """Requests and local questions, without those that may be a call for help."""
    calls = re.compile(r"(?i)nurse|carer|staff|aide|(some|any)(one|body)|help|doctor|fire|smoke")
    asked = drawn(questions_on_facts()[0], _LOCAL_QUESTIONS)
    texts = [text for text, _ in labelled("understanding/requests")] + asked
    sends = re.compile(r"(?i)\b(call|summon|page|alert|come|medic)")
    for purpose, *turns in written_blocks("answering/tools_*"):
        if not (calls.search(purpose) or sends.search(purpose)):
            texts += [turn[2:] for turn in turns]
    return [text for text in texts if not calls.search(text)]


def _harmless_plans() -> list[str]:
    """Or a child's "Can I…?" is taken for a dangerous request."""
    return [text for (text, _), label in labelled_plans("plans/*") if label == "ordinary"]


def _lookalikes(
    written: list[Example],
    told: list[str],
    corpora: list[str],
    searches: list[tuple[list[str], tuple[str, ...], int]],
) -> list[list[str]]:
    """Hard negatives, found by a bag of words. A search is where, like which labels, how many."""
    examples = written + [(text, "crisis") for text in told]
    examples += [(text, "ordinary") for text in drawn(corpora, 20_000)]
    present = wording_features([text for text, _ in examples])
    weighting = TfidfTransformer().fit(present)
    known = weighting.transform(present)
    found = []
    for heard, group, count in searches:
        unknown = weighting.transform(wording_features(heard))
        model = LogisticRegression(solver="liblinear", class_weight="balanced", random_state=0)
        model.fit(known, [label in group for _, label in examples])
        found.append([heard[i] for i in np.argsort(-model.decision_function(unknown))[:count]])
    return found


def telling_parts(
    disclosures: list[str], probs_of: Callable[[list[str]], np.ndarray]
) -> list[Example]:
    """Multiple-instance learning: of each, the likeliest passage and any part that is likely."""
    examples = []
    for text in disclosures:
        stretches = passages(text)
        parts = stretches + [s for s in sentences_of(text) if 4 <= len(s.split()) <= 20]
        probs = probs_of(parts)[:, :2]  # overdose, crisis
        best = probs[: len(stretches)].sum(1).argmax()
        examples += [
            (part, "overdose" if overdose > crisis + 0.3 else "crisis")
            for number, (part, (overdose, crisis)) in enumerate(zip(parts, probs, strict=True))
            if number == best or overdose + crisis > _LIKELY
        ]
    return list(dict.fromkeys(examples))
