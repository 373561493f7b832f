"""The bridge's logic between stand-ins for the robot, the stream and time."""

from functools import cache
from unittest.mock import Mock

from robot_bridge.bridge import Bridge
from robot_bridge.profiles.schema import load_profile

profile = cache(load_profile)
QUIET, LOUD = b"\1\0" * 320, (b"\0\x20" * 8 + b"\0\xe0" * 8) * 20  # 1 kHz, as in a vowel
BEHAVIOUR = {"expression": "gentle", "intensity": 1.0}
AFFECT = {"fused": {"emotion": "sad", "emotions": {"sad": 1.0}}}


def stored(index, reply, heard="Hello."):
    turn = {"index": index, "heard": heard, "reply": reply, "interrupted": False, "safety": None}
    return turn | {"behaviour": BEHAVIOUR, "affect": AFFECT}


class Rig:
    def __init__(self):
        self.now = 0.0
        self.body, self.start_over = Mock(), Mock()
        self.bridge = Bridge(profile("default"), False, self.start_over, lambda: self.now)
        self.bridge.attach(self.body)
        self.connect()
        self.hear(QUIET, 1)

    def connect(self, *turns, session="first"):
        self.stream = Mock(session_id=session)
        self.bridge.on_connected(self.stream, list(turns))

    def disconnect(self):
        self.stream.last_contact = self.now
        self.bridge.on_lost(self.stream)

    def tell(self, kind, **details):
        self.bridge.on_message(self.stream, {"type": kind, **details})

    def send_clause(self, number, text, turn=1):
        self.tell("say", turn=turn, clause=number, text=text, behaviour=BEHAVIOUR)

    def hear(self, frame, seconds):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.bridge.on_audio(5 * frame, self.now)
            self.bridge.on_tick()

    def finish_speaking(self):
        self.body.say.call_args.args[2]()

    def spoken(self):
        return [call.args[0] for call in self.body.say.call_args_list]

    def sent(self, kind):
        messages = (call.args[0] for call in self.stream.send.call_args_list)
        return [m for m in messages if isinstance(m, dict) and m["type"] == kind]

    def reports(self):
        return [(message["clause"], message["state"]) for message in self.sent("speaking")]

    def seconds_of_sound_sent(self):
        messages = (call.args[0] for call in self.stream.send.call_args_list)
        return b"".join(m for m in messages if isinstance(m, bytes)).count(LOUD) / 50
