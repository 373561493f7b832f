"""A robot that keeps talking to nobody, over loud fans. Any spoken turn is a false one.

python -m benchmarks.soak_echo [MINUTES] [ECHO]
"""

import itertools
import sys
import time
from contextlib import closing

from benchmarks.soak import LINES
from dialogue_server.settings import Settings
from empathos.demo.rehearsal import own_venue
from robot_bridge.simulator.player import Player, Result
from robot_bridge.simulator.rig import Rig
from robot_bridge.simulator.scenario import Scenario, Step
from robot_bridge.simulator.traits import Traits


def main(minutes: float, echo: float) -> None:
    """The default echo leaves the gate listening for a voice. A loud one is simply shut out."""
    scenario = Scenario(robot=Traits(echo=echo, fans=0.01), steps=[Step(pause=0)])
    result = Result("echo")
    with own_venue(Settings()) as venue, closing(Rig(venue, scenario)) as rig:
        rig.start_bridge()
        player, end = Player(rig, result, lambda _: None), time.monotonic() + 60 * minutes
        lines = enumerate(itertools.cycle(LINES), 1)
        for number, line in itertools.takewhile(lambda _: time.monotonic() < end, lines):
            player.play([(number, Step(type=line), None)])
            player.play([(number, Step(pause=3), None)])
    spoken = [turn["heard"] for turn in result.turns if turn["heard"] not in LINES]
    starts, endings = rig.pepper.journal("sounding"), rig.pepper.journal("said")
    talk = sum(e["time"] - s["time"] for s, e in zip(starts, endings, strict=False))
    cuts = sum(ending["cut"] for ending in endings)
    print(*(line for line in rig.log if "interrupts" in line), sep="\n")
    print(f"In {minutes:g} minutes it spoke {len(endings)} clauses, for {talk:.0f} s.")
    print(f"It cut {cuts} of them short, and started {len(spoken)} turns.", *spoken)
    sys.exit("\n".join(result.misses) or None)


if __name__ == "__main__":
    arguments = [float(argument) for argument in sys.argv[1:]]
    main(arguments[0] if arguments else 10, arguments[1] if arguments[1:] else 0.1)
