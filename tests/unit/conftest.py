import pytest


@pytest.fixture(autouse=True)
def no_models(monkeypatch, tmp_path_factory):
    """So a test that asks for one fails here, where it would have made this tier slow."""
    monkeypatch.setenv("EMPATHOS_MODELS", str(tmp_path_factory.getbasetemp() / "no models"))
