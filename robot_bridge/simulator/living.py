"""ALAutonomousLife, ALBasicAwareness, ALPeoplePerception, ALTabletService and ALSystem."""

import json
import re

import qi

from robot_bridge.simulator.catalogue import ABILITIES
from robot_bridge.simulator.journal import record, violation
from robot_bridge.simulator.memory import Memory
from robot_bridge.simulator.state import State

_CAPTION_CALL = re.compile(r"window\.show && show\((\{.*\})\)", re.ASCII)


@qi.multiThreaded()
class AutonomousLife:
    def __init__(self, state: State, memory: Memory) -> None:
        self._settings, self._traits, self._memory = state.settings, state.traits, memory
        self._reset_abilities()

    def getState(self) -> str:
        return str(self._settings["life"])

    def setState(self, state: str) -> None:
        before = self.getState()
        if state not in ("solitary", "disabled") or (before, state) == ("interactive", "solitary"):
            raise RuntimeError(f"Cannot go from {before} to {state}")
        if state != before:
            self._settings["awake"] = state != "disabled"
            self.enter(state)

    def getAutonomousAbilityEnabled(self, ability: str) -> bool:
        return bool(self._settings[_known(ability)])

    def setAutonomousAbilityEnabled(self, ability: str, enabled: bool) -> None:
        self._settings[_known(ability)] = enabled

    @qi.nobind  # type: ignore[untyped-decorator]
    def enter(self, state: str) -> None:
        self._settings["life"] = state
        self._reset_abilities()
        self._settings |= {"leds": {}, "tablet_page": False}
        self._settings["recogniser_language"] = self._traits.language
        record("life", state=state)
        self._memory.raiseEvent("AutonomousLife/State", state)

    def _reset_abilities(self) -> None:
        alive = self.getState() in ("solitary", "interactive")
        self._settings |= {name: alive or name == "SpeakingMovement" for name in ABILITIES}
        self._settings["tracking"] = "Head" if self._traits.model == "nao" else "BodyRotation"
        engaged = self.getState() == "interactive"
        self._settings["engagement"] = "FullyEngaged" if engaged else "Unengaged"


def _known(ability: str) -> str:
    if ability not in ABILITIES:
        raise violation(f"unknown ability: {ability}")
    return ability


@qi.multiThreaded()
class BasicAwareness:
    def __init__(self, state: State) -> None:
        self._settings, self._faults = state.settings, state.traits.faults

    def isEnabled(self) -> bool:
        return bool(self._settings["BasicAwareness"])

    def setEnabled(self, enabled: bool) -> None:
        self._settings["BasicAwareness"] = enabled

    def getTrackingMode(self) -> str:
        return str(self._settings["tracking"])

    def setTrackingMode(self, mode: str) -> None:
        if "tracking_mode_refused" in self._faults and mode != self.getTrackingMode():
            raise RuntimeError("The tracking mode cannot be changed")
        self._settings["tracking"] = mode

    def getEngagementMode(self) -> str:
        return str(self._settings["engagement"])

    def setEngagementMode(self, mode: str) -> None:
        self._settings["engagement"] = mode

    def engagePerson(self, person: int) -> bool:
        if self.isEnabled():
            record("gaze", person=person)
            if self.getTrackingMode() != "Head":
                violation("following a person would turn the wheels")
        return self.isEnabled()


class PeoplePerception:
    def __init__(self, state: State) -> None:
        self._state = state

    def subscribe(self, name: str) -> None:
        self._state.subscribe("ALPeoplePerception", name)

    def unsubscribe(self, name: str) -> None:
        self._state.unsubscribe("ALPeoplePerception", name)


class Tablet:
    """It runs no script, but reads the bridge's captions."""

    def __init__(self, state: State) -> None:
        self._settings = state.settings
        self._settings["tablet_page"] = False

    def showWebview(self, _url: str) -> bool:
        self._settings["tablet_page"] = True
        return True

    def hideWebview(self) -> bool:
        self._settings["tablet_page"] = False
        return True

    def executeJS(self, script: str) -> None:
        if self._settings["tablet_page"] and (call := _CAPTION_CALL.fullmatch(script)):
            try:
                view = json.loads(call[1])
            except ValueError:
                raise violation("a caption broke out of its script") from None
            record("tablet", **{name: view[name] for name in ("state", "heard", "said")})


class System:
    def __init__(self, state: State) -> None:
        self._model = state.traits.model

    def systemVersion(self) -> str:
        return "2.9.5.1" if self._model == "pepper-2.9" else "2.5.10.7"
