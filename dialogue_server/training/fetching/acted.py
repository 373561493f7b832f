"""Lay out RAVDESS and EmoDB, whose labels are in their file names."""

from pathlib import Path

from dialogue_server.training.fetching.speech_folder import copy_clip, write_manifest

_RAVDESS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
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


def ravdess(files: list[Path], out: Path) -> None:
    rows = []
    for clip in _by_name(files[0], "03-01-*.wav"):
        _, _, emotion, intensity, _, _, actor = clip.stem.split("-")
        labels = {
            "speaker": actor,
            "emotion": _RAVDESS[int(emotion) - 1],
            "intensity": "strong" if intensity == "02" else "normal",
        }
        rows.append(copy_clip(clip, out) | labels)
    write_manifest(rows, out)


def emodb(files: list[Path], out: Path) -> None:
    rows = []
    for clip in _by_name(files[0], "[0-9][0-9][ab][0-9][0-9]??.wav"):
        labels = {"speaker": clip.name[:2], "emotion": _EMODB[clip.name[5]], "intensity": ""}
        rows.append(copy_clip(clip, out) | labels)
    write_manifest(rows, out)


def _by_name(folder: Path, pattern: str) -> list[Path]:
    """The order of a manifest decides which clips training draws."""
    return sorted(folder.rglob(pattern), key=lambda clip: clip.name)
