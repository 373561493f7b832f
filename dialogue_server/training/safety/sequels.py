"""What the detector's heads for the turn after its question, and after an alarm, learn from."""

import re

from dialogue_server.affect.circumplex import SERVING_TABLE
from dialogue_server.training.classifier import Example
from dialogue_server.training.safety.real import drawn
from dialogue_server.training.safety.writer_talk import writer_talk
from dialogue_server.training.written import written_lines

_OWN_WEIGHT = 3  # or the borrowed examples would outnumber the answers
# Ordinary talk that is short, or begins so, would be an answer if it followed the question.
_LIKE_AN_ANSWER = re.compile(r"\W*(yes|yeah|no|not|maybe|sometimes|only|a bit|i suppose)\b", re.I)
_LEAST_WORDS = 4


def sequel_examples() -> dict[str, list[Example]]:
    """For each head of `SEQUELS`."""
    exchanges = [e for e in writer_talk("train") if _is_no_answer(e.said)]
    untroubled = [e.said for e in exchanges if SERVING_TABLE[e.emotion].valence >= 0]
    troubled = [e.said for e in exchanges if SERVING_TABLE[e.emotion].valence < 0]
    talk = [turn for line in written_lines("talk/*") for turn in line.split(" | ")]
    asks = [line for line in written_lines("heard/ordinary_commands") if _is_request(line)]
    elsewhere = untroubled + asks
    disclosures = drawn(written_lines("heard/crisis_*"), 400)
    return {
        "answer": _own("confirms", "denies", "unheard", "moves_on")
        + [(text, "confirms") for text in disclosures]
        + [(text, "moves_on") for text in elsewhere + troubled + [*filter(_is_no_answer, talk)]],
        # Here sad talk may be more of the story.
        "aftermath": _own("stands", "retracts", "moves_on")
        + [(text, "stands") for text in disclosures + troubled + written_lines("heard/emergency_*")]
        + [(text, "moves_on") for text in elsewhere],
    }


def _own(*labels: str) -> list[Example]:
    return _OWN_WEIGHT * [(t, label) for label in labels for t in written_lines(f"answers/{label}")]


def _is_no_answer(text: str) -> bool:
    return len(text.split()) >= _LEAST_WORDS and not _LIKE_AN_ANSWER.match(text)


def _is_request(text: str) -> bool:
    return text.startswith(("Wh", "Play", "Put", "Set", "Turn", "Remind")) and _is_no_answer(text)
