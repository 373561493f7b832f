"""A robot that is not Pepper: a desk lamp with a coloured light, a neck and a loudspeaker.

    python examples/lamp_robot.py "My dog died last night." hello.wav

Each argument is a turn: words, or the path of a recording. For your own robot, replace `Lamp`.
"""

import argparse
import os
from pathlib import Path

from empathos.client import Behaviour, Client, EmpathosError

MOVES = {
    "explain": "tilts its head",
    "celebrate": "bounces",
    "nod": "nods",
    "comfort": "leans closer",
    "soothe": "sways slowly",
    None: "keeps still",
}


class Lamp:
    """It prints what it would do, and its loudspeaker is a folder."""

    def __init__(self, sounds: Path) -> None:
        self._sounds = sounds
        sounds.mkdir(parents=True, exist_ok=True)

    def show(self, behaviour: Behaviour) -> None:
        light = f"{behaviour['colour']} at {behaviour['intensity']:.0%}"
        print(f"  The lamp glows {light}, and {MOVES[behaviour['gesture']]}.")

    def play(self, number: int, wav: bytes) -> None:
        (self._sounds / f"reply-{number}.wav").write_bytes(wav)


def main() -> None:
    parser = argparse.ArgumentParser(description="A lamp that listens.")
    parser.add_argument("turns", nargs="+", help="words, or the path of a recording")
    parser.add_argument("--server", default="http://127.0.0.1:8000")
    parser.add_argument("--sounds", type=Path, default=Path("runs/lamp"), help="for its speech")
    options = parser.parse_args()

    lamp = Lamp(options.sounds)
    with Client(options.server) as client:
        session = client.start(robot_name="Lumi")
        for said in options.turns:
            if os.path.isfile(said):
                turn = client.say(session, audio=Path(said).read_bytes())
            else:
                turn = client.say(session, said)
            print(f"You:  {turn['heard']}\nLumi: {turn['reply']}")
            lamp.show(turn["behaviour"])
            if turn["reply"]:  # an operator may have muted it
                lamp.play(turn["index"], client.speech(turn["reply"], turn["behaviour"]["voice"]))


if __name__ == "__main__":
    try:
        main()
    except EmpathosError as error:
        raise SystemExit(error) from error
