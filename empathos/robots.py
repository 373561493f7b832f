"""The commands for robots, real and simulated."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from dialogue_server.settings import Settings
from empathos.flags import with_flags

# A server of one's own has a port and a database of its own.
_SERVER = [name for name in Settings.model_fields if name not in ("host", "port", "home")]


def add_commands(app: typer.Typer) -> None:
    own_flags = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command()(demo)
    app.command(add_help_option=False, context_settings=own_flags)(bridge)
    app.command()(simulate)


@with_flags("settings", Settings, *(name for name in _SERVER if name != "data"))
def demo(
    settings: Settings,
    robot: Annotated[bool, typer.Option(help="Go through the simulated Pepper.")] = True,
) -> None:
    """Play a spoken conversation with a simulated Pepper, end to end."""
    from empathos.rehearsal import rehearse
    from robot_bridge.simulator.scenario import DEMO

    rehearse([DEMO], settings, robot)


def bridge(context: typer.Context) -> None:
    """Drive a robot: --robot URL --server URL."""
    _become("robot_bridge", context.args)


@with_flags("settings", Settings, *_SERVER)
def simulate(
    settings: Settings,
    scenarios: Annotated[list[Path] | None, typer.Argument(help="YAML files.")] = None,
    robot_port: Annotated[int, typer.Option(min=0, max=65535, envvar="EMPATHOS_ROBOT_PORT")] = 9559,
) -> None:
    """Run scenarios, and exit with 1 on a miss. With none, just serve a simulated Pepper."""
    from empathos.rehearsal import rehearse
    from empathos.simulation import serve_robot

    if not scenarios:
        serve_robot(robot_port)
    elif not rehearse(scenarios, settings, robot=True):
        raise typer.Exit(1)


def _become(module: str, arguments: list[str]) -> None:
    """Replace this process, so that the bridge carries none of the command line's libraries."""
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])
