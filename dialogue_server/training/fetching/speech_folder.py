"""Write a speech corpus as the loaders read it: audio/ and manifest.csv."""

import csv
import shutil
import wave
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, to_pcm

Row = dict[str, str]


def copy_clip(clip: Path, out: Path) -> Row:
    """Unchanged, since the loaders decode and resample."""
    (out / "audio").mkdir(exist_ok=True)
    shutil.copyfile(clip, out / "audio" / clip.name)
    return {"path": f"audio/{clip.name}"}


def write_clip(name: str, samples: np.ndarray, out: Path) -> Row:
    (out / "audio").mkdir(exist_ok=True)
    with wave.open(str(out / "audio" / f"{name}.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(to_pcm(samples))
    return {"path": f"audio/{name}.wav"}


def write_manifest(rows: list[Row], out: Path) -> None:
    if not rows:
        raise FileNotFoundError("the download holds none of the expected clips")
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
