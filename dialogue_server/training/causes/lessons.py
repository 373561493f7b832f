"""What the reasoner learns from: replies, with the frozen agent's view of each step."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from dialogue_server.agent.agent import Agent
from dialogue_server.agent.prompt import PromptFormat, Style
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.finder import Finder, Finding
from dialogue_server.causality.reasoner import spell
from dialogue_server.causality.scene import Scene, scene_of, words_of_scene
from dialogue_server.training.agent.replay import in_parallel, scripts
from dialogue_server.training.causes.associations import held_out
from dialogue_server.training.corpora import Dialogue, empathetic_dialogues
from dialogue_server.training.written import rewritten, written_dialogues

_COMMON_TOKENS = 2500
_WRITTEN_FRACTION = 0.25


@dataclass(frozen=True)
class View:
    """A scene, and its concepts at each step."""

    scene: Scene
    fluency: np.ndarray
    said: np.ndarray
    credit: np.ndarray  # the log of what choosing the concept adds to the reply's likelihood


@dataclass(frozen=True)
class Lesson:
    """A row for each step."""

    states: np.ndarray
    common: np.ndarray  # log probabilities of the common tokens
    truth: np.ndarray  # and of the reply's own
    position: np.ndarray  # of the reply's token among the common ones, or -1
    views: dict[bool, View]  # with a graph, and without


def common_tokens(corpus: list[Dialogue], form: PromptFormat) -> np.ndarray:
    replies = (e.reply for dialogue in corpus for e in dialogue.exchanges if e.reply)
    counts = Counter(token for reply in replies for token in form.body(reply))
    return np.array([token for token, _ in counts.most_common(_COMMON_TOKENS)])


def lesson_dialogues(data: Path, count: int) -> list[Dialogue]:
    """Those that the association graph did not come from, and that have no written reply."""
    rng = random.Random(0)
    corpus = rewritten([*filter(held_out, empathetic_dialogues(data, "train"))])
    fresh = [dialogue for dialogue in corpus if not dialogue.exchanges[0].own_reply]
    written = written_dialogues()
    rng.shuffle(fresh)
    rng.shuffle(written)
    return half_situated(fresh[:count]) + written[: round(_WRITTEN_FRACTION * count)]


def half_situated(dialogues: list[Dialogue]) -> list[Dialogue]:
    return [replace(d, situation=None) if n % 2 else d for n, d in enumerate(dialogues)]


def gather(
    agent: Agent, finders: list[Finder], dialogues: list[Dialogue], common: np.ndarray
) -> list[Lesson]:
    """The `finders` take turns, so that the reasoner meets each one's knowledge."""
    positions = {token: position for position, token in enumerate(common.tolist())}

    def lessons(context: Context, dialogue: Dialogue) -> Iterator[Lesson]:
        finder = finders[len(dialogue.exchanges[0].said) % len(finders)]
        for script, exchange in scripts(dialogue):
            if not exchange.reply:
                continue
            reading = agent.read(context, script, exchange.said)
            heard = context, script, exchange.said, reading.affect.emotion
            if not (finding := finder.find(*heard)).clauses:
                continue
            style = Style.SAYS if exchange.own_reply else Style.CHATS
            prompt = agent.reply_prompt(reading, reading.affect.emotion, style)
            body = agent.format.body(exchange.reply)
            states, logits = context.run(prompt + body[:-1], scored=len(body))
            fractions = log_softmax(logits, axis=1)
            findings = {True: finding, False: finder.find(*heard, hops=0)}
            yield Lesson(
                states,
                fractions[:, common].astype(np.float16),
                fractions[np.arange(len(body)), body],
                np.array([positions.get(token, -1) for token in body]),
                {k: _view(f, finder, agent.format, body, fractions) for k, f in findings.items()},
            )

    parts = in_parallel(agent, lambda context, dialogue: [*lessons(context, dialogue)], dialogues)
    return [lesson for part in parts for lesson in part]


def _view(
    finding: Finding, finder: Finder, form: PromptFormat, body: list[int], fractions: np.ndarray
) -> View:
    spellings = spell(words_of_scene(finding), form)
    firsts = [tokens[0] for tokens in spellings]
    begun = np.array(body)[:, None] == firsts
    credit = np.full(begun.shape, -1e4, np.float32)
    for step, concept in np.argwhere(begun):
        tokens = spellings[concept]
        if body[step : step + len(tokens)] == tokens:
            # Its later tokens come free, where the language model would be charged for them.
            credit[step, concept] = -fractions[step + np.arange(1, len(tokens)), tokens[1:]].sum()
    said = (np.cumsum(begun, axis=0) - begun > 0).astype(np.float32)
    return View(scene_of(finding, finder.vectors), fractions[:, firsts], said, credit)
