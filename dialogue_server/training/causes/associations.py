"""Learn the shipped knowledge graph from which words occur together in dialogues."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from dialogue_server.causality.concepts import content_words, may_have_edges
from dialogue_server.causality.knowledge import RELATIONS, Edge
from dialogue_server.training.causes.graph_file import write_graph
from dialogue_server.training.corpora import Dialogue

# A rarer word is mostly a name or a slip of the keys.
_LEAST_CONVERSATIONS = 3
_LEAST_AS_TAIL = 5
# These three gave the best cover of the replies of the validation split, beyond the cover that the
# same neighbours give of other conversations' replies.
_DISCOUNT = 0.75
_PRIOR_WEIGHT = 100
_LEAST_LIFT = 1.25

# The words on one side, the words on the other, and the conversation's emotion.
Sighting = tuple[Collection[str], Collection[str], str]


def held_out(dialogue: Dialogue) -> bool:
    """A fixed fifth of the conversations.

    The reasoner trains on these and the graph is learned from the rest. A graph that had seen the
    replies would predict them too well, and the reasoner would learn to trust it too far.
    """
    return zlib.crc32(dialogue.id.encode()) % 5 == 0


def learn_associations(dialogues: list[Dialogue], path: Path) -> None:
    evokes: list[Sighting] = []
    answered: list[Sighting] = []
    told: list[Sighting] = []
    seen: Counter[str] = Counter()
    for dialogue in dialogues:
        emotion = dialogue.exchanges[0].emotion
        story = set(content_words(dialogue.situation or ""))
        replies: set[str] = set()
        for exchange in dialogue.exchanges:
            said, reply = content_words(exchange.said), content_words(exchange.reply or "")
            story.update(said)
            replies.update(reply)
            if exchange.reply:
                answered.append((said, reply, emotion))
        evokes.append((story, [emotion], emotion))
        told.append((story, story, emotion))
        seen.update(story | replies | {emotion})
    usual = (word for word, count in seen.items() if count >= _LEAST_CONVERSATIONS)
    words = sorted(filter(may_have_edges, usual))
    # In this order, since a tail keeps the first relation that claims it.
    tables = (
        (_Table("Evokes", evokes, words), 3),
        (_Table("AnsweredWith", answered, words), 16),
        (_Table("ToldWith", told, words, only_seen=True), 8),
    )

    def neighbours() -> Iterator[tuple[str, list[Edge]]]:
        for number, word in enumerate(words):
            edges: list[Edge] = []
            for table, count in tables:
                edges += table.best(number, count, {word, *(edge.tail for edge in edges)})
            yield word, edges

    write_graph(neighbours(), path)


class _Table:
    """Scores a tail by P(tail | head) times their pointwise mutual information.

    The information alone favours rare words, and the probability alone gives every head "good".
    A rare head's probabilities lean on the tails that are usual for the emotions it is told with.
    """

    def __init__(
        self, relation: str, sightings: list[Sighting], words: list[str], only_seen: bool = False
    ) -> None:
        self._relation, self._words, self._only_seen = RELATIONS.index(relation), words, only_seen
        emotions = sorted({emotion for *_, emotion in sightings})
        heads = _occurrences([sighting[0] for sighting in sightings], words)
        tails = _occurrences([sighting[1] for sighting in sightings], words)
        felt = _occurrences([[sighting[2]] for sighting in sightings], emotions)
        self._tails = np.flatnonzero(tails.sum(axis=0) >= _LEAST_AS_TAIL)
        tails = tails[:, self._tails]
        self._together = (heads.T @ tails).tocsr()
        self._head_counts = heads.sum(axis=0)
        self._tail_fractions = tails.sum(axis=0) / max(1, len(sightings))
        # Two made-up sightings, of the usual emotions, keep a rare word from being sure of one.
        with_emotion = (heads.T @ felt).toarray() + 2 * felt.sum(axis=0) / max(1, len(sightings))
        self._emotion_given_head = with_emotion / (self._head_counts[:, None] + 2)
        self._tail_given_emotion = (felt.T @ tails).toarray() / felt.sum(axis=0)[:, None]

    def best(self, head: int, count: int, taken: set[str]) -> list[Edge]:
        start, end = self._together.indptr[head : head + 2]
        counts = _PRIOR_WEIGHT * self._emotion_given_head[head] @ self._tail_given_emotion
        seen = self._together.indices[start:end]
        counts[seen] += self._together.data[start:end] - _DISCOUNT
        chance = counts / (self._head_counts[head] + _PRIOR_WEIGHT)
        scores = chance * np.log(chance / self._tail_fractions / _LEAST_LIFT)
        candidates = np.flatnonzero(scores > 0)
        if self._only_seen:
            candidates = np.intersect1d(candidates, seen)
        order = candidates[np.argsort(-scores[candidates], kind="stable")][: count + len(taken)]
        # The root spreads the many small scores over the range of a strength.
        edges = [
            Edge(self._relation, self._words[self._tails[n]], float(np.tanh(np.sqrt(scores[n]))))
            for n in order
        ]
        return [edge for edge in edges if edge.tail not in taken][:count]


def _occurrences(rows: Sequence[Collection[str]], words: list[str]) -> csr_array:
    columns = {word: number for number, word in enumerate(words)}
    cells = [sorted(columns[word] for word in row if word in columns) for row in rows]
    found = np.array([column for row in cells for column in row], dtype=int)
    starts = np.cumsum([0, *map(len, cells)])
    return csr_array((np.ones(len(found)), found, starts), shape=(len(rows), len(words)))
