"""Lay out the text corpora."""

import csv
import shutil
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
    with out.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *chosen])
