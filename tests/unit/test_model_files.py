"""A damaged model would load, and then miss. So each is checked, and made again."""

import hashlib

import pytest

from model_kit import hub
from model_kit.cache import converted
from model_kit.errors import SetupError


@pytest.mark.parametrize("damaged", [".onnx", ".weights", ".checksum"])
def test_a_damaged_conversion_is_made_again(tmp_path, damaged):
    written = []

    def write(path):
        written.append(path.write_bytes(b"graph"))
        path.with_suffix(".weights").write_bytes(b"weights")

    path = converted(tmp_path, "encoder", "1", write)
    assert (converted(tmp_path, "encoder", "1", write), len(written)) == (path, 1)
    path.with_suffix(damaged).write_bytes(bytes(7))
    converted(tmp_path, "encoder", "1", write)
    assert (path.with_suffix(".weights").read_bytes(), len(written)) == (b"weights", 2)


def test_a_damaged_download_is_fetched_again_at_the_pinned_revision(tmp_path, monkeypatch):
    blob, asked = tmp_path / hashlib.sha256(b"weights").hexdigest(), []

    def download(model, name, **options):
        asked.append(options)
        (fresh := tmp_path / str(len(asked)) / blob.name).parent.mkdir()
        fresh.write_bytes(b"weights" if len(asked) == 1 else b"noise")
        return fresh

    blob.write_bytes(bytes(7))
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **_options: str(blob))
    monkeypatch.setattr(hub, "hf_hub_download", download)
    assert hub.downloaded("intfloat/e5-small-v2", "model.safetensors").read_bytes() == b"weights"
    assert (asked[0]["force_download"], len(asked[0]["revision"])) == (True, 40)
    with pytest.raises(SetupError, match="arrived damaged"):
        hub.downloaded("intfloat/e5-small-v2", "model.safetensors")
