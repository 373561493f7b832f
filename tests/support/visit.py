"""One conversation in memory, on a virtual clock, with stand-in models."""

from datetime import UTC, datetime, timedelta

from fakes import MemoryStore, fake_engine, text_feeling

from dialogue_server.agent.agent import Reading
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.activities.library import activity_of

THURSDAY = datetime(2026, 3, 5, 12, tzinfo=UTC)


class Visit:
    """Words that hold "died" are sad."""

    def __init__(self, **fields):
        store = MemoryStore()
        store.session = self.session = store.create("Pepper", None).model_copy(update=fields)
        self.engine = engine = fake_engine(store)
        engine.now = lambda: THURSDAY + timedelta(seconds=engine.clock.now)
        engine.on_activity = lambda _id, activity: setattr(self.session, "activity", activity)
        engine.agent.read = lambda _context, _script, said: Reading(
            said, text_feeling("sad" if "died" in said else "neutral"), (), []
        )

    def reply(self, text=None, **rest):
        return Reply(self.engine, self.session.id, Utterance(text, **rest))

    def say(self, *texts):
        return [self.reply(text).complete() for text in texts][-1]

    def begin(self, *steps):
        script = steps[0] if isinstance(steps[0], str) else {"steps": steps}
        return self.reply(activity=activity_of(script)).complete()

    def proceed(self):
        return self.reply(activity="proceed").complete()

    def scores(self):
        scores = (turn.score for turn in self.session.turns if turn.score)
        return {score.item: (score.status, score.value) for score in scores}
