import gc
import io
import os
import shutil
import socket
import uuid
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import lanes
import pytest
from hypothesis import settings as hypothesis_settings

from audio_affect.sound import decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.settings import Settings
from dialogue_server.store.database import FILE_NAME
from dialogue_server.store.store import Store
from empathos.demo.rehearsal import own_venue
from model_kit.heap import give_back_freed_memory

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis_settings.load_profile("seeded")
# An index that the developer has imported must not change any reply.
os.environ["EMPATHOS_CONCEPTNET"] = str(Path(__file__).with_name("no ConceptNet"))
# Nor may a test reach the developer's own records or webhook.
os.environ |= {"EMPATHOS_DATABASE": "", "EMPATHOS_CRISIS_WEBHOOK": "", "EMPATHOS_KEY": ""}
# The default writer takes minutes and gigabytes, so only its own tests ask for it.
os.environ |= {"EMPATHOS_WRITER": "small", "EMPATHOS_REGION": "GB"}


def pytest_collection_modifyitems(items):
    lanes.arrange(items)


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks the objects of every library
    lanes.give_way_if_patient()  # only now, since every worker waits for the last to collect


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    return lanes.LaneScheduling(config, log) if config.getvalue("dist") == "loadgroup" else None


@pytest.fixture(scope="session")
def shared_venue():
    with closing(_SharedVenue()) as shared:
        yield shared


class _SharedVenue:
    """The real server, with the shipped models, kept from one file to the next."""

    def __init__(self):
        self._stack, self._venue = ExitStack(), None

    def open(self):
        helpline = "Childline on 0800 1111"
        settings = Settings(device="cpu", helpline=helpline, max_requests_per_minute=100_000)
        self._venue = self._venue or self._stack.enter_context(own_venue(settings))
        return self._venue

    def close(self):
        self._venue = None
        self._stack.close()


@pytest.fixture(scope="module", autouse=True)
def memory_freed(request, shared_venue):
    """A file that needs no server may need its 2 GB, and another worker this file's models'."""
    own = (item for item in request.session.items if item.path == request.path)
    if not any({"empathos_venue", "simulate"} & {*item.fixturenames} for item in own):
        shared_venue.close()
    yield
    if "models" in request.path.parts[-3:]:
        gc.collect()
        give_back_freed_memory()


@pytest.fixture(scope="module")
def empathos_venue(shared_venue):
    return shared_venue.open()


@pytest.fixture(scope="module")
def server(empathos_venue):
    return empathos_venue.server


@pytest.fixture
def session(server):
    return "/v1/sessions/" + server.post("/v1/sessions").json()["id"]


@pytest.fixture(scope="session")
def wav():
    return cache(Synthesiser().wav)


@pytest.fixture(scope="session")
def speech(wav):
    return lambda text: decode(io.BytesIO(wav(text)))


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """An empty database. Copying it takes a tenth of the time of every migration."""
    home = tmp_path_factory.mktemp("migrated")
    Store(home).close()
    return home / FILE_NAME


@pytest.fixture
def store(tmp_path, migrated):
    shutil.copy(migrated, tmp_path)
    with closing(Store(tmp_path)) as opened:
        yield opened


@pytest.fixture
def postgresql():
    """The URL of an empty database."""
    if not (server := os.environ.get("EMPATHOS_TEST_POSTGRESQL")):
        pytest.skip("needs the PostgreSQL of .ci/run: set EMPATHOS_TEST_POSTGRESQL")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{server.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """What `--database` is set to."""
    return request.getfixturevalue("postgresql") if request.param == "postgresql" else None


@pytest.fixture
def either_store(tmp_path, database, migrated):
    (home := tmp_path / "home").mkdir(0o700)
    if not database:
        shutil.copy(migrated, home)
    with closing(Store(home, database, retention_days=30)) as opened:
        yield opened


@pytest.fixture
def silent_port():
    """Accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="session")
def corpora():
    data = Path(os.environ.get("EMPATHOS_DATA") or Path(__file__).parents[2] / "shared/data")
    if not (data / "speech").is_dir():
        pytest.skip("needs the corpora: set EMPATHOS_DATA")
    return data
