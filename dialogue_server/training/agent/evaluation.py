"""Score the agent through its serving runtime: `empathos evaluate agent`."""

import logging
import math
from collections import defaultdict
from statistics import fmean

import numpy as np
from scipy.special import log_softmax

from dialogue_server.affect.circumplex import NEUTRAL, PAPER_TABLE
from dialogue_server.agent.agent import Agent, Reading, Script
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.runtime import Context
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.training.corpora import Dialogue

log = logging.getLogger(__name__)


def evaluate_agent(
    agent: Agent, dialogues: list[Dialogue], with_situation: bool
) -> dict[str, object]:
    """docs/models.md defines each figure."""
    context = agent.new_context()
    scores: dict[str, list[float]] = defaultdict(list)
    surprise, tokens, words = 0.0, 0, 0
    for number, dialogue in enumerate(dialogues):
        if number % 100 == 0:
            log.info("Scoring conversation %d of %d", number + 1, len(dialogues))
        situation = dialogue.situation if with_situation else None
        history: list[tuple[str, str]] = []
        hits = []
        for exchange in dialogue.exchanges:
            reading = agent.read(
                context, Script(DEFAULT_ROBOT_NAME, situation, history), exchange.said
            )
            hits.append(reading.affect.emotion == exchange.emotion)
            if exchange.reply and exchange.style:
                surprise += reply_surprise(agent, context, reading, exchange.style, exchange.reply)
                tokens += len(agent.format.body(exchange.reply))
                words += len(exchange.reply.split()) + 1
                history.append((exchange.said, exchange.reply))
        scores["accuracy_first_turn"].append(hits[0])
        scores["accuracy_every_turn"] += hits
        scores["accuracy"].append(hits[-1])
        scores["read_as_neutral"].append(reading.affect.emotion == NEUTRAL)
        misses = np.subtract(reading.paper_place, PAPER_TABLE[exchange.emotion]) ** 2
        scores["valence_mse"].append(misses[0])
        scores["arousal_mse"].append(misses[1])
    return {
        "protocol": "situation and dialogue" if with_situation else "dialogue only",
        "conversations": len(dialogues),
        "perplexity_per_token": round(math.exp(surprise / tokens), 2),
        "perplexity_per_word": round(math.exp(surprise / words), 2),
        **{name: round(fmean(values), 4) for name, values in scores.items()},
    }


def reply_surprise(
    agent: Agent, context: Context, reading: Reading, style: Style, reply: str
) -> float:
    """Nats. The slot holds the agent's own estimate, and the reply pays for its style tag."""
    opening, body = agent.format.opening(style), agent.format.body(reply)
    targets = opening + body
    prompt = reading.prompt + agent.format.slot(reading.affect.emotion)
    logits = context.run(prompt + targets[:-1], scored=len(targets)).logits
    costs = -log_softmax(logits, axis=1)[np.arange(len(targets)), targets]
    # The colon after the tag is forced, not predicted.
    return float(costs[0] + costs[len(opening) :].sum())
