"""What Prometheus is told. No label holds anything that a caller chose."""

from prometheus_client import Counter, Gauge, Histogram

from dialogue_server.conversation.records import Turn

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)

REQUESTS = Counter("empathos_requests", "Requests and streams, as they end.", ["route", "status"])
REQUEST_SECONDS = Histogram(
    "empathos_request_seconds", "The time that an HTTP request took.", ["route"], buckets=_SECONDS
)
OPEN = Gauge("empathos_open_requests", "Requests and streams that are under way.", ["route"])
CAPACITY = Gauge("empathos_capacity", "The conversations that there is room for.")
ERRORS = Counter("empathos_errors", "Errors in the log, such as a turn that failed.")
_TURNS = Counter("empathos_turns", "Stored turns.", ["input", "safety"])
_STAGE_SECONDS = Histogram(
    "empathos_turn_stage_seconds",
    "When each stage was done, from the turn's start.",
    ["stage"],
    buckets=_SECONDS,
)


def count_turn(turn: Turn) -> None:
    kind = "speech" if turn.speech_ms is not None else "text" if turn.heard else "unprompted"
    _TURNS.labels(kind, turn.safety or "none").inc()
    if turn.heard and not turn.draft:  # an operator's time is not the server's
        for stage, milliseconds in turn.timings_ms.items():
            _STAGE_SECONDS.labels(stage).observe(milliseconds / 1000)
