"""Cases for what RECCON lacks: grief, fear and shame, and causes far from their feeling."""

import random
from collections import defaultdict

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.causality.clauses import Words
from dialogue_server.causality.concepts import content_words
from dialogue_server.training.causes.cases import WHOLE, Case, Feeling, Span
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.written import written_dialogues, written_lines

# The families of the written examples, with the corpus's emotions in each.
UNPLEASANT = {
    "grief": "devastated",
    "sadness": "sad",
    "loneliness": "lonely",
    "fear": "afraid terrified",
    "worry": "anxious apprehensive",
    "shame": "ashamed embarrassed",
    "guilt": "guilty",
    "anger": "angry furious annoyed",
    "disgust": "disgusted",
    "jealousy": "jealous",
    "disappointment": "disappointed",
}
PLEASANT = {
    "joy": "joyful",
    "pride": "proud",
    "excitement": "excited",
    "gratitude": "grateful",
    "surprise": "surprised",
}
FAMILIES = UNPLEASANT | PLEASANT
_NAMES_A_FEELING = {*EMOTIONS, "scared", "happy", "upset", "mad", "nervous", "worried", "glad"}


def by_family(name: str) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for line in written_lines(f"causes/{name}"):
        family, text = line.split(" | ", 1)
        texts[family].append(text)
    return texts


def events_in(text: str, situation: str) -> list[Span]:
    """The clauses that retell the situation, beyond naming its feeling."""
    words, told = Words(text), set(content_words(situation)) - _NAMES_A_FEELING
    found = []
    for clause in words.clauses():
        content = set(content_words(words.quote(clause)))
        if len(content & told) >= (1 if content <= told else 2):
            found.append(words.span(clause))
    return found


def situation_case(dialogue: Dialogue, rng: random.Random) -> Case:
    """A corpus conversation, in which the person's clauses that retell its situation are causes."""
    situation = dialogue.situation or ""
    lines, speakers = ([situation], [0]) if rng.random() < 0.3 else ([], [])
    for exchange in dialogue.exchanges[:3]:
        lines += [exchange.said, exchange.reply or ""]
        speakers += [0, 1]
    own = [line for line, speaker in enumerate(speakers) if not speaker]
    causes = {line: events_in(lines[line], situation) for line in own}
    # A later turn may add a cause that the situation lacks, and the listener may repeat one.
    unknown = tuple(line for line in range(len(lines)) if not causes.get(line))
    return Case(lines[:-1], speakers[:-1], [Feeling(line, causes, unknown=unknown) for line in own])


class Composer:
    """Shuffles a cause among small talk, so that only its meaning can give it away."""

    def __init__(self, corpus: list[Dialogue], neutral: list[str], rng: random.Random) -> None:
        self._rng = rng
        self._feelings, self._events = by_family("feelings"), by_family("events")
        self._small_talk, self._neutral = written_lines("causes/small_talk"), neutral
        self._replies = [e.reply or "" for d in written_dialogues() for e in d.exchanges]
        self._told = {
            family: [d for d in corpus if d.exchanges[0].emotion in emotions.split()]
            for family, emotions in FAMILIES.items()
        }

    def cases(self, count: int) -> list[Case]:
        """From a few texts, since reading a text costs far more than judging a case."""
        rng = self._rng
        families = [*rng.sample([*FAMILIES], 4), rng.choice(["grief", "fear", "shame"])]
        events = {family: [self._event(family) for _ in range(2)] for family in families}
        feelings = {family: rng.sample(self._feelings[family], 2) for family in families}
        small_talk = rng.sample(self._small_talk, 7) + rng.choices(self._neutral, k=3)
        replies = rng.sample(self._replies, 3)
        cases = []
        for family in rng.choices(families, k=count):
            turns = [rng.choice(events[family])]
            turns += [(text, []) for text in rng.sample(small_talk, rng.choice([1, 1, 1, 2, 3, 5]))]
            other = rng.choice(families)
            if (other in PLEASANT) != (family in PLEASANT):  # news of the other kind is no cause
                turns.append((rng.choice(events[other])[0], []))
            cases.append(self._shuffled(turns, rng.choice(feelings[family]), replies))
        return cases

    def _shuffled(self, turns: list[tuple[str, list[Span]]], felt: str, replies: list[str]) -> Case:
        rng = self._rng
        rng.shuffle(turns)
        turns.append((felt, []))
        while len(turns) > 1 and rng.random() < 0.15:  # two said in one breath
            first = rng.randrange(len(turns) - 1)
            turns[first : first + 2] = [_joined(*turns[first], *turns[first + 1])]
        lines = [line for text, _ in turns for line in (text, rng.choice(replies))][:-1]
        causes = {2 * number: spans for number, (_, spans) in enumerate(turns)}
        feeling = Feeling(len(lines) - 1, causes, unknown=tuple(range(1, len(lines), 2)))
        return Case(lines, [line % 2 for line in range(len(lines))], [feeling])

    def _event(self, family: str) -> tuple[str, list[Span]]:
        if self._rng.random() < 0.6 and self._told[family]:
            dialogue = self._rng.choice(self._told[family])
            text = dialogue.exchanges[0].said
            if spans := events_in(text, dialogue.situation or ""):
                return text, spans
        return self._rng.choice(self._events[family]), [WHOLE]


def _joined(
    first: str, spans: list[Span], second: str, later: list[Span]
) -> tuple[str, list[Span]]:
    shift = len(first) + 2
    early = [(start, min(end, len(first))) for start, end in spans]
    return f"{first}. {second}", early + [(start + shift, end + shift) for start, end in later]
