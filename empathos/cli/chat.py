"""`empathos chat`."""

import io
import sys

from dialogue_server.conversation.directing.leave import ends_it
from dialogue_server.conversation.directing.welcome import welcome
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Felt, Say, TurnDone
from dialogue_server.conversation.pipeline.prefill import read_ahead
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance, checked_text
from dialogue_server.models import load_engine
from dialogue_server.settings import Settings
from empathos.transcript import show, show_affect, show_behaviour, show_causes


def chat_in_terminal(settings: Settings) -> None:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    engine = load_engine(settings)
    session = engine.load(engine.records.create(DEFAULT_ROBOT_NAME, None).id)
    location = "PostgreSQL" if settings.database else settings.home
    print(f"Session {session.id}, kept in {location}. End with Ctrl-D.")
    if line := welcome(engine, session, None):
        show(session.robot_name, Reply(engine, session.id, Utterance(line=line)).complete().reply)
    while True:
        try:
            typed = input("\nYou        ")
            if not sys.stdin.isatty():
                print(typed)
            utterance = Utterance(checked_text(typed, settings.max_characters))
        except EOFError:
            print()
            return
        except RefusedError as refusal:
            show("  refused", str(refusal))
            continue
        for event in Reply(engine, session.id, utterance):
            match event:
                case Felt():
                    show_affect(event.affect)
                case Say():
                    show("" if event.clause else session.robot_name, event.text, "bold")
                case TurnDone():
                    show_causes(event.turn.causes)
                    show_behaviour(event.turn.behaviour)
                    if ends_it(event.turn, session):
                        return
        read_ahead(engine, session.id)
