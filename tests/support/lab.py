"""A study in a real store, with stand-in models."""

import numpy as np
from fakes import fake_engine

from audio_affect.sound import RATE
from dialogue_server.conversation.conditions import PRESETS
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.store.studies import Consent, Design


def tone(seconds, level=0.25):
    return np.full(int(seconds * RATE), level, np.float32)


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
