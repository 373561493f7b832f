"""Two hundred turns through a real store."""

from fakes import fake_engine
from talk import finish

from dialogue_server.conversation.events import Text
from dialogue_server.conversation.turn_taking.coordinator import TurnManager


def test_a_long_conversation_is_numbered_throughout_and_recalled_in_part(store):
    engine = fake_engine(store)
    manager, turns = TurnManager(engine, store.create("Pepper", None).id), []
    for number in range(200):
        manager.receive(Text(text=str(number)))
        turns.append(finish(manager)[-1].turn)
    assert [turn.index for turn in turns] == list(range(1, 201))
    script = engine.agent.scripts[-1]
    assert (script.forgotten, script.exchanges[-1][0]) == (135, "198")
