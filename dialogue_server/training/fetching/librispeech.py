"""Lay out a sample of LibriSpeech test-clean."""

from pathlib import Path

from audio_affect.sound import RATE
from dialogue_server.training.fetching.speech_folder import copy_clip, write_manifest
from dialogue_server.training.voice.recordings import samples_of

_READERS_OF_EACH_SEX = 10
_CLIPS_OF_EACH_READER = 5


def arrange(files: list[Path], out: Path) -> None:
    """Evenly spaced utterances, among each reader's that last 2 to 12 seconds."""
    rows = []
    for reader in split_readers(files[0])[0]:
        transcripts = dict(
            line.split(" ", 1)
            for path in reader.glob("*/*.trans.txt")
            for line in path.read_text(encoding="utf-8").splitlines()
        )
        fit = [clip for clip in utterances(reader) if 2 <= len(samples_of(clip)) / RATE <= 12]
        count = min(_CLIPS_OF_EACH_READER, len(fit))
        for clip in (fit[number * len(fit) // count] for number in range(count)):
            labels = {"speaker": reader.name, "transcript": transcripts[clip.stem]}
            rows.append(copy_clip(clip, out) | labels)
    write_manifest(rows, out)


def split_readers(unpacked: Path) -> tuple[list[Path], list[Path]]:
    """The folders of the sample's readers, the women and men with the lowest ids, and the rest."""
    root = unpacked / "LibriSpeech"
    lines = (root / "SPEAKERS.TXT").read_text(encoding="utf-8", errors="replace").splitlines()
    cells = [line.split("|") for line in lines if "|" in line and not line.startswith(";")]
    sexes = {number.strip(): sex.strip() for number, sex, *_ in cells}
    readers = sorted((root / "test-clean").glob("[0-9]*"), key=lambda folder: int(folder.name))
    chosen = {
        reader
        for sex in "FM"
        for reader in [r for r in readers if sexes[r.name] == sex][:_READERS_OF_EACH_SEX]
    }
    return [r for r in readers if r in chosen], [r for r in readers if r not in chosen]


def utterances(reader: Path) -> list[Path]:
    return sorted(reader.glob("*/*.flac"))
