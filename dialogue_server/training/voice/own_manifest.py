"""A lab's own rated recordings, listed in a CSV file. docs/voice.md gives the columns."""

import csv
import io
import math
import unicodedata
from pathlib import Path

from audio_affect.head import PORTRAYALS
from dialogue_server.affect.circumplex import Point
from dialogue_server.training.spreadsheets import delimiter_of
from dialogue_server.training.voice.recordings import OWN, Recording, in_folds
from dialogue_server.training.voice.targets import NAMES, POINTS, portrayed
from model_kit.errors import SetupError

_MAX_BYTES = 20_000_000
_TITLE_ROWS = 10
_COLUMNS = ("path", "speaker", "valence", "arousal", "emotion", "sex", "age", "transcript")
_EMOTIONS = NAMES | {name: name for name in PORTRAYALS} | {"happy": "joyful"}


def own_recordings(path: Path) -> list[Recording]:
    clips: dict[Path, Recording] = {}
    for number, row in _rows(path):
        try:
            clip = _recording(row, path.parent)
            if clip.path in clips:
                raise ValueError(f"{row['path']} is listed twice: give its mean rating once")
        except (ValueError, OSError) as error:
            raise SetupError(f"{path}, row {number}: {error}.") from error
        clips[clip.path] = clip
    if not clips:
        raise SetupError(f"{path} lists no recordings.")
    return in_folds(list(clips.values()))


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise SetupError(f"{path} is larger than the limit of {_MAX_BYTES:,} bytes.")
        text = path.read_text("utf-8-sig")
        delimiter = delimiter_of(text, _COLUMNS)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in reader]
        for start, row in enumerate(rows[:_TITLE_ROWS], 1):
            if {"path", "speaker"} <= {*(header := [cell.casefold() for cell in row])}:
                return _under(header, list(enumerate(rows, 1))[start:], path)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeError, csv.Error) as error:
        raise SetupError(f"{path} is not a CSV file in UTF-8: save it as CSV UTF-8.") from error
    raise SetupError(f"{path} needs a row of headings with `path` and `speaker`, as CSV UTF-8.")


def _under(
    header: list[str], rows: list[tuple[int, list[str]]], path: Path
) -> list[tuple[int, dict[str, str]]]:
    if twice := [name for name in _COLUMNS if header.count(name) > 1]:
        raise SetupError(f"{path} has two columns headed {twice[0]!r}: keep one.")
    if long := [number for number, row in rows if any(row[len(header) :])]:
        raise SetupError(f"{path}, row {long[0]}: has more cells than headings: quote any commas.")
    blank = dict.fromkeys(_COLUMNS, "")
    return [(n, blank | dict(zip(header, row, strict=False))) for n, row in rows if any(row)]


def _recording(row: dict[str, str], folder: Path) -> Recording:
    file = folder / Path(row["path"].replace("\\", "/")).expanduser()
    if not row["speaker"]:
        raise ValueError("the speaker is missing")
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    emotion = _EMOTIONS.get(row["emotion"].casefold())
    if row["emotion"] and not emotion:
        raise ValueError(f"the emotion is {row['emotion'][:40]!r}: use {', '.join(PORTRAYALS)}")
    if emotion and not (row["valence"] or row["arousal"]):
        point = Point(*POINTS[PORTRAYALS.index(emotion)].tolist())
    else:
        point = Point(*(_number(row, axis, -1, 1) for axis in Point._fields))
    sex = row["sex"].casefold()
    return Recording(
        file,
        OWN,
        _speaker(row["speaker"]),
        emotion,
        point,
        tuple(portrayed(emotion).tolist()) if emotion else None,
        {"f": "female", "m": "male"}.get(sex, sex),
        _number(row, "age", 0, 120) if row["age"] else None,
        row["transcript"],
    )


def _speaker(name: str) -> str:
    """One person must not fall into two folds, however their name is cased, spaced or encoded."""
    plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())


def _number(row: dict[str, str], column: str, low: float, high: float) -> float:
    try:
        value = float(row[column].replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise ValueError(f"{column} is {row[column][:40]!r}: give a number from {low} to {high}")
    return value
