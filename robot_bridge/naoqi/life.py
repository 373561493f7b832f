"""Living with Autonomous Life, or taking over from it, and keeping the gaze on a person."""

import logging

from robot_bridge.loop import clock

MYPY = False
if MYPY:
    from robot_bridge.naoqi.robot import Robot
    from robot_bridge.naoqi.undo_log import UndoLog

log = logging.getLogger(__name__)

ABILITIES = (
    "AutonomousBlinking",
    "BackgroundMovement",
    "BasicAwareness",
    "ListeningMovement",
    "SpeakingMovement",
)
_SUBSCRIBER = "Empathos"
_REBALANCING_SECONDS = 3  # as long as safeguard lasts after a push
_NO_SAFEGUARD = (
    "Autonomous Life is off, and with it the safeguard state: the robot will not stop by itself "
    "when it is rolled, overheats or finds a fault. Stay within reach of its stop button"
)


class Life(object):
    def __init__(self, robot, undo_log, take_control, moves):
        # type: (Robot, UndoLog, bool, bool) -> None
        self._undo_log, self._moves, self._in_control = undo_log, moves, take_control
        self._still_until = float("-inf")
        self._life = robot.service("ALAutonomousLife")
        self._awareness = robot.service("ALBasicAwareness")
        self._motion = robot.service("ALMotion")
        self.state = self._life.ask("disabled", "getState") if self._life else "disabled"
        self._note_abilities()
        if take_control:
            self._take_control()
        elif self.state != "disabled":
            log.info("Autonomous Life is on. If the robot answers by itself, add --take-control")
        if self._life and self.state == "disabled":
            log.warning(_NO_SAFEGUARD)
        self._set_abilities()
        people = robot.service("ALPeoplePerception")
        if people:
            undo_log.subscribing(people.name, "unsubscribe", _SUBSCRIBER)
            people.ask(None, "subscribe", _SUBSCRIBER)

    def on_state(self, state):
        # type: (str) -> None
        self.state = self._life.ask(state, "getState") if self._life else state
        if self._in_control and self.state in (
            "solitary",
            "interactive",
        ):  # as at the end of a boot
            self._take_control()
        self._set_abilities()  # every change of state resets them

    def on_push(self):
        # type: () -> None
        """Without Autonomous Life, no safeguard does this."""
        self._still_until = clock() + _REBALANCING_SECONDS

    def may_move(self):
        # type: () -> bool
        unsafe = self.state == "safeguard" or clock() < self._still_until
        if unsafe or not (self._moves and self._motion):
            return False
        return bool(self._motion.ask(False, "robotIsWakeUp"))

    def watch(self, person):
        # type: (int) -> None
        if self._awareness and self.may_move():
            self._awareness.start("engagePerson", person)

    def _note_abilities(self):
        # type: () -> None
        """Before the state, so that they are put back after it."""
        for ability in ABILITIES if self._life else ():
            assert self._life
            found = self._life.ask(None, "getAutonomousAbilityEnabled", ability)
            if found is not None:
                undo = "setAutonomousAbilityEnabled", ability, found
                self._undo_log.changing(ability, self._life.name, *undo)

    def _take_control(self):
        # type: () -> None
        if self.state == "safeguard":
            log.warning("The robot is in safeguard, and is left so: press its chest button")
            return
        try:
            if self._life and self.state != "disabled":
                # Only an activity can enter `interactive`, and it starts again from `solitary`.
                self._undo_log.changing("Autonomous Life", self._life.name, "setState", "solitary")
                self._life.call_slowly("setState", "disabled")
                self.state = "disabled"
            elif self._motion and not self._motion.call("robotIsWakeUp"):
                self._undo_log.changing("the resting posture", self._motion.name, "rest")
            if self._motion:
                self._motion.call_slowly("wakeUp")
        except RuntimeError as error:
            log.warning("Could not take control of the robot (%s); going on without", error)

    def _set_abilities(self):
        # type: () -> None
        # By default Pepper follows a person with its whole body, on its wheels.
        for setting, mode in (("TrackingMode", "Head"), ("EngagementMode", "FullyEngaged")):
            found = self._awareness and self._awareness.ask(None, "get" + setting)
            if self._awareness and found and found != mode:
                self._undo_log.changing(setting, self._awareness.name, "set" + setting, found)
                self._awareness.ask(None, "set" + setting, mode)
        wanted = {"AutonomousBlinking": False, "ListeningMovement": False}
        if self._awareness and not self._tracks_with_head():
            wanted["BasicAwareness"] = False
        elif self._awareness and self.may_move():
            wanted["BasicAwareness"] = True
        for ability, enabled in wanted.items() if self._life else ():
            assert self._life
            self._life.ask(None, "setAutonomousAbilityEnabled", ability, enabled)

    def _tracks_with_head(self):
        # type: () -> bool
        return bool(self._awareness and self._awareness.ask(None, "getTrackingMode") == "Head")
