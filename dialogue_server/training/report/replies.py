"""The replies that the agent writes, and how well its next-sentence head ranks."""

import random
import re
from collections import Counter
from dataclasses import replace
from functools import partial

from dialogue_server.agent.agent import Agent
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.reasoner import SHIPPED_REASONER
from dialogue_server.models import cause_file, load_finder, load_reasoner, load_screen
from dialogue_server.settings import Settings
from dialogue_server.text import words_of
from dialogue_server.training.agent.replay import in_parallel, scripts
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.report.statistics import Figures, figure
from dialogue_server.training.styles import claims_a_life, picks_up
from dialogue_server.writers.filter import WHEN_NOTHING_WILL_DO, ReplyFilter


def judge_replies(agent: Agent, settings: Settings, dialogues: list[Dialogue]) -> Figures:
    """Half answer the opening, and half the second turn. Rules that serving lacks judge them."""
    screen, finder = load_screen(settings), load_finder(settings)
    reasoner = load_reasoner(cause_file(settings, SHIPPED_REASONER), agent, finder)

    def answer(context: Context, dialogue: Dialogue) -> tuple[str, str]:
        *_, (script, exchange) = scripts(dialogue)
        reading = agent.read(context, script, exchange.said)
        allows = partial(screen.allows, feeling=reading.affect)
        finding = finder.find(context, script, exchange.said, reading.affect.emotion)
        guide = reasoner.guide(finding) if reasoner else None
        emotion = reading.affect.emotion
        guard = ReplyFilter(script.replies, emotion, allows)
        decoder = agent.reply(context, script, exchange.said, emotion, guard.accepts, guide)
        clauses = guard.apply(decoder.clauses())
        return " / ".join(e.said for e in dialogue.exchanges), " ".join(clauses)

    starts = [replace(d, exchanges=d.exchanges[: 1 + n % 2]) for n, d in enumerate(dialogues)]
    pairs = in_parallel(agent, answer, starts)
    openings = [" ".join(words_of(re.split("[.!?]", reply)[0])) for _, reply in pairs]
    ((commonest, _),) = Counter(openings).most_common(1)
    return {
        "conversations": len(pairs),
        "claim_a_human_life": figure([claims_a_life(reply) for _, reply in pairs]),
        "share_the_commonest_opening": figure([opening == commonest for opening in openings]),
        "commonest_opening": commonest,
        "reuse_a_word_of_the_person": figure([picks_up(said, reply) for said, reply in pairs]),
        "fall_back_on_fixed_words": figure([reply in WHEN_NOTHING_WILL_DO for _, reply in pairs]),
        "examples": pairs,
    }


def judge_next_sentence(agent: Agent, dialogues: list[Dialogue]) -> Figures:
    """How often the head prefers the first reply to another conversation's."""
    answered = [dialogue for dialogue in dialogues if dialogue.exchanges[0].reply]

    def prefers_true(context: Context, dialogue: Dialogue) -> bool:
        script, exchange = next(scripts(dialogue))
        reading = agent.read(context, script, exchange.said)
        prompt = agent.reply_prompt(reading, reading.affect.emotion, Style.CHATS)
        other = random.Random(dialogue.id).choice([d for d in answered if d is not dialogue])
        true, false = (
            agent.weights.head("next_sentence", context.run(prompt + agent.format.body(text)).state)
            for text in (exchange.reply or "", other.exchanges[0].reply or "")
        )
        return bool(true > false)

    wins = in_parallel(agent, prefers_true, answered)
    return {"conversations": len(wins), "true_reply_preferred": figure(wins)}
