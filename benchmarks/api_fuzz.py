"""Schemathesis over the OpenAPI document of a server with the real models. It fails on any 5xx."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from dialogue_server.settings import Settings
from empathos.local_server import local_server

_CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"
_PATIENTLY = "--suppress-health-check all --warnings off --request-timeout 120"


def live_ids(server: httpx.Client) -> dict[str, object]:
    """With made-up ids, few requests would get past a 404."""
    server.post("/v1/studies", json={"name": "fuzzed", "conditions": ["fused"]}).raise_for_status()
    consent = {"consent": {"take_part": True}}
    pseudonym = server.post("/v1/studies/fuzzed/participants", json=consent).json()["id"]
    session_id = server.post("/v1/sessions", json={"participant": pseudonym}).json()["id"]
    turn = server.post(f"/v1/sessions/{session_id}/turns", json={"text": "My dog died."})
    index = turn.raise_for_status().json()["index"]
    return {"session_id": session_id, "name": "fuzzed", "pseudonym": pseudonym, "index": index}


def fuzz(server: httpx.Client, ids: dict[str, object], flags: str) -> int:
    """Returns its exit status. Whatever the `ids` name is spared deletion."""
    with TemporaryDirectory() as folder:
        values = (f'"path.{name}" = {json.dumps(value)}' for name, value in ids.items())
        Path(folder, "schemathesis.toml").write_text("\n".join(["[parameters]", *values]))
        document = str(server.base_url.join("/openapi.json"))
        command = [sys.executable, "-m", "schemathesis.cli", "run", document, "--checks", _CHECKS]
        command += _PATIENTLY.split()
        command += ["--exclude-method", "DELETE"] if ids else []
        return subprocess.run([*command, *flags.split()], cwd=folder).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=180, help="of each of the two runs")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    flags = f"--max-time {options.seconds} --seed {options.seed} --continue-on-failure"
    with local_server(Settings(max_requests_per_minute=10**6)) as client:
        sys.exit(fuzz(client, live_ids(client), flags) | fuzz(client, {}, flags))
