"""`empathos study simulate`."""

import io
from collections.abc import Callable, Iterable, Sequence

from audio_affect.sound import decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.api.live.remembering import Remembering
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.events import Proposed
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.persona.tools import ToolResult
from dialogue_server.store.reviews import Review
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent
from empathos.cli.rehearsal_script import Remark, Visits

_EVERYTHING = Consent(take_part=True, audio=True, training=True, memory=True)


def spoken_by(synthesiser: Synthesiser) -> Callable[[str], Utterance]:
    return lambda text: Utterance(samples=decode(io.BytesIO(synthesiser.wav(text))))


class Rehearsal:
    def __init__(
        self, engine: Engine, store: Store, utter: Callable[[str], Utterance], reviews: bool
    ) -> None:
        self._engine, self._store, self._utter, self._reviews = engine, store, utter, reviews
        self._remembering = Remembering(engine, store)
        engine.on_stop_recording, engine.on_forget = store.stop_recording, self._forget
        engine.on_activity = lambda session_id, activity: store.set_activity(
            session_id, activity.model_dump(mode="json", exclude_defaults=True)
        )

    def run(self, study: str, scripts: Iterable[Visits]) -> None:
        for visits in scripts:
            person = self._store.studies.enrol(study, _EVERYTHING, simulated=True)
            for remarks in visits:
                session_id = self._visit(person.id, remarks)
                print(f"{person.id}  {person.condition}  conversation {session_id}", flush=True)

    def _visit(self, pseudonym: str, remarks: list[Remark]) -> str:
        session_id = self._store.create(DEFAULT_ROBOT_NAME, None, pseudonym).id
        if greeting := self._remembering.greeting(session_id):
            self._turn(session_id, Utterance(line=greeting))
        for remark in remarks:
            turn = self._turn(session_id, self._utter(remark.said))
            if self._reviews:
                review = Review(emotion=remark.emotion, reply=remark.better_reply)
                self._store.reviews.put(session_id, turn.index, review)
            while unprompted := _after(turn):
                turn = self._turn(session_id, unprompted)
            if turn.farewell:
                break
        self._store.end(session_id)
        self._remembering.sweep()
        return session_id

    def _forget(self, pseudonym: str, memory_ids: Sequence[str]) -> None:
        for memory_id in memory_ids:
            self._store.memories.delete(pseudonym, memory_id)

    def _turn(self, session_id: str, utterance: Utterance) -> Turn:
        reply = Reply(self._engine, session_id, utterance)
        for event in reply:
            if isinstance(event, Proposed):
                reply.decide(event.turn.index, Line(event.turn.draft or "", "approved"))
        assert reply.turn
        return reply.turn


def _after(turn: Turn) -> Utterance | None:
    """No pause is waited out, and no tool is there to answer."""
    if turn.tool_calls:
        return Utterance(results=tuple(ToolResult(id=c.id, content=None) for c in turn.tool_calls))
    return Utterance(activity="proceed") if turn.activity and turn.activity.pause else None
