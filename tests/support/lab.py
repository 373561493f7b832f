"""A study in a real store, with stand-in models."""

import numpy as np
from fakes import fake_engine
from sqlalchemy import select

from audio_affect.sound import RATE
from dialogue_server.api.live.remembering import Remembering
from dialogue_server.conversation.conditions import PRESETS
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.store.contents import SEALED, session_fields
from dialogue_server.store.encryption import with_key
from dialogue_server.store.studies import Consent, Design
from dialogue_server.store.tables import chores, data_keys, housekeeping, metadata, sessions


def tone(seconds, level=0.25):
    return np.full(int(seconds * RATE), level, np.float32)


def everything_in(store):
    """Each table's rows, with whatever is sealed in them laid open."""

    def opened(table, row):
        fields = row._asdict()
        if table is sessions:
            fields = session_fields(*store.keyring.session(connection, row.id)) | {"data_key": 0}
        elif "data_key" in fields:
            this = (key == fields[key.name] for key in table.primary_key)
            sealed = connection.execute(with_key(table).where(*this)).one()
            return fields | {"data_key": 0, "content": store.keyring.content(sealed)}
        for name in SEALED.get(table, ()):
            fields[name] = store.keyring.session(connection, row.session_id)[1].unseal(fields[name])
        return fields | fields.get("content", {})

    with store.database.reading() as connection:
        return {
            table.name: [
                opened(table, row)
                for row in connection.execute(select(table).order_by(*table.primary_key)).all()
            ]
            for table in metadata.sorted_tables
            if table not in (chores, data_keys, housekeeping)
        }


def stored_key(store, name, table=sessions):
    """The bytes without which no copy of that row's words can be read."""
    (column,) = table.primary_key
    with store.database.reading() as connection:
        return connection.execute(with_key(table).where(column == name)).one().key


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Lab:
    def __init__(self, store, **settings):
        self.store, self.engine = store, fake_engine(store, **settings)
        store.studies.create(Design(name="pilot", conditions=list(PRESETS)))

    def enrol(self, condition="fused", **agreed):
        return self.store.studies.enrol("pilot", Consent(take_part=True, **agreed), condition).id

    def begin(self, participant=None):
        return self.store.create("Pepper", None, participant).id

    def say(self, session_id, text=None, samples=None):
        return Reply(self.engine, session_id, Utterance(text, samples)).complete()

    def talk(self, participant, *texts, samples=None):
        session_id = self.begin(participant)
        for text in texts:
            self.say(session_id, text, samples)
        return session_id

    def quote(self, session_id, *memories, author="greeting"):
        """The robot reads those out."""
        line = Line(" ".join(memory.text for memory in memories), author)
        turn = Reply(self.engine, session_id, Utterance(line=line)).complete()
        quoting = {"memories": [memory.id for memory in memories], "direction": line.text}
        self.store.save_turn(session_id, turn := turn.model_copy(update=quoting))
        return turn

    def greet(self, session_id):
        line = Remembering(self.engine, self.store).greeting(session_id)
        return line and Reply(self.engine, session_id, Utterance(line=line)).complete()
