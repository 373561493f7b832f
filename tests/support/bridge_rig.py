"""The bridge's logic between stand-ins for the robot, the link and time, in Python 2.7 and 3."""
# ruff: noqa: UP004, UP026, UP031, UP036, RUF046

import json
import os
import sys

from robot_bridge.bridge import Bridge

if sys.version_info[0] >= 3:
    from functools import cache
    from unittest.mock import Mock

    from robot_bridge.profiles.schema import load_profile

    profile = cache(load_profile)
else:
    from mock import Mock

    def profile(name):
        """As Python 3 compiled it, which is how a robot gets it too."""
        return json.loads(os.environ["PROFILE_" + name])


QUIET, LOUD = b"\1\0" * 320, (b"\0\x20" * 8 + b"\0\xe0" * 8) * 20  # 1 kHz, as in a vowel
BEHAVIOUR = {"expression": "gentle", "intensity": 1.0}
AFFECT = {"fused": {"emotion": "sad", "emotions": {"sad": 1.0}}}
PHRASES = profile("default")["phrases"]


def stored(index, reply, heard="Hello.", **details):
    turn = {"index": index, "heard": heard, "reply": reply, "interrupted": False, "safety": None}
    return dict(turn, **dict({"behaviour": BEHAVIOUR, "affect": AFFECT}, **details))


class Rig(object):
    def __init__(self, *turns, **session):
        """With a `session`'s fields, the bridge was given its id."""
        self.now, self.sessions = 0.0, 0
        self.body, self.link = Mock(), Mock()
        self.body.people.return_value = []
        self.body.gestures.play.side_effect = lambda names, _size: names[0] if names else None
        given = session.get("id")
        self.bridge = Bridge(profile("default"), False, self.link, given, lambda: self.now)
        self.bridge.attach(self.body)
        self.connect(*turns, **session)
        self.hear(QUIET, 1)

    @property
    def wanted(self):
        return self.link.open.call_args[0][0]

    def connect(self, *turns, **session):
        self.conversation = conversation = self.wanted
        if not conversation.session_id:
            self.sessions += 1
            conversation.session_id = "session %d" % self.sessions
        self.stream, self.connected = Mock(last_contact=self.now), True
        session = dict(session, id=conversation.session_id, turns=list(turns))
        self.bridge.on_connected(conversation, self.stream, session)

    def disconnect(self):
        self.connected = False
        self.bridge.on_lost(self.stream)

    def tick(self):
        """The link follows the bridge to another conversation, as the real one does."""
        if self.connected:
            self.stream.last_contact = self.now
        self.bridge.on_tick()
        if self.connected and self.wanted is not self.conversation:
            self.connect()

    def tell(self, kind, **details):
        self.bridge.on_message(self.stream, dict(details, type=kind))

    def send_clause(self, number, text, turn=1):
        if number == 0 and not self.conversation.heard:
            self.tell("heard", text="Hello.")
        self.tell("say", turn=turn, clause=number, text=text, behaviour=BEHAVIOUR)

    def answer(self, index, heard, reply, pitch=None, **details):
        """A whole turn, as the server tells it."""
        affect = dict(AFFECT, voice=pitch and {"pitch_hz": pitch})
        if heard:
            self.tell("heard", text=heard)
            self.tell("affect", affect=affect)
        if reply:
            self.tell("say", turn=index, clause=0, text=reply, behaviour=BEHAVIOUR)
        self.tell("turn", turn=stored(index, reply, heard, affect=affect, **details))

    def hear(self, frame, seconds):
        for _ in range(int(round(seconds * 10))):
            self.now += 0.1
            self.bridge.on_audio(5 * frame, self.now)
            self.tick()

    def wait(self, seconds):
        """With no audio, which is quicker, and the robot saying all that it is given."""
        for _ in range(int(2 * seconds)):
            self.now += 0.5
            if self.body.say.called:
                self.finish_speaking()
            self.tick()

    def finish_speaking(self):
        self.body.say.call_args[0][2]()

    def spoken(self):
        return [call[0][0] for call in self.body.say.call_args_list]

    def sent(self, kind):
        messages = (call[0][0] for call in self.stream.send.call_args_list)
        return [m for m in messages if isinstance(m, dict) and m["type"] == kind]

    def reports(self):
        return [(message["clause"], message["state"]) for message in self.sent("speaking")]

    def seconds_of_sound_sent(self):
        messages = (call[0][0] for call in self.stream.send.call_args_list)
        return b"".join(m for m in messages if isinstance(m, bytes)).count(LOUD) / 50.0
