import gc
import shutil
from contextlib import closing

import pytest

from dialogue_server.store.database import FILE_NAME
from dialogue_server.store.store import Store


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks the objects of every library


@pytest.fixture(autouse=True)
def no_models(monkeypatch, tmp_path_factory):
    """So a test that asks for one fails here, where it would have made this tier slow."""
    monkeypatch.setenv("EMPATHOS_MODELS", str(tmp_path_factory.getbasetemp() / "no models"))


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
def either_store(tmp_path, database, migrated):
    (home := tmp_path / "home").mkdir(0o700)
    if not database:
        shutil.copy(migrated, home)
    with closing(Store(home, database, retention_days=30)) as opened:
        yield opened
