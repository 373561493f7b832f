"""The files under deploy/, and the folder of models for a lab without the internet."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from dialogue_server.settings import Settings
from empathos.cli import offline
from empathos.cli.main import app
from model_kit import hub
from model_kit.errors import SetupError

ROOT = Path(__file__).parents[2]
COMPOSE = shutil.which("docker-compose")


def composed(folder, *flags):
    """Away from the developer's own .env."""
    command = [COMPOSE, "-f", ROOT / "docker-compose.yml", "--project-directory", folder, *flags]
    command += ["config", "--format", "json"]
    result = subprocess.run(command, env={"HOME": folder}, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


@pytest.mark.skipif(not COMPOSE, reason="needs docker-compose, which .ci/run installs")
def test_compose_accepts_each_profile_and_passes_on_the_settings(tmp_path):
    plain = {"server", "pepper", "bridge"}
    assert composed(tmp_path).keys() == plain
    added = {"gpu": {"gpu", "writer"}, "robot": {"robot"}}
    added["fleet"] = {"server-one", "server-two", "proxy", "database", "writer"}
    for profile, names in added.items():
        assert composed(tmp_path, "--profile", profile).keys() == plain | names

    (tmp_path / ".env").write_text("EMPATHOS_DRAFTS=1\nMODELS=./kept\nPOSTGRES_PASSWORD=p@ss/\n")
    services = composed(tmp_path, "--profile", "*")
    for name in ("server", "gpu", "server-one", "server-two"):
        settings, volumes = services[name]["environment"], services[name]["volumes"]
        mounted = {volume["target"]: volume["source"] for volume in volumes}
        assert mounted[settings["EMPATHOS_MODELS"]] == str(tmp_path / "kept")
        assert settings["EMPATHOS_DRAFTS"] == "1"
        assert int(services[name]["stop_grace_period"].rstrip("s")) > Settings().shutdown_seconds
    assert services["server-one"]["environment"]["PGPASSWORD"] == "p@ss/"
    assert {p["host_ip"] for s in services.values() for p in s.get("ports", [])} == {"127.0.0.1"}


@pytest.mark.skipif(not COMPOSE, reason="needs docker-compose, which .ci/run installs")
def test_each_image_is_built_once_by_a_service_that_its_users_start(tmp_path):
    services = composed(tmp_path, "--profile", "*")
    ours = {name: s for name, s in services.items() if s["image"].startswith("empathos:")}
    for name, service in ours.items():
        (builder,) = (n for n, s in ours.items() if s["image"] == service["image"] and "build" in s)
        assert builder in (name, *service.get("depends_on", ()))


@pytest.mark.skipif(not COMPOSE, reason="needs docker-compose, which .ci/run installs")
def test_the_gpu_and_the_fleet_write_with_vllm_or_an_adapter_or_without_it(tmp_path):
    def writers(*variables):
        (tmp_path / ".env").write_text("\n".join(variables))
        services = composed(tmp_path, "--profile", "*")
        chosen = (services[name]["environment"] for name in ("gpu", "server-one", "server-two"))
        (pair,) = {(s["EMPATHOS_WRITER"], s["EMPATHOS_WRITER_MODEL"]) for s in chosen}
        return services["writer"], Settings(writer=pair[0], writer_model=pair[1])

    vllm, settings = writers()
    model, *flags = vllm["command"]
    assert (settings.writer, settings.writer_model) == ("http://writer:8000/v1", model)
    assert flags[flags.index("--revision") + 1] == hub._REVISIONS[model]
    template = flags[flags.index("--default-chat-template-kwargs") + 1]
    assert (json.loads(template), "ports" in vllm) == ({"enable_thinking": False}, False)

    manual = (ROOT / "docs/deploy.md").read_text()
    vllm, settings = writers(re.search(r"```sh\n(ADAPTERS=.*?)```", manual, re.S)[1])
    assert vllm["command"][-1] == f"{settings.writer_model}=/adapters/mine"
    assert vllm["volumes"][1]["source"] == str(tmp_path / "adapters")

    vllm, settings = writers("WRITERS=0", "EMPATHOS_WRITER=small")
    assert (vllm["deploy"]["replicas"], settings.writer) == (0, "small")


def test_an_image_is_given_every_package():
    included = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    sent = (ROOT / "deploy/Dockerfile.dockerignore").read_text().split()
    assert {f"!{name.rstrip('*')}" for name in included["packages"]["find"]["include"]} <= {*sent}


def test_the_models_folder_is_filled_once_and_then_takes_the_place_of_the_hub(
    tmp_path, monkeypatch
):
    def downloaded(model, name):
        asked.append((model, name))
        (tmp_path / "download").write_text(f"{model} {name}")
        return tmp_path / "download"

    asked, folder = [], tmp_path / "my models"
    monkeypatch.setattr(hub, "downloaded", downloaded)
    monkeypatch.setenv("EMPATHOS_MODELS", str(folder))
    files = offline.served_files(Settings())
    with pytest.raises(SetupError, match="empathos models"):
        hub.model_file(*files[0])
    for _ in range(2):
        app(["models", str(folder)], standalone_mode=False)
    assert [hub.model_file(*file).read_text() for file in files] == [*map(" ".join, files)]
    assert asked == files
    with pytest.raises(SetupError, match="Cannot write"):
        app(["models", str(tmp_path / "download")], standalone_mode=False)


@pytest.mark.parametrize("package", ["audio_affect", "dialogue_server", "model_kit"])
def test_onnx_runtime_is_told_to_send_no_telemetry_before_it_loads(package):
    code = f"import os, sys, {package}; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env={}).split()
    assert (printed[0], b"onnxruntime" in printed) == (b"1", False)
