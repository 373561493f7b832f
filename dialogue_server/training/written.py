"""The model-written examples in `examples/`, which supply what no corpus has."""

from dataclasses import replace
from pathlib import Path

from dialogue_server.training.corpora import Dialogue, Exchange

_EXAMPLES = Path(__file__).with_name("examples")


def _blocks(pattern: str) -> list[list[str]]:
    """Runs of lines between blank lines, without the comment that heads each file."""
    texts = (path.read_text("utf-8") for path in sorted(_EXAMPLES.glob(f"{pattern}.txt")))
    blocks = (block.strip() for text in texts for block in text.split("\n\n"))
    return [block.splitlines() for block in blocks if block and not block.startswith("#")]


def written_lines(pattern: str) -> list[str]:
    return [line for block in _blocks(pattern) for line in block]


def written_dialogues() -> list[Dialogue]:
    def exchange(line: str) -> Exchange:
        emotion, said, reply = line.split(" | ")
        return Exchange(said, emotion, reply, style=None, own_reply=reply)

    return [Dialogue(tuple(map(exchange, block))) for block in _blocks("dialogues/*")]


def rewritten(corpus: list[Dialogue]) -> list[Dialogue]:
    """The starts of those corpus dialogues for which a robot's replies were written."""
    rows = (line.split(" | ") for line in written_lines("replies/*"))
    replies = {name: texts for name, *texts in rows}
    return [
        replace(
            dialogue,
            exchanges=tuple(
                replace(exchange, own_reply=reply)
                for exchange, reply in zip(dialogue.exchanges, replies[dialogue.id], strict=False)
            ),
        )
        for dialogue in corpus
        if dialogue.id in replies
    ]
