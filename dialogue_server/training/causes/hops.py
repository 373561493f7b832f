"""What each hop through the graph adds: words that people say, beyond those the agent expects."""

import numpy as np
from scipy.special import softmax

from dialogue_server.agent.agent import Agent
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.concepts import content_words
from dialogue_server.causality.finder import Finder, Finding
from dialogue_server.causality.graphs import HOPS
from dialogue_server.causality.reasoner import Reasoner
from dialogue_server.causality.scene import words_of_scene
from dialogue_server.training.agent.replay import in_parallel, scripts
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.report.statistics import Figures, figure

_COLUMNS = ("concepts", "said", "agent_expects", "steered_expects")


def score_hops(
    agent: Agent, finder: Finder, reasoner: Reasoner, dialogues: list[Dialogue]
) -> Figures:
    """Means for an opening and its listener's reply, out to one hop more than is served."""

    def counts(context: Context, dialogue: Dialogue) -> tuple[list[float], np.ndarray] | None:
        script, exchange = next(scripts(dialogue))
        reading = agent.read(context, script, exchange.said)
        heard = context, script, exchange.said, reading.affect.emotion
        findings = [finder.find(*heard, hops) for hops in range(HOPS + 2)]
        if not (exchange.reply and (guide := reasoner.guide(findings[HOPS], eagerness=0))):
            return None
        prompt = agent.reply_prompt(reading, reading.affect.emotion, Style.CHATS)
        body = agent.format.body(exchange.reply)
        states, logits = context.run(prompt + body[:-1], scored=len(body))
        steered = np.exp([guide(body[:n], states[n], logits[n]) for n in range(len(body))])
        alone = softmax(logits, axis=1)
        table = [
            (len(new), np.isin(body, new).sum(), alone[:, new].sum(), steered[:, new].sum())
            for new in _new_tokens(agent, findings)
        ]
        roles = (pair for clause in findings[0].clauses for pair in clause.graph.roles.items())
        causes = {word for word, role in roles if role == "cause"}
        known = sum(bool(finder.knowledge.neighbours(word)) for word in causes)
        gate = sum(step.gate for step in guide.steps(body))
        return [known, len(causes), len(content_words(exchange.reply)), gate], np.array(table)

    totals, tables = zip(*filter(None, in_parallel(agent, counts, dialogues)), strict=True)
    known, causes, content, gates = np.array(totals).T
    return {
        "conversations": len(tables),
        "cause_words_with_edges": figure(known, causes, of=lambda some, every: some / every),
        "content_words_in_a_reply": figure(content),
        "words_through_the_gate": figure(gates),
    } | {
        f"hop_{hop}": {name: figure(column) for name, column in zip(_COLUMNS, rows, strict=True)}
        for hop, rows in enumerate(np.array(tables).transpose(1, 2, 0))
    }


def _new_tokens(agent: Agent, findings: list[Finding]) -> list[np.ndarray]:
    """Of the concepts that each hop adds. Only those of one token, whose probability is plain."""
    seen, new = set[int](), []
    for finding in findings:
        spellings = map(agent.format.word, words_of_scene(finding))
        tokens = {spelling[0] for spelling in spellings if len(spelling) == 1} - seen
        new.append(np.array([*tokens], int))
        seen |= tokens
    return new
