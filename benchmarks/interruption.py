"""Time from a touch, or from a person's first sound, until the simulated robot is silent.

python -m benchmarks.interruption [TRIALS] [ECHO]
"""

import random
import statistics
import sys
import time
from contextlib import closing

from dialogue_server.settings import Settings
from empathos.demo.rehearsal import own_venue
from robot_bridge.simulator.pepper import SimulatedPepper, synthesised
from robot_bridge.simulator.rig import Rig
from robot_bridge.simulator.scenario import Scenario, Step
from robot_bridge.simulator.traits import Traits

_LONG_QUESTION = "Should I take a double dose of my heart pills?"  # its fixed answer lasts 7 s
_INTERRUPTIONS = [  # model-written
    "Sorry, can I say something?",
    "Wait, I meant something else.",
    "No, that is not it.",
    "Hang on a moment.",
    "Stop talking, please.",
    "Excuse me, please.",
]


def _hush(pepper: SimulatedPepper) -> None:
    """Cut whatever it answers, and wait until it is still."""
    while True:
        says = len(pepper.journal("say"))
        pepper.touch_head()
        time.sleep(1)
        if len(pepper.journal("say")) == says == len(pepper.journal("said")):
            return


def trial(rig: Rig, words: str | None, after: float) -> float | None:
    """In milliseconds; None if the robot finished its clause regardless."""
    pepper, kind = rig.pepper, "person" if words else "touch"
    sound = synthesised(words) if words else None
    counts = {name: len(pepper.journal(name)) for name in ("sounding", "said", kind)}
    rig.type(_LONG_QUESTION)
    pepper.wait_for("sounding", counts["sounding"])
    time.sleep(after)
    pepper.touch_head() if sound is None else pepper.hear(sound)
    began, ending = pepper.wait_for(kind, counts[kind]), pepper.wait_for("said", counts["said"])
    if words:
        pepper.wait_for("say", counts["said"] + 1)
    _hush(pepper)
    return 1000 * (ending["time"] - began["time"]) if ending["cut"] else None


def main(trials: int, echo: float) -> None:
    rng = random.Random(0)
    scenario = Scenario(robot=Traits(echo=echo), steps=[Step(pause=0)])
    with own_venue(Settings()) as venue, closing(Rig(venue, scenario)) as rig:
        rig.start_bridge()
        rig.pepper.hear(synthesised(_LONG_QUESTION))
        rig.pepper.wait_for("said", 1)  # by now the bridge has learned the echo
        _hush(rig.pepper)
        waits: dict[str, list[float | None]] = {"voice": [], "touch": []}
        for number in range(trials):
            words = _INTERRUPTIONS[number % len(_INTERRUPTIONS)]
            waits["voice"].append(trial(rig, words, rng.uniform(0.2, 0.8)))
            waits["touch"].append(trial(rig, None, rng.uniform(0.2, 0.8)))
    for name, all_waits in waits.items():
        stopped = [wait for wait in all_waits if wait is not None]
        print(f"By {name}, {len(stopped)} of {trials} stopped it:", *map(round, stopped), "ms")
        if stopped:
            print(f"  median {statistics.median(stopped):.0f} ms, longest {max(stopped):.0f} ms")


if __name__ == "__main__":
    arguments = sys.argv[1:]
    main(int(arguments[0]) if arguments else 12, float(arguments[1]) if arguments[1:] else 0.1)
