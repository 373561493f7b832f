"""The official client, and checks of what it receives against its own types."""

import base64
import json
import os
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import httpx
import numpy as np
from fakes import FakeWriter, MemoryStore, fake_engine
from openai import OpenAI
from openai.types.realtime import RealtimeServerEvent
from pydantic import BaseModel, TypeAdapter
from scipy.signal import resample_poly
from talk import silence

from audio_affect.listener import Hearing
from audio_affect.sound import to_pcm
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.app import create_app
from dialogue_server.api.openai.realtime.translator import Translator
from dialogue_server.api.server import server_for
from dialogue_server.api.service import Service
from dialogue_server.persona.tools import ToolCall
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store
from dialogue_server.text import words_of

# The package follows the developer's proxy settings, and the tests must stay on loopback.
os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"

_adapter = cache(TypeAdapter)
# Ours, and those that OpenAI's server sends though its types leave them out.
_UNDECLARED = {"empathos", "id", "object", "silence_duration_ms"}


def client_of(http, **options):
    """`http` is a client of a server that the test started."""
    return OpenAI(base_url=str(http.base_url.join("/v1")), api_key="none", max_retries=0, **options)


def validated(kind, data):
    """The package builds its objects unchecked. Its types also let any field through."""
    parsed = _adapter(kind).validate_json(json.dumps(data), strict=True)
    assert set(_undeclared(parsed)) <= _UNDECLARED
    return parsed


def validated_event(data):
    parsed = _adapter(RealtimeServerEvent).validate_json(json.dumps(data), strict=True)
    assert parsed.type == data["type"]
    assert set(_undeclared(parsed)) <= _UNDECLARED
    return parsed


def until(connection, kind, checked=True):
    """A Realtime connection's events, up to one of that kind."""
    events = []
    while not events or events[-1].type != kind:
        event = connection.parse_event(connection._connection.recv(30, decode=False))  # no hanging
        events.append(validated_event(event.to_dict()) if checked else event)
        assert events[-1].type != "error", events[-1]
    return events


def _undeclared(value):
    if isinstance(value, list):
        for item in value:
            yield from _undeclared(item)
    elif isinstance(value, BaseModel):
        yield from value.model_extra or ()
        for name in type(value).model_fields:
            yield from _undeclared(getattr(value, name))


def wire_audio(*sounds):
    """Samples at 16 kHz as Realtime's base64 at 24 kHz."""
    return base64.b64encode(to_pcm(resample_poly(np.concatenate(sounds), 3, 2))).decode()


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def typed_item(text):
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}


def reply_item(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


def result_item(call_id, output):
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def tool(name, nested=False):
    function = {"name": name, "description": f"To {name}.", "parameters": {"type": "object"}}
    return {"type": "function", **({"function": function} if nested else function)}


class CallingWriter(FakeWriter):
    """It calls each tool that the person or a direction names, and says what they gave."""

    def write(self, request):
        self.requests.append(request)
        words = words_of(f"{request.said} {request.aside.direction}")
        names = [tool.function.name for tool in request.tools if tool.function.name in words]
        if request.aside.results:
            yield from (f"It gave {result.content}." for result in request.aside.results)
        elif names:
            request.report.calls += [ToolCall(name=name, arguments='{"n": 1}') for name in names]
        else:
            yield from self.clauses


def calling_engine(store, **settings):
    engine = fake_engine(store, **settings)
    engine.writer = engine.small_writer = CallingWriter()
    return engine


class Call:
    """A Realtime connection on a virtual clock, with stand-in models. A clause lasts a second."""

    def __init__(self, model="empathos", **settings):
        self.engine = calling_engine(MemoryStore(), **settings)
        self.translator = Translator(self.engine, self.engine.records.create("Nao", None), model)
        self.events = []
        self.hears("I'm fine.")
        self.play(silence(0.1))

    def hears(self, words):
        self.engine.listener.hearing = Hearing(words, None, ("a cadence",))

    def frame(self, frame, jobs=999):
        manager = self.translator.manager
        self.note(self.translator.receive(frame))
        session = self.engine.records.session
        session.persona = self.translator.options.prompt.changes(session) or session.persona
        while jobs and (job := manager.next_job()):
            self.note(manager.finish(job.run))
            jobs -= 1

    def send(self, kind, jobs=999, **fields):
        self.frame(json.dumps({"type": kind, **fields}), jobs)

    def update(self, **session):
        self.send("session.update", session={"type": "realtime", **session})

    def ask(self, text, jobs=999):
        self.send("conversation.item.create", jobs=0, item=typed_item(text))
        self.send("response.create", jobs)

    def create(self, item, **fields):
        self.send("conversation.item.create", item=item, **fields)

    def play(self, *sounds, jobs=999):
        audio = wire_audio(*sounds)
        for start in range(0, len(audio), 6400):  # a tenth of a second
            self.engine.clock.now += 0.1
            self.send("input_audio_buffer.append", jobs, audio=audio[start : start + 6400])

    def kinds(self):
        return [event.type for event in self.events]

    def last(self, kind):
        return next(event for event in reversed(self.events) if event.type == kind)

    def reply(self):
        return self.last("response.done").response

    def history(self):
        return [(turn.heard, turn.reply) for turn in self.engine.records.session.turns]

    def note(self, events):
        self.translator.review(events)
        while response := self.translator.speaker.to_voice:
            self.translator.speaker.play(response, FakeSynthesiser().pcm(response.unsaid[0]))
            self.translator.review([])
        self.events += map(validated_event, self.translator.outbox.take())


class FakeSynthesiser:
    def __init__(self):
        self.calls = []

    def pcm(self, text, *manner):
        self.calls.append((text, *manner))
        return bytes(2 * VOICE_RATE)


@contextmanager
def served(service):
    """A client of the app on a real loopback port, which the official package needs."""
    settings = Settings(shutdown_seconds=1)
    server = server_for(create_app(settings, service), settings)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=30) as http:
                yield http
        finally:
            server.should_exit = True
            thread.join(30)


class Served:
    """One server of stand-in models for many tests, with the official client."""

    def __init__(self, home):
        self._stack = ExitStack()
        self.store = self._stack.enter_context(closing(Store(home)))
        self.engine = calling_engine(self.store)
        self.engine.clock = time.monotonic
        self.service = Service(self.engine, FakeSynthesiser())
        self.http = self._stack.enter_context(served(self.service))
        self.openai = self._stack.enter_context(client_of(self.http))
        self.close = self._stack.close

    @property
    def asked(self):
        """The writer's last request."""
        return self.engine.writer.requests[-1]

    def chat(self, messages, **options):
        return self.openai.chat.completions.create(model="empathos", messages=messages, **options)

    def respond(self, given, **options):
        return self.openai.responses.create(model="empathos", input=given, **options)

    def history(self, session):
        return [(turn.heard, turn.reply) for turn in self.store.load(session).turns]

    def sessions(self):
        return {session["id"] for session in self.http.get("/v1/sessions").json()["sessions"]}
