"""One server at capacity for an hour, with slow and vanishing clients beside its robots.

python -m benchmarks.load [MINUTES] [POSTGRESQL_URL]

It fails on a turn left unanswered, any 5xx but a 503, any error in the server's log, any
request that stays open after its client has gone, or memory that grows.
"""

import asyncio
import statistics
import sys
import time
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.load_clients import AWKWARD, Caller, Tally
from dialogue_server.api import READY
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store
from empathos.bench import script
from empathos.bench.figures import percentile, waits
from empathos.bench.recordings import Source, recording
from robot_bridge.simulator.processes import Child

_AWKWARD_CALLERS = 3
_SAMPLE_SECONDS, _SAMPLES_A_LINE = 5, 12
_PARTS = 6  # of the run. The first is for caches to fill.
_MOST_GROWTH = 0.03  # from the second part to the last
_SETTLE_SECONDS = 60


class Usage(NamedTuple):
    megabytes: float  # resident, less the mapped files that the system may page out
    threads: float
    files: float
    present: float  # open streams


class Server:
    def __init__(self, child: Child) -> None:
        self.url = httpx.URL(child.wait_for_line(READY, None))
        self._process = psutil.Process(child.process.pid)
        self._http = httpx.AsyncClient(base_url=self.url, timeout=None, trust_env=False)

    async def metric(self, name: str, label: str = "") -> Counter[str]:
        """Its samples, summed by that label."""
        text, sums = (await self._http.get("/metrics")).raise_for_status().text, Counter[str]()
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                if sample.name == f"empathos_{name}":
                    sums[sample.labels.get(label, "")] += int(sample.value)
        return sums

    async def still_open(self) -> Counter[str]:
        return await self.metric("open_requests", "route") - Counter(["GET /metrics"])

    async def usage(self) -> Usage:
        streams = sum(n for route, n in (await self.still_open()).items() if "stream" in route)
        memory = self._process.memory_info()
        own = (memory.rss - getattr(memory, "shared", 0)) / 1e6
        return Usage(round(own), self._process.num_threads(), self._process.num_fds(), streams)


async def load(server: Server, store: Store, minutes: float, folder: Path) -> list[str]:
    """Returns what went wrong."""
    recordings = [recording(Source(text, "ljspeech"), False, folder) for text in script.TURNS]
    capacity, tally, usages = (await server.metric("capacity")).total(), Tally(), list[Usage]()
    # The awkward callers contend for the last slot, so that the server is often full.
    casts = [([Caller.talks], 2)] * (capacity - 1) + [(AWKWARD, 8)] * _AWKWARD_CALLERS
    tasks = []
    for number, (ways, rest) in enumerate([*casts, ([Caller.watches_and_reads_nothing], 8)]):
        key = store.keys.create(f"caller-{number}", "robot" if number < len(casts) else "operator")
        caller = Caller(server.url, key, recordings, tally, seed=number)
        tasks.append(asyncio.create_task(caller.keep_visiting([*ways], rest)))

    began = time.monotonic()
    while (seconds := time.monotonic() - began) < 60 * minutes:
        await asyncio.sleep(_SAMPLE_SECONDS)
        usages.append(await server.usage())
        if len(usages) % _SAMPLES_A_LINE == 0:
            turns = (await server.metric("turns_total")).total()
            so_far = f"{turns} turns, {_unanswered(tally)} unanswered  {dict(tally.faults) or ''}"
            print(f"{seconds:5.0f} s  {usages[-1]}  {so_far}", flush=True)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    while await server.still_open() and time.monotonic() < began + seconds + _SETTLE_SECONDS:
        await asyncio.sleep(1)
    print(f"\n{minutes:g} minutes, with room for {capacity} conversations")
    return await _judge_answers(server, tally) + _judge_memory(usages)


async def _judge_answers(server: Server, tally: Tally) -> list[str]:
    statuses, timed = await server.metric("requests_total", "status"), waits(tally.outcomes)
    median, slow = (round(percentile(timed, rank) or 0) for rank in (50, 95))
    unanswered = _unanswered(tally)
    print("Stored turns:", dict(await server.metric("turns_total", "input")))
    print("Statuses, as the server counts them:", dict(sorted(statuses.items())))
    print("Visits:", dict(tally.visits))
    print(f"The robots' {len(tally.outcomes)} turns: {unanswered} unanswered, and a first clause")
    print(f"  after {median} ms at the median and {slow} ms at the 95th percentile")
    print("Once all have gone:", await server.usage())
    wrong = [f"{count} x {fault}" for fault, count in tally.faults.items()]
    wrong += [f"{unanswered} turns unanswered"] if unanswered else []
    wrong += [f"{n} x status {s}" for s, n in statuses.items() if s >= "500" and s != "503"]
    wrong += [f"{n} x {route} still open" for route, n in (await server.still_open()).items()]
    errors = (await server.metric("errors_total")).total()
    return wrong + ([f"{errors} errors in the server's log"] if errors else [])


def _unanswered(tally: Tally) -> int:
    return sum(outcome.first_clause is None for outcome in tally.outcomes)


def _judge_memory(usages: list[Usage]) -> list[str]:
    cuts = [len(usages) * part // _PARTS for part in range(_PARTS + 1)]
    parts = [usages[start:end] for start, end in pairwise(cuts)]
    medians = [Usage(*map(statistics.median, zip(*part, strict=True))) for part in parts]
    for number, median in enumerate(medians, 1):
        print(f"Median of part {number} of {_PARTS}: {median}")
    print("Most:", Usage(*map(max, zip(*usages, strict=True))))
    growth = medians[-1].megabytes / medians[1].megabytes - 1
    print(f"Memory changed by {growth:+.1%} from the second part to the last")
    return ["memory grew"] if growth > _MOST_GROWTH else []


def main(minutes: str = "60", database: str = "") -> None:
    with TemporaryDirectory() as home, closing(Store(Path(home), database)) as store:
        values = Settings().thrown_away_in(home).model_dump(exclude_none=True)
        values |= {"host": "127.0.0.1", "port": 0, "database": database}
        environment = {f"EMPATHOS_{name.upper()}": str(value) for name, value in values.items()}
        with closing(Child("server", ["-m", "empathos", "serve"], environment)) as child:
            wrong = asyncio.run(load(Server(child), store, float(minutes), Path(home)))
    print("\n".join(["FAILED", *wrong]) if wrong else "Passed")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main(*sys.argv[1:])
