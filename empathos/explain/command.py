"""`empathos explain`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance, checked_text
from dialogue_server.models import load_engine
from dialogue_server.settings import Settings
from empathos.explain.drawing import draw
from empathos.transcript import show, show_affect, show_causes
from model_kit.errors import SetupError


def explain_turns(texts: list[str], settings: Settings, out: Path) -> None:
    """Plays a conversation that is not kept, and draws its last turn."""
    try:
        utterances = [Utterance(checked_text(text, settings.max_characters)) for text in texts]
    except RefusedError as refusal:
        raise SetupError(str(refusal)) from refusal
    if out.suffix.lower() != ".svg":
        raise SetupError(f"The drawing is an SVG file: give --out a name like {out.stem}.svg.")
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Only the small writer is steered by the graphs that are drawn.
        engine = load_engine(settings.thrown_away_in(home).model_copy(update={"writer": "small"}))
        session = engine.records.create(DEFAULT_ROBOT_NAME, None)
        for utterance in utterances:
            turn = Reply(engine, session.id, utterance).complete()
            show("You", turn.heard, "bold")
            show_affect(turn.affect)
            show_causes(turn.causes)
            show(session.robot_name, turn.reply, "bold")
        explanation = engine.records.explanation(session.id, turn.index)
    try:
        out.write_text(draw(explanation, turn.heard, turn.reply), "utf-8")
    except OSError as error:
        raise SetupError(f"Cannot write {out}: {error.strerror}.") from error
    print(f"Wrote {out}")
