"""How time and memory grow with the length of a conversation, and of an utterance."""

import asyncio
import io
import json
import logging
import wave
from itertools import cycle, islice
from time import monotonic

import httpx
import numpy as np

from audio_affect.sound import RATE, to_pcm
from empathos.bench import script
from empathos.bench.client import PATIENCE_SECONDS, Manner, in_the_room, stream
from empathos.bench.exchange import Exchange
from empathos.bench.figures import Figures, percentile, waits
from empathos.bench.race import play
from empathos.bench.recordings import Recording
from empathos.bench.systems import Running
from model_kit.errors import SetupError

log = logging.getLogger(__name__)

LENGTHS = (6, 15, 30, 58)  # seconds; the last leaves room for its closing silence within 60
FIRST_COUNTED = 5
WINDOW = 20  # the texts come round this often, so that every window holds the same ones
_WINDOWS = 5


async def long_conversation(server: Running, turns: int) -> list[Figures]:
    log.info("Typing %d turns", turns)
    found: list[Figures] = []
    async with stream(server.url) as socket:
        for text in islice(cycle(script.TURNS[:WINDOW]), turns):
            exchange, sent = Exchange(), monotonic()
            await socket.send(json.dumps({"type": "text", "text": text}))
            while not exchange.is_over(sent):
                event = json.loads(await asyncio.wait_for(socket.recv(), PATIENCE_SECONDS))
                exchange.take(event, monotonic())
            if not exchange.replies:
                raise SetupError(f"Turn {len(found) + 1} got no reply: {event}")
            found.append(
                {
                    "turn": len(found) + 1,
                    "first_clause_ms": 1000 * (exchange.replies[0].at - sent),
                    "whole_ms": 1000 * (exchange.last_news - sent),
                    "memory_mb": server.memory_mb(),
                }
            )
    return found


def windows(turns: list[Figures]) -> list[Figures]:
    """Medians over a few runs of turns, the first from turn 5 and the last to the end."""
    counted = turns[FIRST_COUNTED - 1 :]
    count = min(max(len(counted) // WINDOW, 1), _WINDOWS)
    starts = np.linspace(0, max(len(counted) - WINDOW, 0), count).round().astype(int)
    return [
        {"first": run[0]["turn"], "last": run[-1]["turn"]}
        | {
            name: percentile([turn[name] for turn in run], 50)
            for name in ("first_clause_ms", "whole_ms", "memory_mb")
        }
        for run in (counted[start : start + WINDOW] for start in starts)
    ]


def long_utterance(server: Running, recording: Recording, repeats: int) -> Figures:
    """Each try is a conversation of its own. The peak only rises, so ask for short ones first."""
    seconds = len(recording.samples) / RATE
    log.info("An utterance of %.1f s", seconds)
    uploads = [_upload_ms(server.url, recording) for _ in range(repeats)]
    streamed = [asyncio.run(play(server.url, [recording], Manner()))[0] for _ in range(repeats)]
    return {
        "seconds": seconds,
        "upload_ms": percentile(uploads, 50),
        "wait_ms": percentile(waits(streamed), 50),
        "tries": repeats,
        "cut_ins": sum(outcome.cut_in for outcome in streamed),
        "unanswered": sum(outcome.first_clause is None for outcome in streamed),
        "peak_memory_mb": server.peak_memory_mb(),
    }


def _upload_ms(url: str, recording: Recording) -> float:
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        wav.writeframes(to_pcm(in_the_room(recording.samples)))
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as server:
        path = "/v1/sessions/" + server.post("/v1/sessions").raise_for_status().json()["id"]
        began = monotonic()
        answer = server.post(f"{path}/turns", files={"audio": file.getvalue()})
        seconds = monotonic() - began
        server.delete(path)
    if not answer.is_success:
        raise SetupError(f"The server refused a long utterance: {answer.text}")
    return 1000 * seconds
