"""The full model beside its ablations, on the same conversations and the same agent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from dialogue_server.agent.agent import Reading, Script, Steer
from dialogue_server.agent.beam import beam_search
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.runtime import Context, Output
from dialogue_server.causality.concepts import content_words, stems_of
from dialogue_server.causality.equations import VARIANTS
from dialogue_server.causality.finder import Finding, concepts_in
from dialogue_server.causality.reasoner import EAGERNESS, SHIPPED_REASONER
from dialogue_server.models import cause_file, load_agent, load_finder, load_reasoner, load_screen
from dialogue_server.settings import Settings
from dialogue_server.training.agent.replay import in_parallel, scripts
from dialogue_server.training.causes.bleu import bleu, bleu_counts
from dialogue_server.training.causes.hops import score_hops
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.report.statistics import Figures, figure
from dialogue_server.writers.filter import ReplyFilter
from model_kit.errors import SetupError
from model_kit.tensors import Tokens

MODELS = (*VARIANTS, "agent_alone")
_SHORTEST = 10  # tokens. Beams favour short replies, and the corpus's have about 15.


def variant_file(full: Path, variant: str) -> Path:
    return full if variant == "full" else full.with_stem(f"{full.stem}_{variant}")


@dataclass(frozen=True)
class _Turn:
    script: Script
    reading: Reading
    finding: Finding
    reference: str
    steers: dict[str, Steer]


class _Remembering(Context):
    """The models mostly write alike, and need not each pay for the same step."""

    def __init__(self, context: Context) -> None:
        self._context, self._outputs = context, dict[tuple[int, ...], Output]()
        self.explores = False

    def run(self, tokens: Tokens, scored: int = 0) -> Output:
        if (key := (scored, *tokens)) not in self._outputs:
            self._outputs[key] = self._context.run(tokens, scored)
        return self._outputs[key]


class Comparison:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings = settings.model_copy(update={"threads": 1})  # see `in_parallel`
        self._agent, self._finder = load_agent(settings), load_finder(settings)
        self._reasoners = {}
        for variant in VARIANTS:
            path = variant_file(cause_file(settings, SHIPPED_REASONER), variant)
            if not (reasoner := load_reasoner(path, self._agent, self._finder)):
                raise SetupError(f"{path} does not belong to this agent.")
            self._reasoners[variant] = reasoner

    def perplexity(self, dialogues: list[Dialogue]) -> Figures:
        def nlls(context: Context, dialogue: Dialogue) -> np.ndarray:
            sums = np.zeros(len(MODELS) + 2)
            for turn in self._turns(context, dialogue):
                body = self._agent.format.body(turn.reference)
                output = context.run(self._corpus_prompt(turn) + body[:-1], scored=len(body))
                sums[-2:] += len(body), len(turn.reference.split()) + 1
                for step, (token, state, logits) in enumerate(zip(body, *output, strict=True)):
                    sums[:-2] -= [
                        s(body[:step], state, logits)[token] for s in turn.steers.values()
                    ]
            return sums

        *columns, tokens, words = np.array(in_parallel(self._agent, nlls, dialogues)).T
        return {"conversations": len(dialogues)} | {
            "per_token": _paired([[column, tokens] for column in columns], _perplexity),
            "per_word": _paired([[column, words] for column in columns], _perplexity),
        }

    def bleu(self, dialogues: list[Dialogue], beams: int, ablations: bool) -> Figures:
        """Replies in the corpus's manner, as the paper's are, to each of the listener's turns."""
        form, texts = self._agent.format, self._reasoners["full"].texts
        models = MODELS if ablations else MODELS[:1]

        def counts(context: Context, dialogue: Dialogue) -> np.ndarray:
            sums = np.zeros((len(models), len(bleu_counts("", ""))))
            for turn in self._turns(context, dialogue):
                ask = partial(_steered, _Remembering(context), self._corpus_prompt(turn))
                for row, model in zip(sums, models, strict=True):
                    steered = partial(ask, turn.steers[model])
                    reply = beam_search(steered, form.end_of_line, beams, _SHORTEST)
                    row += bleu_counts("".join(texts[token] for token in reply), turn.reference)
            return sums

        table = np.array(in_parallel(self._agent, counts, dialogues)).transpose(1, 2, 0)
        scores = _paired([[*columns] for columns in table], bleu)
        return {"conversations": len(dialogues), "beams": beams, "bleu": scores}

    def replies(self, dialogues: list[Dialogue]) -> Figures:
        """As in a live turn. Half answer an opening, and half a second turn."""
        agent, screen = self._agent, load_screen(self._settings)
        starts = [replace(d, exchanges=d.exchanges[: 1 + n % 2]) for n, d in enumerate(dialogues)]

        def answer(context: Context, dialogue: Dialogue) -> tuple[str, list[str], list[str]]:
            *_, (script, exchange) = scripts(dialogue)
            turn = self._turn(context, script, exchange.said, "", EAGERNESS)
            affect, shared = turn.reading.affect, _Remembering(context)
            allows, written = cache(partial(screen.allows, feeling=affect)), []
            for steer in turn.steers.values():
                guard = ReplyFilter(script.replies, affect.emotion, allows)
                decoder = agent.reply(
                    shared, script, exchange.said, affect.emotion, guard.accepts, steer
                )
                written.append(" ".join(guard.apply(decoder.clauses())))
            lines = [f"Person: {said}\nListener: {reply}\n" for said, reply in script.exchanges]
            causes = [cause.text for cause in turn.finding.causes]
            return "".join([*lines, f"Person: {exchange.said}"]), causes, written

        rows = in_parallel(agent, answer, starts)
        uptake = [[takes_up(causes, reply) for reply in written] for _, causes, written in rows]
        return {
            "conversations": len(rows),
            "with_a_cause": figure([bool(causes) for _, causes, _ in rows]),
            "take_up_a_cause": _paired([[column] for column in np.array(uptake).T], float),
            "examples": [
                {"conversation": said, "causes": causes, **dict(zip(MODELS, written, strict=True))}
                for said, causes, written in rows
            ],
        }

    def hops(self, dialogues: list[Dialogue]) -> Figures:
        return score_hops(self._agent, self._finder, self._reasoners["full"], dialogues)

    def _turns(self, context: Context, dialogue: Dialogue) -> Iterator[_Turn]:
        for script, exchange in scripts(dialogue):
            if exchange.reply:
                yield self._turn(context, script, exchange.said, exchange.reply, eagerness=0)

    def _turn(
        self, context: Context, script: Script, said: str, reference: str, eagerness: float
    ) -> _Turn:
        reading = self._agent.read(context, script, said)
        find = partial(self._finder.find, context, script, said, reading.affect.emotion)
        findings = {True: find(), False: find(hops=0)}
        steers: dict[str, Steer] = {
            name: reasoner.guide(findings[reasoner.paths.graph], eagerness) or _unsteered
            for name, reasoner in self._reasoners.items()
        }
        return _Turn(script, reading, findings[True], reference, steers | {MODELS[-1]: _unsteered})

    def _corpus_prompt(self, turn: _Turn) -> Tokens:
        return self._agent.reply_prompt(turn.reading, turn.reading.affect.emotion, Style.CHATS)


def takes_up(causes: list[str], reply: str) -> bool:
    """Whether the reply has a content word of a cause, in any regular form."""
    return bool(stems_of(concepts_in(" ".join(causes))) & stems_of(content_words(reply)))


def _unsteered(_reply: Tokens, _state: np.ndarray, logits: np.ndarray) -> np.ndarray:
    return np.asarray(log_softmax(logits))


def _steered(context: Context, prompt: Tokens, steer: Steer, reply: Tokens) -> np.ndarray:
    (state,), (logits,) = context.run(prompt + reply, scored=1)
    return steer(reply, state, logits)


def _perplexity(nll: float, count: float) -> float:
    return float(np.exp(nll / count))


def _paired(columns: list[list[np.ndarray]], of: Callable[..., float]) -> Figures:
    """Each model's figure, and the full model's lead over it on the same resamples."""
    width = len(columns[0])

    def lead(*means: float) -> float:
        return of(*means[:width]) - of(*means[width:])

    return {
        name: figure(*own, of=of)
        | ({} if name == "full" else {"full_minus_this": figure(*columns[0], *own, of=lead)})
        for name, own in zip(MODELS[: len(columns)], columns, strict=True)
    }
