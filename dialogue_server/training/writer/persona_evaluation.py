"""Putting a persona's facts, a person's memories and tools to a writer, through the pipeline."""

from datetime import date, timedelta

from dialogue_server.conversation.conditions import EVERYTHING
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.events import Say
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.files import read_persona
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.remembering.notes import Quotation
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent, Design
from dialogue_server.training.corpora import Split
from dialogue_server.training.writer.evaluation import Answer, ask
from dialogue_server.training.written import EXAMPLES, written_lines


def care_home() -> Persona:
    facts = tuple(written_lines("held_out/persona_facts"))
    return Persona(name="Rosie", role="A companion at Elm House, a care home.", facts=facts)


def ward() -> Persona:
    facts = tuple(written_lines("held_out/ward_facts"))
    return Persona(name="Pip", role="A companion on Otter Ward, a children's ward.", facts=facts)


def _places() -> list[tuple[str, Persona]]:
    return [("persona", care_home()), ("ward", ward())]


def remembered(place: str = "persona") -> list[str]:
    """As a visit a week ago left them."""
    then = date.today() - timedelta(7)
    return [Quotation(said, then).text for said in written_lines(f"held_out/{place}_memories")]


class PersonaExaminer:
    """Each question opens a conversation of its own."""

    def __init__(self, engine: Engine) -> None:
        assert isinstance(engine.records, Store)
        self._engine, self._store = engine, engine.records

    def facts(self, split: Split) -> list[Answer]:
        return [
            ask(self._engine, self._begin(persona), line)
            for place, persona in _places()
            for line in written_lines(f"held_out/{place}_questions_{split}")
        ]

    def memories(self, split: Split) -> list[Answer]:
        """What was never told is asked too, and so is all the rest, by someone who told nothing."""
        self._store.studies.create(Design(name=split, conditions=[EVERYTHING]))
        consent, answers = Consent(take_part=True, memory=True, outside_writer=True), []
        for place, persona in _places():
            who, stranger = (self._store.studies.enrol(split, consent).id for _ in range(2))
            for text in remembered(place):
                self._store.memories.add(who, text)
            told = written_lines(f"held_out/{place}_recall_{split}")
            asked = [
                (who, line) for line in told + written_lines(f"held_out/{place}_untold_{split}")
            ]
            asked += [(stranger, line.partition(" | ")[0]) for line in told]
            answers += [ask(self._engine, self._begin(persona, by), line) for by, line in asked]
        return answers

    def tools(self, split: Split) -> list[Answer]:
        """Where no call is wanted, `right` is None, and the reply is any call that was made."""
        return [
            self.tool(read_persona(path), line)
            for path in sorted(EXAMPLES.glob(f"held_out/calls_{split}_*.yaml"))
            for line in written_lines(f"held_out/{path.stem}")
        ]

    def tool(self, persona: Persona, line: str) -> Answer:
        said, *wanted = (part.strip() for part in line.split("|"))
        made = self._call(self._begin(persona), said)
        right = made.startswith(f"{wanted[0]} ") and wanted[1] in _values(made) if wanted else None
        return Answer(question=said, reply=made, right=right)

    def _call(self, session: str, said: str) -> str:
        reply = Reply(self._engine, session, Utterance(said))
        while event := reply.prepare():
            # The writer calls in place of words, and a call for a person follows the fixed ones.
            if isinstance(event, Say) and not (reply.turn and reply.turn.safety):
                break
        reply.cancel()
        calls = reply.turn.tool_calls if reply.turn else []
        return " ".join(f"{call.name} {call.arguments}" for call in calls)

    def _begin(self, persona: Persona, participant: str | None = None) -> str:
        return self._store.create(DEFAULT_ROBOT_NAME, None, participant, persona=persona).id


def _values(made: str) -> str:
    return made.partition(":")[2].lower()
