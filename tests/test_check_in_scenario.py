"""A file of its own, so that it plays beside the demo, which also runs in real time."""

from pathlib import Path

from test_commands import empathos


def test_the_check_in_scenario_passes(tmp_path, corpora):
    scenario = Path(__file__).parents[1] / "robot_bridge/simulator/check_in.yaml"
    result = empathos("simulate", scenario, cwd=tmp_path, EMPATHOS_DATA=str(corpora))
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("a little low") == 1
