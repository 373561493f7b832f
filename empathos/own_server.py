"""A server for scenarios, which they may kill and start again."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import httpx

from dialogue_server.api import READY
from dialogue_server.settings import Settings
from robot_bridge.simulator.processes import Child
from robot_bridge.simulator.rig import Venue


@contextmanager
def own_venue(settings: Settings) -> Iterator[Venue]:
    """On a free loopback port, with a database that outlasts a restart and is then thrown away."""
    servers: list[Child] = []

    def start(port: int | None) -> httpx.URL:
        values = settings.model_dump(exclude_none=True)
        values |= {"host": "127.0.0.1", "port": port or 0, "home": home}
        environment = {f"EMPATHOS_{name.upper()}": str(value) for name, value in values.items()}
        servers.append(Child("server", ["-m", "empathos", "serve"], environment))
        return httpx.URL(servers[-1].wait_for_line(READY, None))

    def restart() -> None:
        servers[-1].process.kill()
        servers.pop().close()
        start(url.port)

    with TemporaryDirectory() as home:
        try:
            url = start(None)
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield Venue(client, restart)
        finally:
            for server in servers:
                server.close()
