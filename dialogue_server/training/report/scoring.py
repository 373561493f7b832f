"""What the agent makes of one conversation. docs/models.md defines each figure."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from dialogue_server.affect.circumplex import EMOTIONS, Point
from dialogue_server.agent.agent import Agent, Reading
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.runtime import Context
from dialogue_server.training.agent.replay import in_parallel, scripts
from dialogue_server.training.corpora import Dialogue


@dataclass(frozen=True)
class Outcome:
    emotion: str  # the corpus's label
    probs: np.ndarray  # of EMOTIONS, at the speaker's last turn
    point: Point  # likewise, under the paper's table
    at_opening: str
    nll: float = 0  # in nats, of all the listener's replies
    tokens: int = 0
    words: int = 0


def score(agent: Agent, dialogues: list[Dialogue], replies: bool) -> list[Outcome]:
    """`replies` adds what perplexity needs, at twice the cost."""

    def outcome(context: Context, dialogue: Dialogue) -> Outcome:
        nll, tokens, words = 0.0, 0, 0
        readings = []
        for script, exchange in scripts(dialogue):
            readings.append(reading := agent.read(context, script, exchange.said))
            if replies and exchange.reply:
                nll += reply_nll(agent, context, reading, exchange.reply)
                tokens += len(agent.format.body(exchange.reply))
                words += len(exchange.reply.split()) + 1
        probs = np.array([reading.affect.emotions[name] for name in EMOTIONS])
        opening = readings[0].affect.emotion
        return Outcome(exchange.emotion, probs, reading.paper_point, opening, nll, tokens, words)

    return in_parallel(agent, outcome, dialogues)


def reply_nll(agent: Agent, context: Context, reading: Reading, reply: str) -> float:
    """Nats. The prompt tells nothing of the reply: its slot holds the agent's own estimate."""
    prompt = agent.reply_prompt(reading, reading.affect.emotion, Style.CHATS)
    body = agent.format.body(reply)
    logits = context.run(prompt + body[:-1], scored=len(body)).logits
    return float(-log_softmax(logits, axis=1)[np.arange(len(body)), body].sum())
