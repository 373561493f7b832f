"""Word error rate on librispeech-sample, through /v1/affect. Needs EMPATHOS_DATA."""

import re
from collections import Counter
from pathlib import Path

import httpx
import jiwer

from dialogue_server.settings import Settings
from dialogue_server.training.voice.recordings import manifest
from empathos.local_server import local_server


def measure(server: httpx.Client, rows: list[dict[str, str]]) -> tuple[float, Counter[str]]:
    """The rate, and the emotions that the voices were taken to have."""
    heard, emotions = [], Counter[str]()
    for row in rows:
        answer = server.post("/v1/affect", files={"audio": Path(row["path"]).read_bytes()}).json()
        heard.append(_plain(answer["heard"]))
        emotions[answer["affect"]["voice"]["emotion"] if answer["heard"] else "unheard"] += 1
    return float(jiwer.wer([_plain(row["transcript"]) for row in rows], heard)), emotions


def _plain(text: str) -> str:
    """Case and punctuation are ignored. "Mr" for "mister", or "2" for "two", is an error."""
    return " ".join(re.findall(r"[\w']+", text.lower()))


if __name__ == "__main__":
    settings = Settings()
    with local_server(settings) as client:
        rate, voices = measure(client, manifest(settings.data, "librispeech-sample"))
    print(f"Word error rate {rate:.1%}. Voices read as {dict(voices)}")
