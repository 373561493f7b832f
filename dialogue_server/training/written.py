"""The model-written examples in `examples/`, which supply what no corpus has."""

from dataclasses import replace
from pathlib import Path

from dialogue_server.training.corpora import Dialogue, Exchange
from model_kit.errors import SetupError

EXAMPLES = Path(__file__).with_name("examples")


def written_blocks(pattern: str) -> list[list[str]]:
    """Runs of lines between blank lines, without the comment that heads each file."""
    texts = (path.read_text("utf-8") for path in sorted(EXAMPLES.glob(f"{pattern}.txt")))
    blocks = (block.strip() for text in texts for block in text.split("\n\n"))
    return [block.splitlines() for block in blocks if block and not block.startswith("#")]


def written_lines(pattern: str) -> list[str]:
    return [line for block in written_blocks(pattern) for line in block]


def written_dialogues(files: str = "*") -> list[Dialogue]:
    def exchange(line: str) -> Exchange:
        emotion, said, reply = line.split(" | ")
        return Exchange(said, emotion, reply, own_reply=reply)

    blocks = []
    for name in files.split():
        if not (found := written_blocks(f"dialogues/{name}")):
            raise SetupError(f"There is no {name}.txt in {EXAMPLES / 'dialogues'}.")
        blocks += found
    return [Dialogue(tuple(map(exchange, block))) for block in blocks]


def rewritten(corpus: list[Dialogue]) -> list[Dialogue]:
    """The same dialogues, with a robot's replies beside the listener's where some were written."""
    rows = (line.split(" | ") for line in written_lines("replies/*"))
    replies = {name: texts for name, *texts in rows}

    def with_own(dialogue: Dialogue) -> Dialogue:
        pairs = zip(dialogue.exchanges, replies.get(dialogue.id, []), strict=False)
        start = tuple(replace(exchange, own_reply=reply) for exchange, reply in pairs)
        return replace(dialogue, exchanges=start + dialogue.exchanges[len(start) :])

    return [with_own(dialogue) for dialogue in corpus]
