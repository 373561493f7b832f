"""Lay out RAVDESS and EmoDB, whose labels are in their file names."""

from pathlib import Path

from dialogue_server.training.fetching.speech_folder import copy_clip, write_manifest

_RAVDESS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
_STATEMENTS = {"01": "Kids are talking by the door.", "02": "Dogs are sitting by the door."}
# The initials of the German words.
_EMODB = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
}
_EMODB_MEN = {"03": "31", "10": "32", "11": "26", "12": "30", "15": "25"}
_EMODB_AGES = _EMODB_MEN | {"08": "34", "09": "21", "13": "32", "14": "35", "16": "31"}


def ravdess(files: list[Path], out: Path) -> None:
    rows = []
    for clip in _by_name(files[0], "03-01-*.wav"):
        _, _, emotion, intensity, statement, _, actor = clip.stem.split("-")
        labels = {
            "speaker": actor,
            "sex": "male" if int(actor) % 2 else "female",
            "age": "",
            "transcript": _STATEMENTS[statement],
            "emotion": _RAVDESS[int(emotion) - 1],
            "intensity": "strong" if intensity == "02" else "normal",
        }
        rows.append(copy_clip(clip, out) | labels)
    write_manifest(rows, out)


def emodb(files: list[Path], out: Path) -> None:
    rows = []
    for clip in _by_name(files[0], "[0-9][0-9][ab][0-9][0-9]??.wav"):
        speaker = clip.name[:2]
        labels = {
            "speaker": speaker,
            "sex": "male" if speaker in _EMODB_MEN else "female",
            "age": _EMODB_AGES[speaker],
            "transcript": "",  # nothing reads German
            "emotion": _EMODB[clip.name[5]],
            "intensity": "",
        }
        rows.append(copy_clip(clip, out) | labels)
    write_manifest(rows, out)


def _by_name(folder: Path, pattern: str) -> list[Path]:
    """The order of a manifest decides which clips training draws."""
    return sorted(folder.rglob(pattern), key=lambda clip: clip.name)
