"""YAML that people write, read so that each complaint names the file, the line and the fix."""

import codecs
import difflib
import json
import re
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
JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_NUMBERED = re.compile(r" +#[0-9]")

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
    message = problem["msg"].removeprefix("Value error, ")
    message = re.sub(r"^(Input|String) should", "it should", message)
    if problem["type"] == "missing":
        message = "this key is needed: add it"
    elif problem["type"] == "too_long":
        message = f"keep to {problem['ctx']['max_length']:,} of these"
    elif problem["type"] == "tuple_type":
        message = "write a list here, with a dash before each"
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


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            return _within(path, file.read(max_bytes + 1), max_bytes)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error


def text_of(path: Path, saved: bytes) -> str:
    is_wide = saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return saved.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = saved.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}, line {line}: this is not UTF-8: save it as that.") from error


def _within(path: Path, saved: bytes, max_bytes: int) -> bytes:
    if len(saved) > max_bytes:
        raise SetupError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    return saved


def whole_characters(text: str) -> str:
    """JSON spells an emoji as two surrogates. One by itself is no character."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


class _Composer(yaml.BaseLoader):
    def __init__(self, text: bytes, max_depth: int) -> None:
        super().__init__(text)
        self._levels_left = max_depth + 1  # the last holds only text

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        if not self._levels_left:
            raise RecursionError
        self._levels_left -= 1
        node = super().compose_node(parent, index)
        self._levels_left += 1
        return node

    def fetch_double(self) -> None:
        try:
            super().fetch_double()
        except (OverflowError, ValueError) as error:  # from an escape such as \U99999999
            problem = "no character has that number"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark()) from error


class Document:
    """Every value stays a string until its field reads it: `say: No` is a word, not False."""

    def __init__(
        self,
        path: Path,
        saved: bytes | None = None,
        max_bytes: int = MAX_BYTES,
        max_depth: int = _MAX_DEPTH,
    ) -> None:
        """With what is `saved` in it, the path only names the file."""
        self.path, self._max_depth = path, max_depth
        self._lines: dict[Location, int] = {}
        self._characters_left = 2 * max_bytes
        self._unquoted: dict[Location, str] = {}
        self.cut_by_comment: list[Location] = []  # as `Room #4` is
        text = read_bytes(path, max_bytes) if saved is None else _within(path, saved, max_bytes)
        try:
            root = _Composer(text, max_depth).get_single_node()
        except RecursionError as error:
            raise SetupError(f"{path} is nested deeper than the limit of {max_depth}.") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise SetupError(
                f"{path}, line {line}: this is not YAML ({error.problem}): indent with spaces, "
                "use no tabs or no-break spaces, and put quotes around text that holds a colon "
                "or begins with a mark."
            ) from error
        except yaml.YAMLError as error:
            raise SetupError(f"Cannot read {path} as text: save it as UTF-8.") from error
        if root is None:
            raise SetupError(f"{path} is empty: write `key: value` pairs in it, and save it.")
        self.content = self._read(root, ())

    def is_null(self, location: Location) -> bool:
        return self._unquoted.get(location, "quoted").lower() in ("", "~", "null")

    def typed(self, location: Location, content: Any) -> Any:
        """With JSON's numbers, booleans and nulls, for a part that no field will read."""
        if isinstance(content, dict):
            return {key: self.typed((*location, key), value) for key, value in content.items()}
        if isinstance(content, list):
            return [self.typed((*location, n), item) for n, item in enumerate(content)]
        if self.is_null(location):
            return None
        literal = self._unquoted.get(location, "").lower()
        is_literal = literal in ("true", "false") or JSON_NUMBER.fullmatch(literal)
        return json.loads(literal) if is_literal else content

    def validated(self, model: type[Model], content: Any, at: Location | None = None) -> Model:
        """Any mistake is laid `at` that place, if the content is not as the file has it."""
        try:
            return model.model_validate(content)
        except ValidationError as error:
            location, message = _explained(error)
            raise self.complaint(at or location, message) from error

    def complaint(self, location: Sequence[str | int], message: str) -> SetupError:
        around = (tuple(location[:length]) for length in range(len(location), -1, -1))
        line = next((self._lines[outer] for outer in around if outer in self._lines), 1)
        names = _names(location)
        ending = "" if message.endswith("?") else "."
        return SetupError(f"{self.path}, line {line}{names and f' ({names})'}: {message}{ending}")

    def _read(self, node: yaml.Node, location: Location) -> Any:
        self._lines.setdefault(location, node.start_mark.line + 1)
        self._characters_left -= len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        too_many = len(self._lines) > _MAX_VALUES or self._characters_left < 0
        if len(location) > self._max_depth or too_many:
            raise SetupError(f"{self.path} repeats too much through aliases: write it out.")
        if isinstance(node, yaml.SequenceNode):
            return [self._read(item, (*location, n)) for n, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return self._scalar(node, location)
        mapping = {}
        for key, value in node.value:
            name = whole_characters(key.value) if isinstance(key, yaml.ScalarNode) else "?"
            self._characters_left -= len(name)
            self._lines[*location, name] = key.start_mark.line + 1
            if name in mapping:
                raise self.complaint((*location, name), "this key is given twice: keep one")
            mapping[name] = self._read(value, (*location, name))
        return mapping

    def _scalar(self, node: yaml.Node, location: Location) -> str:
        if isinstance(node, yaml.ScalarNode) and not node.style:
            self._unquoted[location], end = node.value, node.end_mark
            if end.buffer and _NUMBERED.match(end.buffer, end.pointer):
                self.cut_by_comment.append(location)
        return whole_characters(node.value)
