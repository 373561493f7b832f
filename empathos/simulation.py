"""`empathos simulate` without scenarios: a robot to point a bridge at."""

import io
import itertools
import sys
import threading
from contextlib import closing

from audio_affect.sound import decode
from audio_affect.synthesis import Synthesiser
from model_kit.errors import SetupError
from robot_bridge.__main__ import NO_QI
from robot_bridge.simulator.pepper import SimulatedPepper, qi_is_installed


def serve_robot(port: int) -> None:
    if not qi_is_installed():
        raise SetupError(NO_QI)
    synthesiser = Synthesiser()
    with closing(SimulatedPepper(port)) as pepper:

        def speak_typed_lines() -> None:
            for line in filter(None, map(str.strip, sys.stdin)):
                pepper.hear(decode(io.BytesIO(synthesiser.wav(line))), line)

        print(f"Simulated Pepper is at {pepper.url}", flush=True)
        print("Type a sentence to speak it into the microphones. End with Ctrl-C.", flush=True)
        threading.Thread(target=speak_typed_lines, daemon=True).start()
        for number in itertools.count(1):
            entry = pepper.wait_for(None, number, seconds=None)
            details = (
                f"{key}={value}" for key, value in entry.items() if key not in ("kind", "time")
            )
            print(f"{entry['kind']:<16}", *details, flush=True)
