"""A server of one's own, for the demo, tests and benchmarks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import httpx

from dialogue_server.api import READY
from dialogue_server.settings import Settings
from robot_bridge.simulator.processes import Child


@contextmanager
def local_server(settings: Settings) -> Iterator[httpx.Client]:
    """Runs `empathos serve` on a free loopback port, with a database that is thrown away."""
    with restartable_server(settings) as (client, _restart):
        yield client


@contextmanager
def restartable_server(settings: Settings) -> Iterator[tuple[httpx.Client, Callable[[], None]]]:
    """With a function that kills it, and starts another on the same port and database."""
    servers: list[Child] = []

    def start(port: int | None) -> httpx.URL:
        values = settings.thrown_away_in(home).model_dump(exclude_none=True)
        values |= {"host": "127.0.0.1", "port": port or 0}
        environment = {f"EMPATHOS_{name.upper()}": str(value) for name, value in values.items()}
        environment["EMPATHOS_NO_KEYLESS_LOOPBACK"] = ""
        servers.append(Child("server", ["-m", "empathos", "serve"], environment))
        # A first download takes as long as it takes.
        return httpx.URL(servers[-1].wait_for_line(READY, None))

    def restart() -> None:
        servers[-1].process.kill()
        servers.pop().close()
        start(url.port)

    with TemporaryDirectory() as home:
        try:
            url = start(None)
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client, restart
        finally:
            for server in servers:
                server.close()
