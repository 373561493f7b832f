"""Starting a system, and watching its memory."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from dialogue_server.settings import Settings
from empathos.local_server import local_server

Launch = Callable[[], AbstractContextManager[str]]  # yields the URL once it is ready


@contextmanager
def empathos(settings: Settings) -> Iterator[str]:
    with local_server(settings) as server:
        yield str(server.base_url)


@dataclass(frozen=True)
class Running:
    url: str
    start_seconds: float
    processes: list[psutil.Process]

    def memory_mb(self) -> float:
        return sum(process.memory_info().rss for process in self.processes) / 1e6

    def peak_memory_mb(self) -> float:
        """Linux keeps each process's peak, at no cost to it. Elsewhere this is the present use."""
        if not psutil.LINUX:
            return self.memory_mb()
        statuses = "".join(Path(f"/proc/{p.pid}/status").read_text() for p in self.processes)
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) * 1024 / 1e6


def prepare(launch: Launch) -> None:
    """A first start downloads and converts, which must count in neither time nor memory."""
    with launch():
        pass


@contextmanager
def started(launch: Launch) -> Iterator[Running]:
    others, began = set(psutil.Process().children(recursive=True)), time.monotonic()
    with launch() as url:
        seconds = time.monotonic() - began
        yield Running(url, seconds, list(set(psutil.Process().children(recursive=True)) - others))
