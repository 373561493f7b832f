"""What a persona of 200 facts, and a person's 50 memories, add to the wait for a first clause.

python -m benchmarks.persona_wait

One server hears each conversation twice, with them and without.
"""

import asyncio
import statistics
from collections import defaultdict
from typing import Any

import httpx

from dialogue_server.settings import Settings
from dialogue_server.training.writer.persona_evaluation import care_home, remembered
from dialogue_server.training.written import written_lines
from empathos.bench import race, script
from empathos.bench.client import Manner
from empathos.bench.figures import waits
from empathos.bench.recordings import Source, recording, warm_up
from empathos.local_server import local_server

_TALK, _QUESTIONS = 12, 6  # turns


def _resident(server: httpx.Client) -> dict[str, Any]:
    """What their conversations are opened with."""

    def post(path: str, **body: object) -> Any:
        return server.post(f"/v1/{path}", json=body).raise_for_status().json()

    post("studies", name="wait", conditions=[{"name": "fused"}])
    who = post("studies/wait/participants", consent={"take_part": True, "memory": True})["id"]
    for text in remembered():
        post(f"participants/{who}/memories", text=text)
    return {"participant": who, "persona": care_home().model_dump(exclude_defaults=True)}


def main() -> None:
    settings, timed = Settings(), defaultdict[str, dict[str, list[float]]](dict)
    asked = [line.split(" | ")[0] for line in written_lines("held_out/persona_questions_valid")]
    kinds = {"talk": script.TURNS[:_TALK], "local questions": asked[:_QUESTIONS]}
    with local_server(settings) as server:
        url = str(server.base_url)
        # A robot that did not speak its reply would have the next turn joined to the last.
        sessions = {"without": None, "with": _resident(server)}
        manners = {name: Manner(speaks=True, session=each) for name, each in sessions.items()}
        for manner in manners.values():
            asyncio.run(race.play(url, [warm_up(settings.cache)], manner))
        for kind, texts in kinds.items():
            turns = [recording(Source(text, "ljspeech"), False, settings.cache) for text in texts]
            for name, manner in manners.items():
                timed[kind][name] = waits(asyncio.run(race.play(url, turns, manner)))
    timed["all"] = {name: [w for kind in kinds for w in timed[kind][name]] for name in manners}
    for kind, own in timed.items():
        plain, equipped = (statistics.median(own[name]) for name in manners)
        counts = " and ".join(str(len(own[name])) for name in manners)
        print(f"{kind}, {counts} turns: {plain:.0f} ms without, {equipped:.0f} with", end="")
        print(f" ({equipped / plain - 1:+.0%})")


if __name__ == "__main__":
    main()
