"""Lay out the children's readings and the lone words: the clips, and clips.csv beside them."""

import csv
import random
import shutil
from collections import defaultdict
from pathlib import Path

from dialogue_server.training.fetching.surroundings import BACKGROUNDS

_OLDEST = 12
_SPEAKERS, _WORDS_EACH = 20, 7


def children(files: list[Path], out: Path) -> None:
    """Of the official training split. Its tables are Kaldi's: a key and a value to a line."""
    root = files[0] / "speechocean762"
    texts, speakers, ages, paths = (
        dict(
            line.split(maxsplit=1)
            for line in (root / "train" / name).read_text("utf-8").splitlines()
        )
        for name in ("text", "utt2spk", "spk2age", "wav.scp")
    )
    rows = [
        {"file": f"{key}.wav", "speaker": speakers[key], "age": ages[speakers[key]], "text": text}
        for key, text in sorted(texts.items())
        if int(ages[speakers[key]]) <= _OLDEST
    ]
    _lay_out(rows, [root / paths[Path(row["file"]).stem] for row in rows], out)


def lone_words(files: list[Path], out: Path) -> None:
    """A clip is WORD/SPEAKER_nohash_N.wav."""
    by_speaker = defaultdict(list)
    for clip in sorted(files[0].glob("*/*.wav")):
        if clip.parent.name != BACKGROUNDS:
            by_speaker[clip.stem.partition("_")[0]].append(clip)
    drawn = [
        (speaker, clip)
        for speaker, own in sorted(by_speaker.items())[:_SPEAKERS]
        for clip in random.Random(speaker).sample(own, min(_WORDS_EACH, len(own)))
    ]
    rows = [
        {"file": f"{clip.parent.name}_{clip.name}", "speaker": speaker, "text": clip.parent.name}
        for speaker, clip in drawn
    ]
    _lay_out(rows, [clip for _, clip in drawn], out)


def _lay_out(rows: list[dict[str, str]], clips: list[Path], out: Path) -> None:
    if not rows:
        raise FileNotFoundError("the download holds none of the expected clips")
    for row, clip in zip(rows, clips, strict=True):
        shutil.copyfile(clip, out / row["file"])
    with (out / "clips.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
