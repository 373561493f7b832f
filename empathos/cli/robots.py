"""The commands for robots, real and simulated."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from dialogue_server.settings import LOCAL_SETTINGS, Settings
from empathos.cli.flags import with_flags

# A server of one's own has a port and a database of its own.
_SERVER = [name for name in Settings.model_fields if name not in LOCAL_SETTINGS]


def add_commands(app: typer.Typer) -> None:
    own_flags = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command()(demo)
    app.command(add_help_option=False, context_settings=own_flags)(bridge)
    app.command(add_help_option=False, context_settings=own_flags)(doctor)
    app.command(context_settings=own_flags)(package)
    app.command()(simulate)


@with_flags("settings", Settings, *(name for name in _SERVER if name != "data"))
def demo(
    settings: Settings,
    robot: Annotated[bool, typer.Option(help="Go through the simulated Pepper.")] = True,
) -> None:
    """Play a spoken conversation with a simulated Pepper, end to end."""
    from empathos.demo.rehearsal import Staging, rehearse
    from robot_bridge.simulator.scenario import DEMO

    if not rehearse([DEMO], settings, Staging(robot)):
        raise typer.Exit(1)


def bridge(context: typer.Context) -> None:
    """Drive a robot: --robot URL --server URL."""
    _become("robot_bridge", context.args)


def doctor(context: typer.Context) -> None:
    """Check a robot before its first conversation: --robot URL."""
    _become("robot_bridge.doctor", context.args)


def package(
    context: typer.Context,
    server: Annotated[
        str, typer.Option(envvar="EMPATHOS_SERVER", help="As the robot will reach it.")
    ] = "http://127.0.0.1:8000",
    profile: Annotated[
        str, typer.Option(envvar="EMPATHOS_PROFILE", help="default, children, or a YAML file.")
    ] = "default",
    key: Annotated[
        str, typer.Option(envvar="EMPATHOS_KEY", help="A robot key, which the package will hold.")
    ] = "",
    out: Annotated[Path, typer.Option(help="For the package.")] = Path("empathos.pkg"),
) -> None:
    """Build the bridge for a robot's head. Any other flag is kept for `empathos bridge`."""
    from empathos.cli.packaging import build_package

    build_package(server, profile, [*(["--key", key] if key else []), *context.args], out)
    print(f"Wrote {out}. docs/robot.md says how to install it.")


@with_flags("settings", Settings, *_SERVER)
def simulate(
    settings: Settings,
    scenarios: Annotated[list[Path] | None, typer.Argument(help="YAML files or folders.")] = None,
    robot_port: Annotated[int, typer.Option(min=0, max=65535, envvar="EMPATHOS_ROBOT_PORT")] = 9559,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Scenarios to play at once.")] = 1,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML to this file.")] = None,
    timelines: Annotated[Path | None, typer.Option(help="Draw each in this folder.")] = None,
    bridge_command: Annotated[str, typer.Option(help="Starts a bridge of your own.")] = "",
) -> None:
    """Run scenarios, and exit with 1 on a miss. With none, just serve a simulated Pepper."""
    from empathos.demo.rehearsal import Staging, rehearse
    from empathos.demo.simulation import serve_robot

    try:
        staging = Staging(True, jobs, shlex.split(bridge_command), junit, timelines)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--bridge-command") from error
    if not scenarios:
        serve_robot(robot_port)
    elif not rehearse(scenarios, settings, staging):
        raise typer.Exit(1)


def _become(module: str, arguments: list[str]) -> None:
    """Replace this process, so that the bridge carries none of the command line's libraries."""
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])
