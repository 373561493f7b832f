"""Lay out CREMA-D, which is published clip by clip, with its listeners' votes."""

import csv
from pathlib import Path

from dialogue_server.training.fetching.download import Source
from dialogue_server.training.fetching.speech_folder import copy_clip, write_manifest

REPOSITORY = "CheyneyComputerScience/CREMA-D"
COMMIT = "1658cd342dff90010aa843eaeebd53610a08b1dc"

_AUDIO = f"https://media.githubusercontent.com/media/{REPOSITORY}/{COMMIT}/AudioWAV"
# A code's first letter heads its column of votes.
_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}
_INTENSITIES = {"LO": "low", "MD": "medium", "HI": "high"}
_SENTENCES = {
    "DFA": "Don't forget a jacket.",
    "IEO": "It's eleven o'clock.",
    "IOM": "I'm on my way to the meeting.",
    "ITH": "I think I have a doctor's appointment.",
    "ITS": "I think I've seen this before.",
    "IWL": "I would like a new alarm clock.",
    "IWW": "I wonder what this is about.",
    "MTI": "Maybe tomorrow it will be cold.",
    "TAI": "The airplane is almost full.",
    "TIE": "That is exactly what happened.",
    "TSI": "The surface is slick.",
    "WSI": "We'll stop in a couple of minutes.",
}
_DEFECTS = {
    "1006_TIE_HAP_XX": "one recording under two emotions",
    "1006_TIE_NEU_XX": "one recording under two emotions",
    "1013_WSI_DIS_XX": "one recording under two emotions",
    "1013_WSI_SAD_XX": "one recording under two emotions",
    "1017_IWW_ANG_XX": "one recording under two emotions",
    "1017_IWW_FEA_XX": "one recording under two emotions",
    "1064_IEO_DIS_MD": "rated from a faulty file",
    "1064_TIE_SAD_XX": "rated from a faulty file",
    "1076_MTI_NEU_XX": "rated from a faulty file",
    "1076_MTI_SAD_XX": "silent",
}


def clips(files: list[Path]) -> list[Source]:
    """From a list whose lines begin with an address, a size and a SHA-256."""
    lines = [line.split() for line in files[1].read_text(encoding="utf-8").splitlines()]
    return [
        Source(f"{_AUDIO}/{url.rpartition('/')[2]}", f"sha256:{checksum}")
        for url, _, checksum, *_ in filter(None, lines)
        if url.endswith(".wav")
    ]


def arrange(files: list[Path], out: Path) -> None:
    table, _, demographics, *audio = files
    with demographics.open(encoding="utf-8", newline="") as file:
        actors = {row["ActorID"]: row for row in csv.DictReader(file)}
    with table.open(encoding="utf-8", newline="") as file:
        # Row numbers begin with 1 for the voice alone, 2 for the face and 3 for both.
        votes = {row["fileName"]: row for row in csv.DictReader(file) if row[""].startswith("1")}
    rows = []
    for clip in sorted(audio):
        speaker, sentence, emotion, intensity = clip.stem.split("_")
        row = copy_clip(clip, out) | {
            "speaker": speaker,
            "sex": actors[speaker]["Sex"].lower(),
            "age": actors[speaker]["Age"],
            "transcript": _SENTENCES[sentence],
            "emotion": _EMOTIONS[emotion],
            "intensity": _INTENSITIES.get(intensity, "unspecified"),
            "voice_n": votes[clip.stem]["numResponses"],
        }
        for code, name in _EMOTIONS.items():
            row[f"voice_{name}"] = f"{int(votes[clip.stem][code[0]]) / int(row['voice_n']):.4f}"
        rows.append(row | {"note": _DEFECTS.get(clip.stem, "")})
    write_manifest(rows, out)
