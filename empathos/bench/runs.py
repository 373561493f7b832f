"""The three measurements, from the settings to the files."""

import asyncio
import json
import logging
import platform
from functools import partial
from pathlib import Path

import psutil
from matplotlib.figure import Figure

from dialogue_server.agent.devices import resolve_device
from dialogue_server.settings import LOCAL_SETTINGS, Settings
from empathos.bench import crowd, growth, plots, race, recordings, systems, tables
from empathos.bench.figures import Figures
from empathos.bench.floor import floor
from empathos.bench.peers import launch
from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def run_race(
    settings: Settings,
    names: list[str],
    counts: tuple[int, int],
    pipecat_python: Path | None,
    llama_server: str,
    out: Path,
) -> None:
    if names != ["empathos"]:
        if settings.device == "cuda":
            raise SetupError("The peers run on the CPU: with --device cuda, add --system empathos.")
        settings = settings.model_copy(update={"device": "cpu"})
    launches: dict[str, systems.Launch] = {
        "empathos": partial(systems.empathos, settings),
        "plain": partial(launch.plain, settings),
        "pipecat": partial(launch.pipecat, settings, pipecat_python, llama_server),
    }
    data = _corpora(settings)
    for name in reversed(names):  # the likeliest to be missing first
        log.info("Checking that %s starts", tables.NAMES[name])
        systems.prepare(launches[name])
    turns = recordings.prepared(*counts, data, settings.cache)
    warm_up = recordings.warm_up(settings.cache)
    runs = {name: race.run(tables.NAMES[name], launches[name], warm_up, turns) for name in names}
    results: Figures = {"systems": runs}
    if "pipecat" in runs:
        results["llama_server"] = launch.llama_build(llama_server)
    if "empathos" in runs and resolve_device(settings.device) == "cpu":
        timed = [turn for turn in runs["empathos"]["turns"] if turn["wait_ms"] is not None]
        results["floor"] = floor(settings, [t["first_clause"] for t in timed if not t["paused"]])
    _write(out / "race", settings, results, tables.race_table(results), plots.race_plot(results))


def run_robots(
    settings: Settings, counts: list[int], turns: int, seconds: float, out: Path
) -> None:
    ours, points = partial(systems.empathos, settings), []
    played = recordings.prepared(turns, 0, _corpora(settings), settings.cache)
    systems.prepare(ours)
    for robots in counts:
        # A server for each point, so that none inherits another's backlog or peak.
        with systems.started(ours) as server:
            race.warm(server.url, recordings.warm_up(settings.cache))
            point = asyncio.run(crowd.crowd(server.url, played, robots, seconds))
            points.append({"peak_memory_mb": server.peak_memory_mb()} | point)
    results = {"seconds": seconds, "points": points}
    table, plot = tables.robots_table(results), plots.robots_plot(results)
    _write(out / "robots", settings, results, table, plot)


def run_growth(settings: Settings, turns: int, repeats: int, out: Path) -> None:
    ours = partial(systems.empathos, settings)
    stories = [recordings.story(seconds, settings.cache) for seconds in growth.LENGTHS]
    systems.prepare(ours)
    with systems.started(ours) as server:
        typed = asyncio.run(growth.long_conversation(server, turns))
    with systems.started(ours) as server:
        race.warm(server.url, recordings.warm_up(settings.cache))
        spoken = [growth.long_utterance(server, story, repeats) for story in stories]
    results = {"windows": growth.windows(typed), "utterances": spoken, "turns": typed}
    table, plot = tables.growth_table(results), plots.growth_plot(results)
    _write(out / "growth", settings, results, table, plot)


def _corpora(settings: Settings) -> Path | None:
    if recordings.has_corpora(settings.data):
        return settings.data
    if "data" in settings.model_fields_set:
        raise SetupError(
            f"{settings.data} lacks {' or '.join(recordings.CORPORA)}: run `empathos data "
            "fetch`, or leave out --data and EMPATHOS_DATA to use synthesised speech alone."
        )
    return None


def _write(stem: Path, settings: Settings, results: Figures, table: str, plot: Figure) -> None:
    about = {
        "machine": {"platform": platform.platform(), "cores": psutil.cpu_count(logical=False)},
        "device": resolve_device(settings.device),
        "settings": settings.model_dump(mode="json", exclude=set(LOCAL_SETTINGS)),
    }
    stem.with_suffix(".json").write_text(json.dumps(about | results, indent=1), "utf-8")
    stem.with_suffix(".md").write_text(table + "\n", "utf-8")
    plot.savefig(stem.with_suffix(".png"), dpi=110)
    print(f"{table}\n\nWrote {stem}.md, .json and .png")
