"""Playing a scenario, step by step, and noting each miss."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np

from audio_affect.sound import AudioTooLongError, NotAudioError, decode
from model_kit.errors import SetupError
from robot_bridge.naoqi.markup import neutralise
from robot_bridge.simulator.expectation import Entry, Seen
from robot_bridge.simulator.pepper import synthesised
from robot_bridge.simulator.rig import PATIENCE_SECONDS, Rig, Venue
from robot_bridge.simulator.room import hum
from robot_bridge.simulator.scenario import Scenario, Step
from robot_bridge.simulator.stages import Outcome

_LONGEST_SPEECH_SECONDS = 120
_LONGEST_LINE = 2000
_STILL_SECONDS = 0.8  # after which a person would speak again
# A reply that is still being written looks like one that was cut short, and so does a late turn
# like none, until this long has passed.
_DOUBT_SECONDS = 2.5
_SAME_MOMENT_SECONDS = 0.05
_LATE_SECONDS = 15  # for what is expected of the robot to come about, when no turn is


@dataclass
class Result:
    name: str
    misses: list[str] = field(default_factory=list)
    journal: list[Entry] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    turns: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0


@dataclass(frozen=True)
class _Begun:
    step: Step
    label: str
    journal_length: int
    log_length: int


def sound_of(step: Step) -> np.ndarray | None:
    if step.say and len(step.say) > _LONGEST_LINE:
        raise SetupError(f"A line is longer than the limit of {_LONGEST_LINE:,} characters.")
    if not step.audio:
        sound = synthesised(step.say) if step.say else hum(step.hum) if step.hum else None
        return None if sound is None else step.volume * sound
    try:
        with step.audio.open("rb") as file:
            return np.asarray(step.volume * decode(file, _LONGEST_SPEECH_SECONDS))
    except (OSError, NotAudioError, AudioTooLongError) as error:
        raise SetupError(f"Cannot play {step.audio}: {error}") from error


def play(
    name: str, scenario: Scenario, venue: Venue, show: Callable[[Outcome], None] = lambda _: None
) -> Result:
    result, began = Result(name), time.monotonic()
    groups = groups_of(scenario.steps)
    with closing(Rig(venue, scenario)) as rig:
        try:
            if scenario.gives_up:
                result.misses += _refusal_misses(rig, scenario.gives_up)
            else:
                rig.start_bridge()
                player = Player(rig, result, show)
                for group in groups:
                    player.play(group)
                result.misses += [f"at the end: {wrong}" for wrong in rig.stop_bridge()]
        except (SetupError, httpx.HTTPError) as error:
            result.misses.append(str(error))
        result.journal, result.log = rig.pepper.journal(), rig.log
    result.misses += [f"violation: {e['detail']}" for e in rig.pepper.journal("violation")]
    result.seconds = time.monotonic() - began
    return result


Group = list[tuple[int, Step, np.ndarray | None]]  # a step and those that overlap it, numbered


def groups_of(steps: list[Step]) -> list[Group]:
    groups: list[Group] = []
    for number, step in enumerate(steps, 1):
        if not step.during:
            groups.append([])
        groups[-1].append((number, step, sound_of(step)))
    return groups


def _refusal_misses(rig: Rig, pieces: list[str]) -> list[str]:
    status, printed = rig.launch_bridge().wait_for_exit(PATIENCE_SECONDS), " ".join(rig.log)
    wrong = [f"expected it to print {p!r}, got {printed!r}" for p in pieces if p not in printed]
    return wrong if status else ["expected the bridge to give up, but it exited with 0"]


class Player:
    def __init__(self, rig: Rig, result: Result, show: Callable[[Outcome], None]) -> None:
        self._rig, self._pepper, self._result, self._show = rig, rig.pepper, result, show
        self._busy_until = 0.0

    def play(self, group: Group) -> None:
        begun: list[_Begun] = []
        for number, step, sound in group:
            if step.during == "reply":
                self._await_reply(begun[-1])
            time.sleep(step.after)
            # The first step answers for what the bridge logs as it starts.
            log_length = len(self._rig.log) if number > 1 else 0
            label = f"step {number} ({step!s:.50})"
            begun.append(_Begun(step, label, len(self._pepper.journal()), log_length))
            self._result.misses += [f"{label}: {wrong}" for wrong in self._perform(step, sound)]
        turns, misses = self._settle(begun)
        self._result.turns += turns
        self._result.misses += misses
        seen = self._seen(begun[0])
        for turn in turns:
            self._show(Outcome(turn, _first_word_delay(seen), _gestures_of_reply(seen)))

    def _perform(self, step: Step, sound: np.ndarray | None) -> list[str]:
        lasts = step.pause or step.seconds
        if sound is not None:
            number = len(self._pepper.journal("person"))
            self._pepper.hear(sound, step.say or "")
            lasts = self._pepper.wait_for("person", number)["seconds"]
        elif step.type:
            self._rig.type(step.type)
        elif step.touch:
            self._pepper.touch_head()
        elif step.fans is not None:
            self._pepper.set_fans(step.fans)
        elif (person := step.leaves if step.arrives is None else step.arrives) is not None:
            self._pepper.see(person, step.arrives is not None)
        ends = time.monotonic() + lasts
        wrong = self._rig.suffer(step.fault, step.seconds) if step.fault else []
        self._busy_until = max(self._busy_until, ends, time.monotonic())  # a restart takes a while
        return wrong

    def _await_reply(self, begun: _Begun) -> None:
        earlier = self._pepper.journal()[: begun.journal_length]
        number = sum(entry["kind"] == "sounding" for entry in earlier)
        try:
            self._pepper.wait_for("sounding", number, PATIENCE_SECONDS)
        except SetupError as error:
            raise SetupError(f"{begun.label}: the robot did not reply") from error

    def _settle(self, begun: list[_Begun]) -> tuple[list[dict[str, Any]], list[str]]:
        """Wait until all is as expected and still, or until it is clear that it will not be."""
        wanted = sum(one.step.turns for one in begun)
        sounded = any(one.step.is_speech or one.step.hum for one in begun)
        disturbed = len(begun) > 1 or (sounded and not wanted)
        turns: list[dict[str, Any]] = []
        while True:
            time.sleep(0.3)
            before, turns = turns, self._rig.turns()[len(self._result.turns) :]
            if turns != before:
                self._busy_until = max(self._busy_until, time.monotonic())
            misses, still = list(self._misses(begun, turns)), self._seconds_still()
            cut = any(turn["interrupted"] for turn in turns[-1:])
            if len(turns) < wanted or (cut and not disturbed):
                needed: float = PATIENCE_SECONDS if self._bridge_is_alive() else 0
            elif misses:
                unspoken = any(reply_misses(turns, self._seen(begun[0])))
                needed = _LATE_SECONDS if unspoken or disturbed or not wanted else _DOUBT_SECONDS
            else:
                needed = _DOUBT_SECONDS if cut or (sounded and not wanted) else 0
            if still >= max(needed, _STILL_SECONDS):
                return turns, misses

    def _bridge_is_alive(self) -> bool:
        return bool(self._rig.bridge and self._rig.bridge.process.poll() is None)

    def _seconds_still(self) -> float:
        says, endings = self._pepper.journal("say"), self._pepper.journal("said")
        if len(says) > len(endings):
            return 0
        return time.monotonic() - max([self._busy_until, *(e["time"] for e in endings[-1:])])

    def _seen(self, begun: _Begun) -> Seen:
        state = self._pepper.state() if begun.step.expect.state else {}
        journal = self._pepper.journal()[begun.journal_length :]
        return Seen(journal, self._rig.log[begun.log_length :], state)

    def _misses(self, begun: list[_Begun], turns: list[dict[str, Any]]) -> Iterator[str]:
        wanted, remaining = sum(one.step.turns for one in begun), iter(turns)
        first = begun[0].label
        if len(turns) != wanted:
            heard = [turn["heard"] for turn in turns]
            yield f"{first}: expected {wanted} turn(s), got {len(turns)}: {heard}"
        for one in begun:
            own = [turn for _, turn in zip(range(one.step.turns), remaining, strict=False)]
            misses = one.step.expect.misses(own[0]) if own else []
            for miss in misses + one.step.expect.robot_misses(self._seen(one)):
                yield f"{one.label}: {miss}"
        yield from (f"{first}: {miss}" for miss in reply_misses(turns, self._seen(begun[0])))


def reply_misses(turns: list[dict[str, Any]], seen: Seen) -> Iterator[str]:
    """Whatever a scenario expects, each reply on record is spoken, and none twice."""
    says = seen.values("say", "words")
    spoken = iter(_words(" ".join(says)))
    for turn in turns:
        if not all(word in spoken for word in _words(neutralise(turn["reply"]))):
            yield f"the robot did not say {turn['reply']!r}, but {' '.join(says)!r}"
    replies = " ".join(neutralise(turn["reply"]) for turn in turns)
    whole = (words for words, cut in zip(says, seen.values("said", "cut"), strict=False) if not cut)
    for words, times in Counter(whole).items():
        if times > max(replies.count(words), 1):
            yield f"the robot said {words!r} {times} times"


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _gestures_of_reply(seen: Seen) -> list[str]:
    """Those before it only showed that the robot was listening."""
    began = min(seen.values("say", "time"), default=math.inf) - _SAME_MOMENT_SECONDS
    gestures = zip(seen.values("gesture", "name"), seen.values("gesture", "time"), strict=True)
    return list(dict.fromkeys(name for name, moment in gestures if moment >= began))


def _first_word_delay(seen: Seen) -> float:
    ends, starts = seen.values("last_sound", "time"), seen.values("say", "time")
    return starts[0] - ends[0] if ends and starts else math.nan
