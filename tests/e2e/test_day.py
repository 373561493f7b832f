"""A day of 200 visitors, with random gaps, lost tracks, muting and dropped links."""

import io
import random
import re
from collections import Counter

from bridge_rig import PHRASES
from day import Day
from fakes import local_client
from serving import fake_app

from audio_affect.sound import decode

VISITORS, ABSENCE = 200, 20


class Visitor:
    """Answers the robot's question truthfully. Each remark carries their number."""

    def __init__(self, day, rng, number, happened):
        self.day, self.rng, self.number, self.happened = day, rng, number, happened
        self.pitch, self.track = rng.choice([110, 200, 280]), None
        self.participant, self.lines = None, []
        self._known, self._heard_to = False, len(day.said)

    def show_up(self):
        self.track = self.rng.getrandbits(30)
        self.day.see(self.track, True)

    def vanish(self):
        if self.track:
            self.day.see(self.track, False)
        self.track = None

    def say(self, words):
        self.lines.append(f"{words} Visitor {self.number}, line {len(self.lines)}.")
        self.day.hear(self.lines[-1], self.pitch * self.rng.uniform(0.85, 1.2))
        self._known |= self.day.bridge._presence.state != "unsure"

    def listen(self, until_online=True):
        still = 0
        while still < 8:
            self.day.wait(0.5)
            busy = self.day.speaking or (until_online and not self.day.online)
            said, self._heard_to = self.day.said[self._heard_to :], len(self.day.said)
            still = 0 if busy else still + 1
            if PHRASES["unsure"] in said:
                self.happened["yes" if self._known else "no"] += 1
                self.day.wait(1)
                self.say("Yes." if self._known else "No.")
                self._known, still = True, 0

    def visit(self, seen):
        day, rng = self.day, self.rng
        if seen == "at once":
            self.show_up()
            self.listen(until_online=False)
        for remaining in reversed(range(rng.randint(1, 3))):
            if mishap := rng.choice([None] * 4 + ["server", "server", "robot", "track", "mute"]):
                self.suffer(mishap)
            self.say("I went out today.")
            if not remaining and not day.online and day.bridge._presence.state == "talking":
                self.happened["left in an outage"] += 1
                break
            self.listen()
            if seen == "late" and not self.track:
                self.show_up()
                self.listen()
        was_seen = bool(self.track)
        self.vanish()
        return was_seen

    def suffer(self, mishap):
        day, rng = self.day, self.rng
        if not day.online or (mishap == "track" and not self.track):
            return
        self.happened[mishap] += 1
        if mishap == "server":
            day.drop_link(rng.uniform(0.5, 40), rng.choice([0, 0.7, 6]))
        elif mishap == "robot":
            day.bridge.detach(day.clock())
            day.wait(rng.uniform(0.5, 15))
            day.bridge.attach(day.body)
            day.wait(1)
        elif mishap == "mute":
            order = {"action": "mode", "mode": "muted"}
            day.client.post(f"/v1/sessions/{day.socket.session_id}/wizard", json=order)
        else:
            self.vanish()
            day.wait(rng.uniform(0.5, 8))
            if rng.random() < 0.7:
                self.show_up()
                self.listen()


def prepare_for(participant, day, rng):
    """As the manual says: assign the conversation that waits, or start a bridge on one."""
    while not (day.online and day.bridge._presence.state == "nobody"):
        day.wait(2)
    if rng.random() < 0.5:
        made = day.client.post("/v1/sessions", json={"participant": participant})
        day.start_bridge(made.json()["id"])
    else:
        path = f"/v1/sessions/{day.socket.session_id}/participant"
        day.client.put(path, json={"participant": participant}).raise_for_status()
    day.wait(rng.choice([1, 30]))


def test_no_turn_or_recording_lands_under_the_wrong_participant_or_outside_the_study(
    store, monkeypatch
):
    rng, happened, visitors, was_seen = random.Random(0), Counter(), [], True
    with local_client(fake_app(store, max_requests_per_minute=10**6)) as client:
        day = Day(client, monkeypatch)
        client.post("/v1/studies", json={"name": "day", "conditions": [{"name": "fused"}]})
        consent = {"consent": {"take_part": True, "audio": True, "memory": True}}
        enrolled = [
            client.post("/v1/studies/day/participants", json=consent).json()["id"]
            for _ in range(40)
        ]
        for number in range(VISITORS):
            seen = rng.choice(["at once", "at once", "at once", "late", "never"])
            # If neither is seen, only a silence or the voice can tell one from the next.
            shortest = 2 if was_seen or seen == "at once" else ABSENCE + 5
            day.wait(shortest + rng.choice([0, 3, 12, 25, 90]))
            participant = rng.choice(enrolled) if rng.random() < 0.4 else None
            if participant:
                prepare_for(participant, day, rng)
            visitors.append(visitor := Visitor(day, rng, number, happened))
            visitor.participant = participant
            was_seen = visitor.visit(seen)
        day.wait(300)
        turns = list(turns_on_record(client))
        recordings = [(session, speakers_in(client, session, turn, day)) for session, turn in turns]

    def participants_of(text):
        return {visitors[int(number)].participant for number in re.findall(r"Visitor (\d+)", text)}

    for session, turn in turns:
        assert participants_of(turn["heard"]) <= {session["participant"]}, turn["heard"]
    for session, words in recordings:
        assert participants_of(words) <= {session["participant"]}, words
        assert session["participant"] or not words
    on_record = " ".join(turn["heard"] for _, turn in turns)
    assert [line for one in visitors for line in one.lines if line not in on_record] == []
    assert sum(bool(words) for _, words in recordings) > VISITORS / 2
    assert (len(happened), min(happened.values()) > VISITORS / 10) == (7, True), happened


def turns_on_record(client):
    page = {"next": ""}
    while page["next"] is not None:
        page = client.get(
            "/v1/sessions", params={"after": page["next"]} if page["next"] else {}
        ).json()
        for session in page["sessions"]:
            turns = client.get(f"/v1/sessions/{session['id']}/turns").json()["turns"]
            yield from ((session, turn) for turn in turns)


def speakers_in(client, session, turn, day):
    """The remarks in its recording, if one was kept."""
    if not turn["has_audio"]:
        return ""
    wav = client.get(f"/v1/sessions/{session['id']}/turns/{turn['index']}/audio")
    return day.listener.words(decode(io.BytesIO(wav.content)), None)
