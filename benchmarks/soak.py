"""A long conversation through the simulator, with links dropped and the server killed at random.

python -m benchmarks.soak [MINUTES]
"""

import random
import sys
import time
from collections import Counter
from contextlib import closing
from typing import NamedTuple

import psutil

from dialogue_server.settings import Settings
from empathos.demo.rehearsal import own_venue
from robot_bridge.simulator.player import Group, Player, Result, sound_of
from robot_bridge.simulator.rig import Rig
from robot_bridge.simulator.scenario import SCENARIOS, Scenario, Step

LINES = [  # model-written
    "My sister is coming to visit me on Sunday.",
    "I could not sleep at all last night.",
    "I baked some bread this morning.",
    "My neighbour keeps playing loud music.",
    "I am worried about my exam tomorrow.",
    "We went to the beach when I was small.",
    "I lost my keys on the bus.",
    "My team won the match yesterday.",
    "The garden looks lovely at this time of year.",
    "Nobody has called me this week.",
    "I have started learning the piano.",
]
_FAULTS = {  # each with the bridge's words once it has recovered
    "robot_link_drops": "The robot is back",
    "robot_link_freezes": "The robot is back",
    "server_link_drops": "same conversation",
    "server_link_freezes": "same conversation",
    "server_restarts": "same conversation",
}
_FAULT_FRACTION = 0.6


class Usage(NamedTuple):
    megabytes: float
    own_megabytes: float  # less its libraries, which the system may page out
    threads: int
    files: int


def exchange(number: int, rng: random.Random) -> Group:
    line = Step(say=LINES[number % len(LINES)])
    group: Group = [(number, line, sound_of(line))]
    if rng.random() < _FAULT_FRACTION:
        fault = rng.choice(list(_FAULTS))
        # What is said while the robot itself is cut off is never heard, so never answered.
        during = "reply" if fault.startswith("robot") else rng.choice(["step", "reply"])
        details = {"fault": fault, "during": during, "after": rng.uniform(0, 3.5)}
        details |= {"seconds": rng.uniform(0.2, 8), "expect": {"log": _FAULTS[fault]}}
        group.append((number, Step.model_validate(details), None))
    return group


def main(minutes: float) -> None:
    rng, result = random.Random(0), Result("soak")
    usages: list[Usage] = []
    scenario = Scenario(profile=str(SCENARIOS / "profiles/patient.yaml"), steps=[Step(pause=0)])
    with own_venue(Settings()) as venue, closing(Rig(venue, scenario)) as rig:
        rig.start_bridge()
        assert rig.bridge
        bridge, player = psutil.Process(rig.bridge.process.pid), Player(rig, result, lambda _: None)
        began = time.monotonic()
        while (seconds := time.monotonic() - began) < 60 * minutes:
            known = len(result.misses)
            player.play(exchange(len(usages) + 1, rng))
            memory = bridge.memory_info()
            sizes = memory.rss, memory.rss - getattr(memory, "shared", 0)
            resident, own = (round(size / 1e6, 1) for size in sizes)
            usage = Usage(resident, own, bridge.num_threads(), bridge.num_fds())
            usages.append(usage)
            print(f"{seconds:5.0f} s  {usage}", *result.misses[known:], sep="\n", flush=True)
        core_fraction = sum(bridge.cpu_times()[:2]) / seconds
        result.misses += rig.stop_bridge() + [e["detail"] for e in rig.pepper.journal("violation")]
    faults = Counter(entry["fault"] for entry in rig.pepper.journal("fault"))
    print(f"{len(usages)} lines, {len(result.turns)} turns in {len(rig.sessions)} conversation(s)")
    print(f"{faults.total()} faults: {dict(faults)}")
    fifth = max(len(usages) // 5, 1)
    for name, part in (("first", usages[:fifth]), ("last", usages[-fifth:]), ("all", usages)):
        print(f"Most in the {name} of it:", Usage(*map(max, zip(*part, strict=True))))
    print(f"The bridge used {core_fraction:.1%} of a core. {len(result.misses)} misses.")
    sys.exit("\n".join(result.misses) or None)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 30)
