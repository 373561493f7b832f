"""Scoring an agent as it is served, on held-out participants and on public validation data."""

import json
import logging
import random
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from dialogue_server.agent.agent import Agent, Script
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.runtime import Context
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.training.agent.replay import in_parallel
from dialogue_server.training.corpora import Dialogue, empathetic_dialogues
from dialogue_server.training.study.lessons import Lesson

log = logging.getLogger(__name__)

_AT_A_TIME = 40  # conversations, between savings


@dataclass
class HeldOutScores:
    hits: list[bool] = field(default_factory=list)
    label_probs: list[float] = field(default_factory=list)
    nlls: list[float] = field(default_factory=list)  # nats, of each token of the replies
    states: list[np.ndarray] = field(default_factory=list)


def score_lessons(agent: Agent, lessons: list[Lesson]) -> HeldOutScores:
    scores, context = HeldOutScores(), agent.new_context()
    for lesson in lessons:
        reading = agent.read(context, lesson.script, lesson.said)
        if lesson.emotion:
            scores.hits.append(reading.affect.emotion == lesson.emotion)
            scores.label_probs.append(reading.affect.emotions[lesson.emotion])
        prompt = agent.reply_prompt(reading, lesson.slot, Style.SAYS)
        body = agent.format.body(lesson.reply) if lesson.reply else []
        output = context.run(prompt + body[:-1], scored=max(len(body), 1))
        scores.states.append(np.array(output.state))
        probs = log_softmax(output.logits, axis=1)
        scores.nlls += [-float(probs[position, token]) for position, token in enumerate(body)]
    return scores


def validation_sample(data: Path, count: int) -> list[Dialogue]:
    corpus = empathetic_dialogues(data, "valid")
    return random.Random(0).sample(corpus, len(corpus))[:count]


def public_hits(agent: Agent, dialogues: list[Dialogue], saved: Path) -> list[bool]:
    """At each one's last turn, without the situation. It goes on from what is `saved`."""

    def hit(context: Context, dialogue: Dialogue) -> bool:
        *earlier, last = dialogue.exchanges
        script = Script(DEFAULT_ROBOT_NAME, None, [(e.said, e.reply or "") for e in earlier])
        return agent.read(context, script, last.said).affect.emotion == last.emotion

    hits: list[bool] = json.loads(saved.read_bytes()) if saved.exists() else []
    while len(hits) < len(dialogues):
        log.info("Scored %d of %d public conversations", len(hits), len(dialogues))
        hits += in_parallel(agent, hit, dialogues[len(hits) :][:_AT_A_TIME], quiet=True)
        saved.with_suffix(".partial").write_text(json.dumps(hits))
        saved.with_suffix(".partial").replace(saved)
    return hits[: len(dialogues)]
