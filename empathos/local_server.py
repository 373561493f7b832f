"""A server of one's own, for the demo, tests and benchmarks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

import httpx

from dialogue_server.api import READY
from dialogue_server.settings import Settings
from robot_bridge.simulator.processes import Child


@contextmanager
def local_server(settings: Settings) -> Iterator[httpx.Client]:
    """Runs `empathos serve` on a free loopback port, with a database that is thrown away."""
    with TemporaryDirectory() as home:
        values = settings.model_dump(exclude_none=True) | {
            "host": "127.0.0.1",
            "port": 0,
            "home": home,
        }
        environment = {f"EMPATHOS_{name.upper()}": str(value) for name, value in values.items()}
        with closing(Child("server", ["-m", "empathos", "serve"], environment)) as server:
            url = server.wait_for_line(READY, None)  # a first download takes as long as it takes
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
