"""Conversations that stay on a subject, come back to one, or move on: the reranker's cases."""

import random
from dataclasses import dataclass, replace
from enum import Enum, auto

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.causality.clauses import Words
from dialogue_server.training.causes.cases import WHOLE, Case, Feeling, Span, bracketed
from dialogue_server.training.causes.weak_cases import FAMILIES, PLEASANT, by_family, events_in
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.written import written_dialogues, written_lines

# Families whose feelings one event could give alike.
_KINDRED = (
    {"grief", "sadness", "loneliness", "disappointment"},
    {"fear", "worry"},
    {"shame", "guilt"},
    {"anger", "disgust", "jealousy"},
    set(PLEASANT),
)
_GRAVE = ("grief", "grief", "grief", "sadness", "fear")
_SHORT = 12  # words: a second turn of no more seldom adds a cause


class _Role(Enum):
    CAUSE = auto()
    LESSER = auto()  # it may be reported, but not first
    UNRELATED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class _Turn:
    text: str
    reply: str = ""
    spans: tuple[Span, ...] = (WHOLE,)  # of its event
    role: _Role = _Role.LESSER


@dataclass(frozen=True)
class _Story:
    family: str
    event: _Turn
    sequels: tuple[_Turn, ...] = ()  # which go on about it
    reminder: _Turn | None = None  # one that names it


class SubjectComposer:
    """Reading a text costs far more than judging a case, so all are made from one stock."""

    def __init__(self, corpus: list[Dialogue], dialogues: int, rng: random.Random) -> None:
        self._rng, self._openers = rng, written_lines("causes/openers")
        written = self._written_stories()
        self._replies = {f: [s.event.reply for s in written if s.family == f] for f in FAMILIES}
        self._feelings = by_family("feelings")
        events = [
            _Story(family, _Turn(text, rng.choice(self._replies[family])))
            for family, texts in by_family("events").items()
            for text in texts
        ]
        told = self._corpus_stories(corpus, dialogues)
        self._stories = [written, written, events, told]
        self._grave = {
            family: [[s for s in some if s.family == family] for some in self._stories]
            for family in _GRAVE
        }
        news = [self._marked(line) for lines in by_family("news").values() for line in lines]
        self._news = [
            [*news, *map(self._varied, news)],
            [self._varied(self._with_feeling(story)) for story in (events + written) * 2],
            [story.event for story in told],
        ]
        exchanges = (
            exchange for dialogue in written_dialogues() for exchange in dialogue.exchanges
        )
        plain = rng.sample([e.reply or "" for e in exchanges if e.emotion == NEUTRAL], 40)
        self._small_talk = [
            _Turn(text, rng.choice(plain), role=_Role.UNRELATED)
            for text in written_lines("causes/small_talk")
        ]

    def case(self) -> Case:
        rng = self._rng
        turns = self._moving_on() if rng.random() < 0.45 else self._staying()
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 4])):
            turns.insert(rng.randrange(len(turns)), rng.choice(self._small_talk))
        spoken = [part for turn in turns for part in (turn, turn.reply)][:-1]
        if len(spoken) > 1 and rng.random() < 0.1:  # the first is the session's situation
            del spoken[1]
        own = {line: turn for line, turn in enumerate(spoken) if isinstance(turn, _Turn)}
        labelled = {n for n, turn in own.items() if turn.role in (_Role.CAUSE, _Role.UNRELATED)}
        feeling = Feeling(
            len(spoken) - 1,
            {n: [*turn.spans] for n, turn in own.items() if turn.role is _Role.CAUSE},
            unknown=tuple(n for n in range(len(spoken)) if n not in labelled),
            ranked=tuple(n for n, turn in own.items() if turn.role is not _Role.UNKNOWN),
        )
        lines = [part if isinstance(part, str) else part.text for part in spoken]
        return Case(lines, [int(line not in own) for line in range(len(lines))], [feeling])

    def _moving_on(self) -> list[_Turn]:
        rng = self._rng
        news = replace(rng.choice(rng.choice(self._news)), role=_Role.CAUSE)
        others = (self._other() for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 2, 3])))
        return [*(turn for other in others for turn in self._told(other, _Role.UNRELATED)), news]

    def _staying(self) -> list[_Turn]:
        rng = self._rng
        story = rng.choice(rng.choice(self._stories))
        turns = [replace(story.event, role=_Role.CAUSE)]
        if story.sequels and rng.random() < 0.8:
            last, *unsaid = rng.sample(story.sequels, len(story.sequels))
            turns += unsaid[: rng.random() < 0.2]
        else:
            last = _Turn(rng.choice(self._feelings[story.family]))
        if rng.random() < 0.35:
            turns[:0] = self._told(other := self._other(), _beside(story, other))
        if rng.random() < 0.3:
            other = self._other()
            if story.reminder and rng.random() < 0.6:
                return [*turns, *self._told(other, _Role.UNRELATED), story.reminder]
            if _beside(story, other) is _Role.UNRELATED:  # so the feeling tells them apart
                felt = _Turn(rng.choice(self._feelings[story.family]))
                return [*turns, *self._told(other, _Role.LESSER), felt]
        return [*turns, last]

    def _other(self) -> _Story:
        rng = self._rng
        stocks = self._grave[rng.choice(_GRAVE)] if rng.random() < 0.6 else self._stories
        return rng.choice(rng.choice([*filter(None, stocks)]))

    def _told(self, story: _Story, role: _Role) -> list[_Turn]:
        turns = [story.event]
        if story.sequels and self._rng.random() < 0.25:
            turns.append(self._rng.choice(story.sequels))
        return [replace(turn, role=role) for turn in turns]

    def _written_stories(self) -> list[_Story]:
        stories = []
        for line in written_lines("causes/stories"):
            family, event, reply, *texts = line.split(" | ")
            sequels = [_Turn(text, reply) for text in texts]
            varied = (*sequels, *map(self._varied, sequels))
            stories.append(_Story(family, _Turn(event, reply), varied, sequels[-1]))
        return stories

    def _corpus_stories(self, corpus: list[Dialogue], count: int) -> list[_Story]:
        families = {e: family for family, emotions in FAMILIES.items() for e in emotions.split()}
        stories: list[_Story] = []
        for dialogue in self._rng.sample(corpus, len(corpus)):
            (first, *later), situation = dialogue.exchanges, dialogue.situation or ""
            if len(stories) == count:
                break
            if later and first.emotion in families and (spans := events_in(first.said, situation)):
                said, family = later[0].said, families[first.emotion]
                adds = len(said.split()) > _SHORT or events_in(said, situation)
                role = _Role.UNKNOWN if adds else _Role.LESSER
                sequel = _Turn(said, self._rng.choice(self._replies[family]), role=role)
                event = _Turn(first.said, first.reply or "", tuple(spans))
                stories.append(_Story(family, self._varied(event, 0.3), (sequel,)))
        return stories

    def _marked(self, line: str) -> _Turn:
        text, span = bracketed(line)
        return _Turn(text, spans=(span or WHOLE,))

    def _with_feeling(self, story: _Story) -> _Turn:
        event, felt = story.event.text, self._rng.choice(self._feelings[story.family])
        event, felt = event.rstrip(".!"), felt.rstrip(".!")
        forms = (f"[{event}]. {felt}.", f"[{event}], and {felt}.", f"{felt}. [{event}].")
        return self._marked(self._rng.choices([*forms, f"[{event}]."], [5, 2, 2, 1])[0])

    def _varied(self, turn: _Turn, opened: float = 0.6) -> _Turn:
        """With an opener, which alone must not tell the kinds apart, or with no punctuation."""
        text, spans = turn.text, turn.spans
        if self._rng.random() < opened:
            opener = f"{self._rng.choice(self._openers)} "
            text, spans = opener + text, tuple((a + len(opener), b + len(opener)) for a, b in spans)
        if self._rng.random() < 0.15:
            kept = {place for span in Words(text).spans for place in range(*span)}
            text = "".join(c if place in kept else " " for place, c in enumerate(text))
        return replace(turn, text=text, spans=spans)


def _beside(story: _Story, other: _Story) -> _Role:
    kindred = any({story.family, other.family} <= group for group in _KINDRED)
    return _Role.LESSER if kindred else _Role.UNRELATED
