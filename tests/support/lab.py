"""A study in a real store, with stand-in models."""

import numpy as np
from fakes import fake_engine
from sqlalchemy import select

from audio_affect.sound import RATE
from dialogue_server.conversation.conditions import PRESETS
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.store.contents import SEALED, session_fields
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


def stored_key(store, session_id):
    """The bytes without which no copy of that conversation's words can be read."""
    query = select(data_keys.c.sealed).join(sessions, sessions.c.data_key == data_keys.c.id)
    with store.database.reading() as connection:
        return connection.scalars(query.where(sessions.c.id == session_id)).one()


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

    def greet(self, session_id):
        line = self.store.greeting(session_id)
        return line and Reply(self.engine, session_id, Utterance(line=line)).complete()
