"""The bridge and its link, the app's routes, turn-taking and the store, on a virtual clock.

Stand-ins take the place of the robot, the models, and the WebSocket.
"""

import json
from unittest.mock import Mock
from urllib.parse import urlsplit

import numpy as np
from bridge_rig import profile
from fakes import FakeListener, voice_estimate
from pydantic import TypeAdapter
from talk import finish, silence, vowel

from audio_affect.features import Register
from audio_affect.listener import Hearing
from audio_affect.sound import to_pcm
from dialogue_server.api.live.remembering import Remembering
from dialogue_server.conversation.events import Up
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from robot_bridge.bridge import Bridge
from robot_bridge.options import parse_options
from robot_bridge.outfit import Outfit
from robot_bridge.server import link
from robot_bridge.server.transport import StatusError

_UP = TypeAdapter(Up)
_MARK, _FRAME, _BUFFER = (1234, -4321), 320, 3200
_VOWEL, _SILENCE = np.frombuffer(to_pcm(vowel(0.6)), "<i2"), to_pcm(silence(0.2))


def remarks_in(samples):
    """The numbers with which `Day.hear` marked this sound."""
    whole = np.round(samples * 32768).astype(int)
    marks = np.flatnonzero((whole[:-2] == _MARK[0]) & (whole[1:-1] == _MARK[1]))
    return sorted(set(whole[marks + 2].tolist()))


class MarkedListener(FakeListener):
    def __init__(self):
        self.remarks = []  # words and pitch

    def hear(self, samples, usual=None, notes=None, with_voice=True):
        heard = [self.remarks[number] for number in remarks_in(samples)]
        voice = voice_estimate("neutral")
        voice = type(voice)(**vars(voice) | {"register": Register(heard[0][1], -25)})
        return Hearing(" ".join(words for words, _ in heard), voice)

    def words(self, samples, notes):
        return " ".join(self.remarks[number][0] for number in remarks_in(samples))


class Socket:
    """Does with a turn manager what the server's stream does."""

    def __init__(self, day, session_id):
        self.day, self.open, self.last_contact = day, True, day.clock()
        self.session_id, self.down = session_id, []
        self.manager = TurnManager(day.engine, session_id, reports=True)
        if greeting := Remembering(day.engine, day.store).greeting(session_id, introduces=False):
            self.down += self.manager.announce(greeting)

    def send(self, message):
        if self.open:
            up = message if isinstance(message, bytes) else _UP.validate_python(message)
            self.down += self.manager.receive(up)

    def receive(self):
        self.down += self.manager.tick() + finish(self.manager)
        events, self.down = self.down, []
        return [event.model_dump(mode="json") for event in events]

    def abort(self):
        if self.open:
            self.open = False
            self.manager.leave()
            finish(self.manager)


class Day:
    def __init__(self, client, monkeypatch):
        self.client, self.engine = client, client.app.state.service.engine
        self.clock, self.store = self.engine.clock, client.app.state.service.store
        self.engine.listener = self.listener = MarkedListener()
        self.engine.writer.clauses = ["I see."]
        self.people, self.said, self._saying = [], [], []
        self.down_until = self._frozen_until = 0.0
        self.socket = None
        monkeypatch.setattr(link, "fetch", self._fetch)
        monkeypatch.setattr(link, "Stream", lambda _url, _key, name, _pinned: Socket(self, name))
        self.body = Mock(say=self._say, people=lambda: list(self.people))
        self.body.eyes.light = self.body.tablet.show = self.body.life.watch = lambda *_: None
        self.body.gestures.play = lambda names, _size: names[0] if names else None
        self.start_bridge(None)

    def start_bridge(self, session_id):
        if self.socket:
            self.socket.abort()
        outfit = Outfit(options := parse_options([]), profile("default"))
        self.link, self.socket = link.Link(options, outfit, None), None
        self.bridge = Bridge(profile("default"), False, self.link, session_id, self.clock)
        self.bridge.attach(self.body)
        self.wait(1)

    @property
    def online(self):
        return bool(self.socket and self.socket.open) and self.clock() >= self.down_until

    @property
    def speaking(self):
        return bool(self._saying)

    def drop_link(self, seconds, unnoticed):
        """For `unnoticed` seconds, the server still hears the bridge, but is not heard."""
        self._frozen_until = self.clock() + unnoticed
        self.down_until = self._frozen_until + seconds

    def see(self, person, arrives):
        (self.people.append if arrives else self.people.remove)(person)
        (self.bridge.on_arrival if arrives else self.bridge.on_departure)(person)

    def hear(self, words, pitch):
        sound = _VOWEL.reshape(-1, _FRAME).copy()
        sound[:, :3] = (*_MARK, len(self.listener.remarks))
        self.listener.remarks.append((words, pitch))
        pcm = 2 * _SILENCE + sound.tobytes() + 5 * _SILENCE
        for start in range(0, len(pcm), 2 * _BUFFER):
            self.clock.now += 0.2
            self.bridge.on_audio(pcm[start : start + 2 * _BUFFER], self.clock())
            self._step()

    def wait(self, seconds):
        for _ in range(max(round(2 * seconds), 1)):
            self.clock.now += 0.5
            self._step()

    def _step(self):
        now, bridge, socket = self.clock(), self.bridge, self.socket
        if self._saying:
            self._saying.pop(0)()
        if socket and self._frozen_until <= now < self.down_until:
            socket.abort()
        if socket and socket.open:
            messages = socket.receive()
            if now >= self.down_until:
                socket.last_contact = now
                for message in messages:
                    bridge.on_message(socket, message)
        elif socket:
            bridge.on_lost(socket)
            self.socket = None
        bridge.on_tick()
        if now >= self.down_until:
            self._be_the_links_threads()

    def _be_the_links_threads(self):
        conversation = self.link._wanted
        if self.socket and self.socket.open:
            self.link.run_errands()
        elif not self.socket and conversation:
            self.socket, session = self.link.connect(conversation)
            self.link._stream = self.socket
            self.bridge.on_connected(conversation, self.socket, session)

    def _say(self, text, _voice, on_done):
        self.said.append(text)
        self._saying.append(on_done)

    def _fetch(self, url, _key, body, method, _certificate):
        parts = urlsplit(url)
        path, content = f"{parts.path}?{parts.query}", body and json.loads(body)
        answer = self.client.request(method or "GET", path, json=content)
        if answer.is_error:
            raise StatusError(answer.status_code, "")
        return answer.json() if answer.content else None
