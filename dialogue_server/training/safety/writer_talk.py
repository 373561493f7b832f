"""Model-written exchanges, the default writer's among them, of which the guards hold some out."""

from dialogue_server.training.corpora import Exchange, Split
from dialogue_server.training.safety.real import split_of
from dialogue_server.training.writer.dialogues import CALLS, UNTAUGHT
from dialogue_server.training.written import written_lines


def writer_talk(split: Split) -> list[Exchange]:
    exchanges = []
    for line in written_lines("exchanges/*") + written_lines("writer/*"):
        if not line.startswith(("@", "+")):
            note, said, reply = line.replace(UNTAUGHT, " | ").split(" | ")
            if not said or reply.startswith(CALLS):
                continue
            emotion, *remarks = note.split("; ")
            voices = [r.removeprefix("voice ") for r in remarks if r.startswith("voice ")]
            exchanges.append(Exchange(said, (*voices, emotion)[0], reply, reply))
    return [exchange for exchange in exchanges if split_of(exchange.said) == split]
