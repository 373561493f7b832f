"""Stand-ins for the models and for time, to test turn logic without either."""

from dataclasses import replace
from types import SimpleNamespace

from fastapi.testclient import TestClient

from audio_affect.estimator import VoiceEstimate
from audio_affect.features import Register
from audio_affect.head import PORTRAYALS
from audio_affect.listener import Hearing
from dialogue_server.affect.circumplex import EMOTIONS, SERVING_TABLE
from dialogue_server.affect.estimates import Estimate
from dialogue_server.agent.agent import Reading
from dialogue_server.causality.explanation import Cause
from dialogue_server.causality.finder import Explained, Finding
from dialogue_server.causality.graphs import Graph, Triple
from dialogue_server.conversation.engine import Engine, voice_affect
from dialogue_server.conversation.records import Session
from dialogue_server.persona.activities.matching import named
from dialogue_server.persona.activities.numbers import number_among_words, tokens_of
from dialogue_server.persona.commands.classifier import COMMANDS
from dialogue_server.persona.remembering.topics import TOPICS
from dialogue_server.persona.understanding import Understanding
from dialogue_server.safety.detector import CONCERNS
from dialogue_server.settings import Settings
from dialogue_server.text import words_of
from dialogue_server.writers.protocol import Writer

CLAUSES = ["First.", "Second.", "Third."]


def _mostly(emotion, names, prob):
    return {name: prob if name == emotion else (1 - prob) / (len(names) - 1) for name in names}


def text_feeling(emotion, prob=0.9):
    return Estimate.of(_mostly(emotion, EMOTIONS, prob), *SERVING_TABLE[emotion])


def voice_estimate(emotion, error=0.2):
    point = (0.8 * value for value in SERVING_TABLE[emotion])
    return VoiceEstimate(
        _mostly(emotion, PORTRAYALS, 0.9), *point, error, error, Register(200, -25)
    )


def voice_feeling(emotion, error=0.2):
    return voice_affect(voice_estimate(emotion, error))


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class FakeAgent:
    device = "cpu"
    format = SimpleNamespace(word=str.split)

    def __init__(self):
        self.scripts, self.words_ahead = [], []
        self.before_reading = lambda said: None

    def new_context(self):
        return None

    def read_ahead(self, context, script, so_far=""):
        self.words_ahead.append(so_far)

    def read(self, context, script, said):
        self.before_reading(said)
        self.scripts.append(script)
        return Reading(said, text_feeling("neutral"), SERVING_TABLE["neutral"], [])


class FakeWriter(Writer):
    name = "small"

    def __init__(self):
        self.requests, self.clauses = [], CLAUSES

    @property
    def emotions(self):
        return [request.emotion for request in self.requests]

    def write(self, request):
        self.requests.append(request)
        yield from self.clauses


class FakeListener:
    hearing = Hearing("I'm fine.", voice_estimate("sad"))

    def hear(self, samples, usual=None, notes=None, with_voice=True):
        self.samples, self.usual = samples, usual
        return self.hearing if with_voice else replace(self.hearing, voice=None)

    def words(self, samples, notes):
        self.notes = notes
        return self.hearing.words

    def language_of(self, text):
        return None


class FakeJudge:
    wait = 0

    def extra_wait_ms(self, words, closure, cadence):
        return self.wait


class FakeDetector:
    def concern(self, text, before):
        return next((said for said in (text, before + text) if said in CONCERNS), None)

    def confirms(self, answer):
        return answer != "No."

    def retracts(self, text):
        return text.startswith("I meant")

    def asks_again(self, answer):
        return answer == "Pardon?"

    def moves_on(self, text):
        return text.startswith("Anyway")


class FakeUnderstanding(Understanding):
    """A command is its name, an answer a number or a label, and a topic a word."""

    def command(self, said, robot_name, asked=False):
        return said if said in COMMANDS else None

    def answer(self, said, step):
        tokens = tokens_of(said)
        return number_among_words(tokens) if step.scale else named(tokens, step.scores)

    def topics(self, sentences):
        return [next((t for t in TOPICS[::-1] if t in words_of(s)), "other") for s in sentences]


class FakeScreen:
    """Takes the last clause for a cheer."""

    def allows(self, clause, feeling, careful):
        return not (careful and clause == CLAUSES[-1])

    def claims_to_be_human(self, sentence):
        return "not a robot" in sentence


class FakeFinder:
    def read_ahead(self, context, script):
        pass

    def find(self, context, script, said, emotion):
        causes = [Cause(text=said, turn=1, score=0.9)]
        graph = Graph({said: "cause", emotion: "emotion"}, [Triple(said, 0, emotion, 1)])
        return Finding(causes, [Explained(said, causes, graph)])


class MemoryStore:
    """One session, for tests that would spend their time on the disk."""

    def create(self, robot_name, situation):
        self.session = Session(
            id="1", created_at=0, robot_name=robot_name, situation=situation, turns=[]
        )
        return self.session

    def load(self, session_id, last=99):
        return self.session.model_copy(update={"turns": self.session.turns[-last:]})

    def save_turn(self, session_id, turn, explanation, durable, samples, receipt):
        self.session.turns[turn.index - 1 : turn.index] = [turn]


def local_client(app):
    """A caller on the server's own computer, which needs no key."""
    headers = {"host": "localhost"}
    return TestClient(app, "http://localhost", headers=headers, client=("127.0.0.1", 1))


def fake_engine(store, **settings):
    models = FakeAgent(), FakeListener(), FakeDetector(), FakeScreen(), FakeFinder()
    parts = (writer := FakeWriter()), writer, store, Settings(**settings), Clock()
    rest = {"judge": FakeJudge(), "understanding": FakeUnderstanding()}
    return Engine(*models, *parts, **rest, max_sentences=len(CLAUSES))
