"""`empathos demo`, and `empathos simulate` with scenarios."""

import math
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from dialogue_server.conversation.records import Turn
from dialogue_server.settings import Settings
from empathos.local_server import restartable_server
from empathos.transcript import show, show_affect, show_behaviour, show_causes
from model_kit.errors import SetupError
from robot_bridge.launch import NO_QI
from robot_bridge.simulator.pepper import qi_is_installed
from robot_bridge.simulator.player import Result, play, sound_of
from robot_bridge.simulator.rig import Venue
from robot_bridge.simulator.scenario import Scenario, load_scenario
from robot_bridge.simulator.stages import Outcome, stream_stage

Named = tuple[str, Scenario]
_LOG_LINES = 12  # of the bridge, which mostly say why a step was missed


@dataclass(frozen=True)
class Staging:
    robot: bool = True
    jobs: int = 1
    bridge_command: list[str] | None = None
    junit: Path | None = None
    timelines: Path | None = None


def rehearse(paths: list[Path], settings: Settings, staging: Staging) -> bool:
    """Play each scenario as a new conversation. Whether every expectation was met."""
    scenarios = load_scenarios(paths, settings.data)
    if staging.robot and not qi_is_installed():
        if not all(_needs_no_robot(scenario) for _, scenario in scenarios):
            raise SetupError(NO_QI)
        print("`qi` has no wheel for this platform, so there is no simulated Pepper.")
        staging = replace(staging, robot=False)
    _make_folders(staging)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the server would outlive this
    results = []
    with own_venue(settings) as venue:
        venue = replace(venue, bridge_command=staging.bridge_command or venue.bridge_command)
        for result in _played(scenarios, venue, staging):
            results.append(result)
            for miss in result.misses:
                show("  MISS", miss, "bold red")
            for line in result.log[-_LOG_LINES:] if result.misses else ():
                show("  bridge", line)
    _write_reports(results, staging)
    failed = [result.name for result in results if result.misses]
    if len(results) > 1 or failed:
        print(f"\n{len(results) - len(failed)} of {len(results)} scenarios passed.", *failed)
    return not failed


@contextmanager
def own_venue(settings: Settings) -> Iterator[Venue]:
    with restartable_server(settings) as (server, restart):
        yield Venue(server, restart)


def load_scenarios(paths: list[Path], data: Path) -> list[Named]:
    """A folder stands for the scenarios in it. Their sounds are read now, to fail early."""
    scenarios = []
    for path in paths:
        files = sorted([*path.glob("*.yaml"), *path.glob("*.yml")]) if path.is_dir() else [path]
        if not files:
            raise SetupError(f"{path} holds no .yaml file.")
        scenarios += [(file.name, load_scenario(file, data)) for file in files]
    for step in (step for _, scenario in scenarios for step in scenario.steps if step.audio):
        sound_of(step)
    return scenarios


def play_together(scenarios: list[Named], venue: Venue, jobs: int) -> Iterator[Result]:
    """Each as it ends. Those that restart the server come last, and alone."""
    pool = ThreadPoolExecutor(jobs)
    try:
        playing = [pool.submit(play, n, s, venue) for n, s in scenarios if not s.restarts_server]
        yield from (future.result() for future in as_completed(playing))
    finally:
        pool.shutdown(cancel_futures=True)
    yield from (play(name, s, venue) for name, s in scenarios if s.restarts_server)


def _played(scenarios: list[Named], venue: Venue, staging: Staging) -> Iterator[Result]:
    if staging.robot and staging.jobs > 1:
        for result in play_together(scenarios, venue, staging.jobs):
            show("FAIL" if result.misses else "pass", f"{result.name} ({result.seconds:.0f} s)")
            yield result
        return
    for name, scenario in scenarios:
        if staging.robot:
            print(f"\n{name}: speech -> simulated Pepper -> bridge -> server -> Pepper", flush=True)
            yield play(name, scenario, venue, _show_outcome)
        else:
            print(f"\n{name}: speech -> the server's stream", flush=True)
            yield _play_without_robot(name, scenario, venue)


def _needs_no_robot(scenario: Scenario) -> bool:
    of_the_robot = {"says", "says_once", "never_says", "gesture", "eyes", "tablet", "log", "state"}
    return bool(scenario.steps) and all(
        step.is_speech
        and not step.during
        and not step.expect.model_fields_set & {*of_the_robot, "order", "never", "turns"}
        for step in scenario.steps
    )


def _play_without_robot(name: str, scenario: Scenario, venue: Venue) -> Result:
    result = Result(name)
    with stream_stage(venue.server) as speak:
        for step in scenario.steps:
            sound = sound_of(step)
            assert sound is not None
            outcome = speak(sound, step.say or "")
            _show_outcome(outcome)
            result.misses += step.expect.misses(outcome.turn)
    return result


def _make_folders(staging: Staging) -> None:
    for folder in filter(None, (staging.timelines, staging.junit and staging.junit.parent)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"Cannot write to {folder}: {error.strerror}.") from error


def _write_reports(results: list[Result], staging: Staging) -> None:
    if not (staging.junit or staging.timelines):
        return
    from robot_bridge.simulator.reports import draw_timeline, write_junit

    try:
        if staging.junit:
            write_junit(results, staging.junit)
        for result in results:
            if staging.timelines and result.journal:
                draw_timeline(result, staging.timelines / f"{Path(result.name).stem}.png")
    except OSError as error:
        raise SetupError(f"Cannot write {error.filename}: {error.strerror}.") from error


def _show_outcome(outcome: Outcome) -> None:
    turn = Turn.model_validate(outcome.turn)
    print()
    show("Heard", turn.heard, "bold")
    show_affect(turn.affect)
    show_causes(turn.causes)
    show("Pepper", turn.reply, "bold")
    show_behaviour(turn.behaviour, outcome.gestures)
    if not math.isnan(wait := outcome.seconds_to_first_word):
        show("  after", f"{wait:.2f} s from the last sound to the first word")
