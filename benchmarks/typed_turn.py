"""Time from sending a typed turn to receiving its first clause, taken at a client of the stream."""

import json
import statistics
import time

import httpx
from websockets.sync.client import connect

from dialogue_server.settings import Settings
from empathos.local_server import local_server

# Model-written, and played as one long conversation.
TURNS = [
    "Hello there.",
    "I have had a strange sort of week, to be honest.",
    "On Monday my neighbour's tree came down on our garage.",
    "Nobody was hurt, but the insurance company keeps putting me on hold.",
    "I am so fed up with explaining the same thing over and over to a different person each time.",
    "Yes.",
    "Then my daughter rang to say that she had passed her nursing exams!",
    "She worked nights for three years to get there.",
    "I wish her grandfather had lived to see it.",
    "He always said she would look after all of us one day.",
    "Now I am a bit worried, because she wants to move abroad.",
    "Thank you for listening.",
]
_ROUNDS = 3
_PAUSE_SECONDS = 1.0  # far less than it takes to hear a reply and answer it


def first_clause_seconds(server: httpx.Client) -> list[float]:
    session_id = server.post("/v1/sessions").json()["id"]
    url = server.base_url.copy_with(scheme="ws", path=f"/v1/sessions/{session_id}/stream")
    waits = []
    with connect(str(url), proxy=None) as stream:
        for text in TURNS * _ROUNDS:
            time.sleep(_PAUSE_SECONDS)
            sent = time.perf_counter()
            stream.send(json.dumps({"type": "text", "text": text}))
            while (event := json.loads(stream.recv(60)))["type"] != "turn":
                if event["type"] == "say" and event["clause"] == 0:
                    waits.append(time.perf_counter() - sent)
    return waits


if __name__ == "__main__":
    with local_server(Settings()) as client:
        seconds = first_clause_seconds(client)
    print(
        f"First clause of {len(seconds)} typed turns: median {statistics.median(seconds):.2f} s, "
        f"95th percentile {statistics.quantiles(seconds, n=20)[-1]:.2f} s"
    )
