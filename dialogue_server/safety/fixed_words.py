"""What the robot says where no language model is trusted to speak. An operator can reword it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Self

import yaml

from dialogue_server.safety.regions import REGIONS, UNKNOWN, region_of_locale
from dialogue_server.settings import Settings
from dialogue_server.text import sentences_of
from model_kit.errors import SetupError

SHIPPED_WORDS = Path(__file__).with_name("fixed_words.yaml")
_SHIPPED: dict[str, str] = yaml.safe_load(SHIPPED_WORDS.read_bytes())
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_MAX_BYTES = 20_000


@dataclass(frozen=True)
class FixedWords:
    region: str | None
    emergency: str
    helpline: str
    texts: dict[str, str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if (region := settings.region or region_of_locale()) and region not in REGIONS:
            raise SetupError(
                f"There are no numbers for --region {region}: choose from "
                f"{' '.join(sorted(REGIONS))}, or give your own in --fixed-words."
            )
        numbers = REGIONS[region] if region else UNKNOWN
        helpline = (settings.helpline or numbers.helpline).rstrip(". ")
        own = _reworded(settings.fixed_words) if settings.fixed_words else {}
        return cls(region, numbers.emergency, helpline, _SHIPPED | own)

    def __getitem__(self, name: str) -> tuple[str, ...]:
        """Its clauses. They are cut first, since a helpline's name may hold a full stop."""
        numbers = {"{emergency}": self.emergency, "{helpline}": self.helpline}
        sentences = sentences_of(self.texts[name])
        return tuple(_PLACEHOLDER.sub(lambda found: numbers[found[0]], s) for s in sentences)


def _reworded(path: Path) -> dict[str, str]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise SetupError(f"{path} is larger than the limit of {_MAX_BYTES:,} bytes.")
        document = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise SetupError(
            f"{path} is not YAML in UTF-8, with each text in quotes: {cause}"
        ) from error
    if not isinstance(document, yaml.MappingNode):
        raise SetupError(f'{path} needs lines such as: assistance: "Press the red button."')
    texts: dict[str, str] = {}
    for key, value in document.value:
        name = key.value if isinstance(key, yaml.ScalarNode) else ""
        text = value.value.strip() if isinstance(value, yaml.ScalarNode) else ""
        if fault := "this is given twice" if name in texts else _fault_in(name, text):
            raise SetupError(f"{path}, line {key.start_mark.line + 1}: {fault}.")
        texts[name] = text
    return texts


def _fault_in(name: str, text: str) -> str | None:
    if name not in _SHIPPED:
        return f"{name!r} is unknown: did you mean {get_close_matches(name, _SHIPPED, 1, 0)[0]}"
    if not text:
        return f"give {name} some words, in quotes"
    if wrong := {*_PLACEHOLDER.findall(text)} - {"{emergency}", "{helpline}"}:
        return f"{min(wrong)} is unknown: use {{emergency}} or {{helpline}}"
    if name == "doubtful" and not text.endswith("?"):
        return "end it with a question that a person in danger would answer with yes"
    return None
