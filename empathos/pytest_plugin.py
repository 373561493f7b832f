"""Scenarios in your own tests. pytest loads this at every start, so its imports wait for use."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from robot_bridge.simulator.player import Result
    from robot_bridge.simulator.rig import Venue


@pytest.fixture(scope="session")
def empathos_venue() -> Iterator["Venue"]:
    """A server set by the EMPATHOS_ variables. Override this for another, or another bridge."""
    from dialogue_server.settings import Settings
    from empathos.demo.rehearsal import own_venue

    with own_venue(Settings()) as venue:
        yield venue


@pytest.fixture
def simulate(request: pytest.FixtureRequest) -> Callable[[Path | str], "Result"]:
    """Plays a scenario's file, fails the test on any miss, and returns what happened."""
    from dialogue_server.settings import Settings
    from robot_bridge.launch import NO_QI
    from robot_bridge.simulator.pepper import qi_is_installed
    from robot_bridge.simulator.player import play
    from robot_bridge.simulator.scenario import load_scenario

    if not qi_is_installed():
        pytest.skip(NO_QI)

    def play_file(file: Path | str) -> "Result":
        scenario = load_scenario(Path(file), Settings().data)
        result = play(Path(file).name, scenario, request.getfixturevalue("empathos_venue"))
        if result.misses:
            pytest.fail("\n".join([f"{file}:", *result.misses]), pytrace=False)
        return result

    return play_file
