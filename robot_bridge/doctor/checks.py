# -*- coding: utf-8 -*-
"""The doctor's checks. Each returns what it found, or raises a Failure that names the fix."""

from __future__ import division, unicode_literals

from robot_bridge.audio.echo import LONGEST_TAIL_SECONDS, verdict
from robot_bridge.audio.pcm import RATE, decibels
from robot_bridge.doctor.examination import USUAL_VOICE
from robot_bridge.loop import clock
from robot_bridge.manner import ANSWERS, colour_of, manner_for
from robot_bridge.naoqi.events import POLLING
from robot_bridge.naoqi.eyes import GROUP
from robot_bridge.naoqi.recogniser import LANGUAGE
from robot_bridge.server.link import NO_KEY, refuses_key, unreachable
from robot_bridge.server.transport import FAILURES, fetch, http_url

MYPY = False
if MYPY:
    import argparse
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.doctor.examination import Examination

_LOUDEST_FLOOR_DB = -30
_STOPPING_SECONDS = 1.5
# A NAO or a NAOqi 2.9 may lack any other service, and the bridge does without.
_NEEDED = ("ALAudioDevice", "ALMemory")


class Failure(Exception):
    pass


class Skipped(Exception):
    pass


class Checks(object):
    def __init__(self, exam, options, profile, prompt):
        # type: (Examination, argparse.Namespace, dict[str, Any], Callable[[str], None]) -> None
        self._exam, self._options, self._profile, self._prompt = exam, options, profile, prompt

    def system(self):
        # type: () -> str
        body = self._exam.body
        version = self._ask("ALSystem", "systemVersion") or "of unknown version"
        lacks = ", ".join(body.robot.missing + body.gestures.missing) or "nothing"
        if set(body.robot.missing) & set(_NEEDED):
            raise Failure("It lacks %s: let it finish booting, or restart it." % lacks)
        if body.life.state == "safeguard":
            raise Failure("It is in safeguard: press its chest button, and hear its complaint.")
        installed = self._ask("ALBehaviorManager", "getInstalledBehaviors") or []
        return "NAOqi %s; Autonomous Life %s; %d LED groups; %d animations; lacks %s." % (
            version,
            body.life.state,
            len(self._ask("ALLeds", "listGroups") or []),
            sum(path.startswith(str("animations/")) for path in installed),
            lacks,
        )

    def server(self):
        # type: () -> str
        url, pinned = http_url(self._options.server), self._options.certificate
        try:
            status = fetch(url + "/health", None, certificate=pinned)["status"]
            name = fetch(url + "/v1/caller", self._options.key, certificate=pinned)["owner"]
            return "%s is %s%s." % (url, status, ", and knows the key as " + name if name else "")
        except FAILURES + (KeyError,) as error:
            if refuses_key(error):
                raise Failure(NO_KEY % url)
            raise Failure(unreachable(url, error))

    def microphone(self):
        # type: () -> str
        exam, microphone = self._exam, self._exam.body.microphone
        if microphone.problem:
            raise Failure(microphone.problem)
        self._prompt("Stand where a visitor would, and say a sentence or two.")
        exam.wait(0.5)
        before, began = exam.bytes_heard, clock()
        exam.wait(self._options.seconds)
        rate = (exam.bytes_heard - before) / 2 / (clock() - began)
        if not microphone.intake.shape:
            raise Failure(microphone.problem or "No audio came: restart the robot.")
        floor = decibels(exam.gate.levels.floor)
        if abs(rate - RATE) > RATE / 4:
            raise Failure("%d samples came a second, not 16000: use a better network." % rate)
        if not any(loudness for _, loudness in exam.levels):
            raise Failure("The audio is pure silence: unmute the robot's microphones.")
        if floor > _LOUDEST_FLOOR_DB:
            raise Failure("Noise is at %.0f dB: move to a quieter place." % floor)
        channels, samples, sent_rate = microphone.intake.shape
        shape = "%d channel(s) at %d Hz, %d samples a buffer" % (channels, sent_rate, samples)
        return "%s; noise at %.0f dB." % (shape, floor)

    def speech(self):
        # type: () -> str
        exam = self._exam
        if LANGUAGE not in exam.body.voice.languages:
            raise Failure("It has no English voice: add one on the robot's web page.")
        exam.say("Zoë is at the café.")
        exam.say("A caret ^, a dollar $ and a backslash \\ do nothing.")
        for expression in sorted(ANSWERS, reverse=True):  # ends on attentive, the usual voice
            manner = manner_for(self._profile, {"expression": expression, "intensity": 1}, {})
            exam.body.eyes.light(manner.colour)
            exam.say("%s." % expression.capitalize(), manner.voice)
        spoken = "Speaks %s." % ", ".join(exam.body.voice.languages)
        return spoken + " You should have heard Zoë and café whole, and the last voice as usual."

    def echo(self):
        # type: () -> str
        exam, levels = self._exam, self._exam.gate.levels
        if not exam.levels:
            raise Skipped("No audio arrives.")
        self._prompt("Please be silent.")
        exam.wait(1)
        passed = exam.frames_passed
        exam.say("I am listening to my own voice, to learn how loud it is.")
        exam.wait(LONGEST_TAIL_SECONDS + 0.7)
        heard = [at for at, loudness in exam.levels if levels.is_sound(loudness)]
        tail = max([exam.spoke_until] + heard) - exam.spoke_until
        if exam.frames_passed > passed:
            raise Failure(
                "It would answer itself: its voice lingers for %d ms. Turn its volume down or "
                "leave the bare room; if that fails, use --touch-only." % (1000 * tail)
            )
        return "%s. It lingers for %d ms, and none got through." % (verdict(levels), 1000 * tail)

    def touch(self):
        # type: () -> str
        exam, way = self._exam, self._exam.body.events.way
        if not way:
            raise Failure("No events arrive in any way: restart the robot.")
        self._prompt("Tap the top of the robot's head. A hand that stays for 3 s puts it to sleep.")
        if not exam.wait(self._options.seconds, lambda: exam.touched):
            raise Failure("No touch came by %s: run this again, and tap its head." % way)
        self._prompt("Take your hand away.")
        caveat = " A very quick pat can be missed." if way == POLLING else ""
        return "Events arrive by %s.%s" % (way, caveat)

    def dialogue(self):
        # type: () -> str
        if self._exam.intruder.ever_spoke:
            raise Failure("The robot spoke by itself: add --take-control.")
        return "The robot said nothing by itself."

    def interruption(self):
        # type: () -> str
        exam = self._exam
        exam.begin_saying("This sentence is long, and should be cut short well before it ends.")
        queued = exam.body.voice.say("You should never hear this.", USUAL_VOICE)
        exam.body.gestures.play(self._profile["emotions"]["sad"]["gestures"], 0.5)
        moving = [exam.body.gestures.running] if exam.body.gestures.running is not None else []
        exam.wait(1)
        began = clock()
        exam.body.voice.stop()
        exam.body.gestures.stop()
        futures = [queued] + moving
        if not exam.wait(
            _STOPPING_SECONDS, lambda: not exam.speaking and all(f.isFinished() for f in futures)
        ):
            raise Failure("It went on after being told to stop: restart the robot.")
        what = "Speech and gesture" if moving else "Speech"
        return "%s stopped within %d ms." % (what, 1000 * (clock() - began))

    def eyes(self):
        # type: () -> str
        leds = self._exam.body.robot.service("ALLeds")
        if not leds:
            raise Skipped("The robot has no ALLeds.")
        colours = {style["eyes"] for style in self._profile["emotions"].values()}
        for colour in sorted(colours):
            leds.call("fadeRGB", GROUP, colour_of(colour), 0.05)
        return "Showed %d colours." % len(colours)

    def gestures(self):
        # type: () -> str
        exam, gestures = self._exam, self._exam.body.gestures
        if self._options.no_gestures:
            raise Skipped("Clear an arm's reach, find the stop button, and add --gestures.")
        if not exam.body.life.may_move():
            raise Failure("It is resting, or cannot move: wake it, or add --take-control.")
        refused, unsuited = [], 0
        for name in gestures.available:
            self._prompt(name)
            gestures.play([name], self._profile["move_size"])
            running = gestures.running
            if running is None:
                unsuited += 1
            elif not exam.wait(20, running.isFinished) or running.hasError():
                refused.append(name)
        if refused:
            raise Failure(
                "It did not finish %s: take them out of the profile." % ", ".join(refused)
            )
        caveat = " Left out %d that do not suit its posture." % unsuited if unsuited else ""
        return "Played %d.%s" % (len(gestures.available) - unsuited, caveat)

    def recovery(self):
        # type: () -> str
        exam = self._exam
        had_audio = bool(exam.bytes_heard)
        exam.body.abandon()
        exam.body, exam.bytes_heard = exam.connect(), 0
        if had_audio and not exam.wait(5, lambda: exam.bytes_heard > 0):
            raise Failure("No audio came on a second connection: restart the robot.")
        return "Dropped the link and came back. With the bridge running, also cut Wi-Fi for 30 s."

    def tidying(self):
        # type: () -> str
        changed = self._exam.body.restore()
        if changed:
            raise Failure("Could not put back %s: restart the robot." % ", ".join(changed))
        return "Eyes, voice, Autonomous Life and subscriptions are put back."

    def _ask(self, service, method):
        # type: (str, str) -> Any
        found = self._exam.body.robot.service(str(service))
        return found.ask(None, str(method)) if found else None
