"""Which weights are served, and the record of that which each turn points to."""

import hashlib
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dialogue_server.settings import LOCAL_SETTINGS, Settings
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError


def switched_agents(home: Path) -> list[Path]:
    """Those that `empathos switch` has chosen, of which the last is served."""
    return sorted((home / "agents").glob("*.safetensors"))


def switch_agent(home: Path, weights: Path) -> None:
    AdapterWeights.load(weights)
    earlier = switched_agents(home)
    if earlier and digest(earlier[-1]) == digest(weights):
        return
    path = home / "agents" / f"{len(earlier) + 1:04}.safetensors"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        Path(shutil.copyfile(weights, path.with_suffix(".partial"))).replace(path)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from error


def switch_back(home: Path) -> None:
    if not (earlier := switched_agents(home)):
        raise SetupError("There is nothing to go back from: the shipped agent is served.")
    earlier[-1].unlink()


def with_switched_agent(settings: Settings) -> Settings:
    """`--agent-weights` has the last word."""
    chosen = settings.agent_weights or next(reversed(switched_agents(settings.home)), None)
    return settings.model_copy(update={"agent_weights": chosen})


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def setup_of(settings: Settings, weights: dict[str, Path], facts: dict[str, Any]) -> dict[str, Any]:
    """Without paths and addresses, which name users and hold passwords."""
    plain = settings.model_dump(exclude=set(LOCAL_SETTINGS), exclude_none=True)
    return {
        "release": version("empathos"),
        "settings": {name: value for name, value in plain.items() if not isinstance(value, Path)},
        "weights": {part: digest(path) for part, path in weights.items()},
        **facts,
    }
