"""YAML that people write, read so that each complaint names the file, the line and the fix."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from model_kit.errors import SetupError

MAX_BYTES = 100_000
_MAX_DEPTH = 12
_MAX_VALUES = 50_000  # aliases could make millions of a small file

Location = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")
OneOrMore = Annotated[
    list[Item], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Mistake(ValueError):
    """`below` leads from the value being checked to the part of it that is wrong."""

    def __init__(self, message: str, *below: str | int) -> None:
        super().__init__(message)
        self.below = below


def unknown(kind: str, word: str, choices: Iterable[str], *below: str | int) -> Mistake:
    choices = list(choices)
    near = difflib.get_close_matches(word.lower(), [choice.lower() for choice in choices], 1)
    if near:
        meant = next(choice for choice in choices if choice.lower() == near[0])
        return Mistake(f"unknown {kind} `{word}`: did you mean `{meant}`?", *below)
    return Mistake(f"unknown {kind} `{word}`: use one of {', '.join(choices)}", *below)


def first_problem(error: ValueError) -> str:
    """In one line, for what was not read from a file."""
    if not isinstance(error, ValidationError):
        return str(error).rstrip(".")
    location, message = _explained(error)
    return f"{_names(location)}: {message}" if location else message


def _explained(error: ValidationError) -> tuple[Location, str]:
    problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    location = tuple(part for part in problem["loc"] if part != "[key]")
    if isinstance(cause, Mistake):
        return (*location, *cause.below), str(cause)
    message = problem["msg"].replace("Input should", "it should").removeprefix("Value error, ")
    if problem["type"] == "missing":
        message = "this key is needed: add it"
    elif isinstance(problem["input"], str):
        message = f"`{problem['input']:.40}` will not do: {message}"
    return location, message


def _names(location: Sequence[str | int]) -> str:
    return " > ".join(str(part + 1 if isinstance(part, int) else part) for part in location)


def one_of(kind: str, choices: Iterable[str]) -> AfterValidator:
    known = list(choices)

    def check(word: str) -> str:
        if word not in known:
            raise unknown(kind, word, known)
        return word

    return AfterValidator(check)


class Section(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            raise Mistake(f"write `key: value` pairs here, from {', '.join(cls.model_fields)}")
        for key in given:
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields, key)
        return given


class Document:
    """Every value stays a string until its field reads it: `say: No` is a word, not False."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Location, int] = {}
        try:
            with path.open("rb") as file:
                text = file.read(MAX_BYTES + 1)
            if len(text) > MAX_BYTES:
                raise SetupError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
            self._refuse_deep_nesting(text)
            root = yaml.compose(text, yaml.BaseLoader)
        except OSError as error:
            raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise SetupError(
                f"{path}, line {line}: this is not YAML ({error.problem}): indent with spaces, "
                "use no tabs or no-break spaces, and put quotes around text that holds a colon."
            ) from error
        except yaml.YAMLError as error:
            raise SetupError(f"Cannot read {path} as text: save it as UTF-8.") from error
        if root is None:
            raise SetupError(f"{path} is empty: write `key: value` pairs in it, and save it.")
        self.content = self._read(root, ())

    def validated(self, model: type[Model], content: Any) -> Model:
        try:
            return model.model_validate(content)
        except ValidationError as error:
            raise self.complaint(*_explained(error)) from error

    def complaint(self, location: Sequence[str | int], message: str) -> SetupError:
        around = (tuple(location[:length]) for length in range(len(location), -1, -1))
        line = next((self._lines[outer] for outer in around if outer in self._lines), 1)
        names = _names(location)
        ending = "" if message.endswith("?") else "."
        return SetupError(f"{self.path}, line {line}{names and f' ({names})'}: {message}{ending}")

    def _refuse_deep_nesting(self, text: bytes) -> None:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise SetupError(f"{self.path} is nested deeper than the limit of {_MAX_DEPTH}.")

    def _read(self, node: yaml.Node, location: Location) -> Any:
        self._lines.setdefault(location, node.start_mark.line + 1)
        if len(location) > _MAX_DEPTH or len(self._lines) > _MAX_VALUES:
            raise SetupError(f"{self.path} repeats too much through aliases: write it out.")
        if isinstance(node, yaml.SequenceNode):
            return [self._read(item, (*location, n)) for n, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        mapping = {}
        for key, value in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else "?"
            self._lines[*location, name] = key.start_mark.line + 1
            if name in mapping:
                raise self.complaint((*location, name), "this key is given twice: keep one")
            mapping[name] = self._read(value, (*location, name))
        return mapping
