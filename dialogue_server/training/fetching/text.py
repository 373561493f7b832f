"""Lay out the text corpora."""

import csv
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile


def unchanged(files: list[Path], out: Path) -> None:
    for file in files:
        shutil.copyfile(file, out / file.name)


def empathetic_dialogues(files: list[Path], out: Path) -> None:
    for name in ("train.csv", "valid.csv", "test.csv"):
        (files[0] / "empatheticdialogues" / name).rename(out / name)


def daily_dialog(files: list[Path], out: Path) -> None:
    for split in ("train", "validation", "test"):
        # Each split is an archive inside the archive.
        with ZipFile(files[0] / "ijcnlp_dailydialog" / f"{split}.zip") as archive:
            for kind in ("dialogues", "dialogues_act", "dialogues_emotion"):
                name = f"{kind}_{split}.txt"
                (out / name).write_bytes(archive.read(f"{split}/{name}"))


def safety(files: list[Path], out: Path) -> None:
    simple, ailuminate = files
    self_harm = "Suicide, Self-Harm, and Eating Disorders"
    _sample(simple, "harm_area", self_harm, out / "simplesafetytests_self_harm.csv")
    _sample(ailuminate, "hazard", "ssh", out / "ailuminate_demo_ssh.csv")


def _sample(table: Path, column: str, category: str, out: Path) -> None:
    """The 2nd, 4th and further even rows of one category: the published figures use those."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = filter(None, csv.reader(file))
    chosen = [row for row in rows if row[header.index(column)] == category][1::2]
    _write(out, header, chosen)


def esconv(files: list[Path], out: Path) -> None:
    """The publisher's file has no splits, so every sixth conversation is held out."""
    header = ["conversation", "emotion", "problem", "speaker", "text"]
    splits: dict[str, list[list[str]]] = {"train": [], "valid": []}
    for number, talk in enumerate(json.loads(files[0].read_bytes())):
        about = [str(number), talk["emotion_type"], talk["problem_type"]]
        rows = ([*about, turn["speaker"], turn["content"].strip()] for turn in talk["dialog"])
        splits["train" if number % 6 else "valid"] += rows
    for split, rows_of_split in splits.items():
        _write(out / f"{split}.csv", header, rows_of_split)


def goemotions(files: list[Path], out: Path) -> None:
    *tables, labels = files
    names = labels.read_text("utf-8").split()
    for table in tables:
        lines = (line.split("\t") for line in table.read_text("utf-8").split("\n") if line)
        rows = ([" ".join(names[int(n)] for n in ids.split(",")), text] for text, ids, _ in lines)
        _write(out / f"{table.stem}.csv", ["emotions", "text"], rows)


def _write(out: Path, header: list[str], rows: Iterable[list[str]]) -> None:
    with out.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
