"""`empathos demo`, and `empathos simulate` with scenarios."""

import io
from pathlib import Path

import httpx
import numpy as np

from audio_affect.sound import AudioTooLongError, NotAudioError, decode
from dialogue_server.conversation.records import Turn
from dialogue_server.settings import Settings
from empathos.local_server import local_server
from empathos.transcript import show, show_affect, show_behaviour, show_causes
from model_kit.errors import SetupError
from robot_bridge.simulator.pepper import qi_is_installed
from robot_bridge.simulator.scenario import Line, load_scenario
from robot_bridge.simulator.stages import Outcome, robot_stage, stream_stage


def rehearse(paths: list[Path], settings: Settings, robot: bool) -> bool:
    """Play each scenario as a new conversation. Whether every expectation was met."""
    scenarios = [load_scenario(path, settings.data) for path in paths]
    if robot and not qi_is_installed():
        print("`qi` has no wheel for this platform, so there is no simulated Pepper.")
        robot = False
    route = "simulated Pepper -> bridge -> server -> Pepper" if robot else "the server's stream"
    all_met = True
    with local_server(settings) as server:
        for path, scenario in zip(paths, scenarios, strict=True):
            print(f"\n{path.name}: speech -> {route}")
            speeches = [_speech(line, server, settings.max_seconds) for line in scenario.turns]
            with (robot_stage if robot else stream_stage)(server) as play:
                for line, speech in zip(scenario.turns, speeches, strict=True):
                    outcome = play(speech, line.say or "")
                    _show_outcome(outcome)
                    for miss in line.expect.misses(outcome.turn) + outcome.violations:
                        show("  MISS", miss, "bold red")
                        all_met = False
    return all_met


def _speech(line: Line, server: httpx.Client, max_seconds: float) -> np.ndarray:
    try:
        if line.audio:
            with line.audio.open("rb") as file:
                return decode(file, max_seconds)
        answer = server.post("/v1/speech", json={"text": line.say})
        if answer.is_error:
            raise SetupError(f"Cannot speak a line of the scenario: {answer.json()['detail']}")
        return decode(io.BytesIO(answer.content), max_seconds)
    except (OSError, NotAudioError, AudioTooLongError) as error:
        raise SetupError(
            f"Cannot play {line.audio or 'a line of the scenario'}: {error}"
        ) from error


def _show_outcome(outcome: Outcome) -> None:
    turn = Turn.model_validate(outcome.turn)
    print()
    show("Heard", turn.heard, "bold")
    show_affect(turn.affect)
    show_causes(turn.causes)
    show("Pepper", turn.reply, "bold")
    show_behaviour(turn.behaviour, outcome.animations)
    show("  after", f"{outcome.seconds_to_first_word:.2f} s from the last sound to the first word")
