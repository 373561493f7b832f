"""`empathos study simulate`."""

import io
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from audio_affect.sound import decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.conversation.events import Proposed
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.models import load_engine
from dialogue_server.settings import Settings
from dialogue_server.store.reviews import Review
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent

_SCRIPT = Path(__file__).with_name("simulated_participants.txt")
_EVERYTHING = Consent(take_part=True, audio=True, training=True, memory=True)


def simulate_study(
    store: Store, settings: Settings, name: str, count: int, turns: int, speak: bool, review: bool
) -> None:
    engine = load_engine(settings)
    synthesiser = Synthesiser(threads=settings.threads) if speak else None
    lines = islice(_lines(), len(store.studies.participants(name)) * turns, None)
    for _ in range(count):
        participant = store.studies.enrol(name, _EVERYTHING, simulated=True)
        session = store.create(DEFAULT_ROBOT_NAME, None, participant.id)
        for emotion, said, better in islice(lines, turns):
            utterance = Utterance(said)
            if synthesiser:
                utterance = Utterance(samples=decode(io.BytesIO(synthesiser.wav(said))))
            reply = Reply(engine, session.id, utterance)
            for event in reply:
                if isinstance(event, Proposed):
                    reply.decide(event.turn.index, Line(event.turn.draft or "", "approved"))
            assert reply.turn
            if review:
                store.reviews.put(
                    session.id, reply.turn.index, Review(emotion=emotion, reply=better)
                )
        print(f"{participant.id}  {participant.condition}  conversation {session.id}", flush=True)


def _lines() -> Iterator[list[str]]:
    """No line is said twice until all have been."""
    lines = [line.split(" | ") for line in _SCRIPT.read_text("utf-8").splitlines() if " | " in line]
    rng = random.Random(0)
    while True:
        yield from rng.sample(lines, len(lines))
