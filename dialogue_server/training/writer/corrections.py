"""The writer's own drafts, each kept or put right, as dialogues that teach one reply each."""

from collections.abc import Iterator

from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.training.writer.dialogues import WrittenDialogue, WrittenTurn, named_blocks
from dialogue_server.writers.briefing import NO_ASIDE, Briefing
from dialogue_server.writers.default.hints import HINTS
from dialogue_server.writers.instructions import about_the_robot
from dialogue_server.writers.notes import notes_for

_NOTHING, _KEPT, _UNTAUGHT = "-", "=", "~"


def corrected_dialogues(files: str) -> list[WrittenDialogue]:
    return [each for block in named_blocks("corrections", files) for each in _lessons(block)]


def _lessons(lines: list[str]) -> Iterator[WrittenDialogue]:
    """As in serving, the history holds the drafts, and only the last turn has its hint."""
    header, history = tuple(about_the_robot(Briefing(DEFAULT_ROBOT_NAME))), list[WrittenTurn]()
    for line in lines:
        note, meaning, said, draft, better = line.split(" | ")
        note, hint = note.removeprefix(_NOTHING), "" if meaning == _NOTHING else HINTS[meaning]
        if better != _UNTAUGHT:
            notes = notes_for(f"{note} {hint}".strip(), NO_ASIDE, {})
            turns = (*history, WrittenTurn(said, notes, draft if better == _KEPT else better))
            yield WrittenDialogue(header, turns, frozenset(range(len(history))))
        history.append(WrittenTurn(said, notes_for(note, NO_ASIDE, {}), draft))
