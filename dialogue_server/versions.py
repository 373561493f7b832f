"""Which weights are served, and the record of that which each turn points to."""

import hashlib
import logging
import shutil
from collections.abc import Collection
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dialogue_server.settings import LOCAL_SETTINGS, Settings
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError

log = logging.getLogger(__name__)

CONVERTED, _LEARNERS = ".converted", ".learners"


def switched_agents(home: Path) -> list[Path]:
    """Those that `empathos switch` has chosen, of which the last is served."""
    return sorted((home / "agents").glob("*.safetensors"))


def switch_agent(home: Path, weights: Path, learners: Collection[str] = ()) -> None:
    """`learners` are those that it learned from, if the weights have no list beside them."""
    AdapterWeights.load(weights)
    earlier = switched_agents(home)
    if earlier and digest(earlier[-1]) == digest(weights):
        return
    number = max((int(path.stem) for path in earlier if path.stem.isdecimal()), default=0) + 1
    path = home / "agents" / f"{number:04}.safetensors"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        note_learners(path, [*learners, *learners_of(weights)])
        (partial := path.with_suffix(".partial")).touch(0o600)
        Path(shutil.copyfile(weights, partial)).replace(path)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from error


def switch_back(home: Path) -> None:
    if not (earlier := switched_agents(home)):
        raise SetupError("There is nothing to go back from: the shipped agent is served.")
    _erase(earlier[-1])


def retire_agents(home: Path, pseudonym: str) -> None:
    """Erase the switched agents that learned from someone who has withdrawn."""
    for weights in switched_agents(home):
        if pseudonym in learners_of(weights):
            _erase(weights)
            log.warning(
                "Erased %s, which learned from someone who has withdrawn: restart the server, "
                "and delete the run that it came from.",
                weights,
            )


def note_learners(weights: Path, pseudonyms: Collection[str]) -> None:
    """List, beside the weights, the participants whose words they learned from."""
    (listed := weights.with_suffix(_LEARNERS)).touch(0o600)
    listed.write_text("".join(f"{name}\n" for name in sorted(set(pseudonyms))), "utf-8")


def learners_of(weights: Path) -> list[str]:
    listed = weights.with_suffix(_LEARNERS)
    return listed.read_text("utf-8").split() if listed.is_file() else []


def cache_for(settings: Settings) -> Path:
    """For the converted agent. One that learned from people lies beside its weights, and goes
    with them.
    """
    weights = settings.agent_weights
    if not (weights and learners_of(weights)):
        return settings.cache
    with suppress(OSError):  # the conversion itself says what is wrong
        weights.with_suffix(CONVERTED).mkdir(mode=0o700, exist_ok=True)
    return weights.with_suffix(CONVERTED)


def _erase(weights: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(weights.with_suffix(CONVERTED))
    for path in (weights, weights.with_suffix(_LEARNERS)):
        path.unlink(missing_ok=True)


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
