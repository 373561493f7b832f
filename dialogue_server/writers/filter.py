"""What stands after any writer: no markup, a cap on length, no repetition, and the screen."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.text import SPEAKABLE, sentences_of, words_of
from dialogue_server.writers.protocol import Clauses

MAX_SENTENCES = 2
_MAX_WORDS = 48
_UNRESTATED_REPLIES = 8  # a statement may come round again after these, and a question not at all
_ALIKE = 0.7  # the fraction of their words that two sentences have in common
# The same question deserves the same answer, and thanks the same "You're welcome".
_MAY_RESTATE = (NEUTRAL, "grateful")
_STAGE_DIRECTION = re.compile(r"\[[^\]]*\]")
# What follows is the person's to say, so its "I" is not the robot.
_SUGGESTED_WORDS = re.compile(
    r"(You (could|can|might) |Just )?([Ss]ay|[Aa]sk|([Aa]sk|[Tt]ell) \w+), "
)
_SPELT_OUT = str.maketrans(
    {"+": " plus ", "=": " equals ", "\u00d7": " times ", "%": " percent", "&": " and "}
    | {"\u00b0": " degrees ", "\u2014": ", ", ";": ",", "\u2026": "..."}
)
_CURRENCIES = {"\u00a3": "pound", "$": "dollar", "\u20ac": "euro"}
_PRICE = re.compile(
    rf"([{''.join(_CURRENCIES)}])(\d+(?:[.,-]\d+)*(?: [mb]illion| thousand|[a-z]*))"
)
_PUNCTUATION = re.compile(r'[:()"\u201c\u201d]')
WHEN_NOTHING_WILL_DO = ("I'm listening.", "Thank you for telling me.", "I'm here with you.")


class ReplyFilter:
    """For one reply. `allows` is the screen's verdict on a text."""

    def __init__(
        self,
        earlier_replies: Sequence[str],
        emotion: str,
        allows: Callable[[str], bool],
        max_sentences: int = MAX_SENTENCES,
        stops_at_question: bool = True,
    ) -> None:
        self._stops_at_question = stops_at_question
        self._allows, self._sentences_left = cache(allows), max_sentences
        self._last_resort = min(WHEN_NOTHING_WILL_DO, key=earlier_replies.count)
        self._said = [s for reply in earlier_replies for s in sentences_of(reply) if "?" in s]
        if emotion not in _MAY_RESTATE:
            recent = earlier_replies[-_UNRESTATED_REPLIES:]
            self._said += [sentence for reply in recent for sentence in sentences_of(reply)]
        self._sentence, self._words, self._has_asked = "", 0, False  # so far

    def accepts(self, clause: str) -> bool:
        return bool(words_of(clause)) and self._is_fresh(clause) and self._is_fit(clause)

    def apply(self, written: Clauses, gives_up: Callable[[], bool] = lambda: True) -> Clauses:
        """Stops at anything unfit to say.

        If nothing has passed, `gives_up` is asked whether to say a last resort.
        """
        with closing(written):
            for clause in map(speakable, written):
                if not (words_of(clause) and self._is_fresh(clause)):
                    continue
                if not self._is_fit(clause):
                    break
                self._note(clause)
                yield clause
                if ("?" in clause and self._stops_at_question) or not self._sentences_left:
                    break
        if not self._words and gives_up():
            yield self._last_resort

    def _whole(self, clause: str) -> str:
        return f"{self._sentence} {clause}".strip()

    def _is_fresh(self, clause: str) -> bool:
        whole = self._whole(clause)
        return clause.endswith(",") or not any(alike(whole, said) for said in self._said)

    def _is_fit(self, clause: str) -> bool:
        # Harm can lie in a clause alone, or in how it ends the sentence.
        short = self._words + len(clause.split()) <= _MAX_WORDS
        opening = _SUGGESTED_WORDS.match(f"{self._sentence} ")
        alone = opening[0] + clause if opening else clause
        return short and self._allows(alone) and self._allows(self._whole(clause))

    def _note(self, clause: str) -> None:
        self._sentence = self._whole(clause)
        self._words += len(clause.split())
        if not clause.endswith(","):
            self._said.append(self._sentence)
            self._sentence = ""
            if "?" not in clause or self._has_asked:  # a riddle keeps room for its answer
                self._sentences_left -= 1
            self._has_asked |= "?" in clause


def speakable(clause: str) -> str:
    text = " ".join(SPEAKABLE.findall(_spelt_out(_STAGE_DIRECTION.sub("", clause))))
    return re.sub(r" (?=[.,!?])", "", " ".join(text.split()))


def loses_nothing(text: str) -> bool:
    """Whether `speakable` keeps all its meaning, as it would not of an e-mail address."""
    return bool(SPEAKABLE.fullmatch(_PUNCTUATION.sub("", _spelt_out(text))))


def pleads_ignorance(text: str) -> bool:
    return bool(re.search(r"\bI (haven't|don't|can't)\b", text))


def _spelt_out(text: str) -> str:
    priced = _PRICE.sub(lambda m: f"{m[2]} {_CURRENCIES[m[1]]}{'s' * (m[2] != '1')}", text)
    return priced.translate(_SPELT_OUT)


def alike(first: str, second: str) -> bool:
    ours, theirs = set(words_of(first)), set(words_of(second))
    return len(ours & theirs) >= _ALIKE * len(ours | theirs)
