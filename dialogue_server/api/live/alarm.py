"""Raising an alarm: in the log, in every console, and at the operator's webhook."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime

from dialogue_server.api.live.roster import Alarm, Live
from dialogue_server.conversation.records import Safety
from dialogue_server.store.reviews import Alert
from model_kit.jobs import result_aside

log = logging.getLogger(__name__)

_WAITS = (0, 1, 5, 30, 60, 120, 300)  # seconds before each try
_ANSWER_SECONDS = 1.5  # that the robot's last clause waits to hear whether the webhook took it
_HEADLINES = {
    "crisis": "Possible crisis",
    "emergency": "Possible emergency",
    "assistance": "A call for a person",
}


class Alarms:
    """They pass on none of the person's words."""

    def __init__(self, live: Live, webhook: str | None) -> None:
        self._live, self._webhook = live, webhook
        self._calls: set[threading.Thread] = set()
        self._stopping = threading.Event()

    def sound(self, session_id: str, index: int, kind: Safety) -> Callable[[], bool]:
        """It returns at once, with a way to ask whether a console or the webhook was reached."""
        alert = Alert(session=session_id, turn=index, kind=kind, at=datetime.now(UTC))
        where = f"conversation {session_id}, turn {index}"
        text = f"{_HEADLINES[kind]} in {where}: check on the person now."
        log.warning(text)
        self._live.tell(Alarm(alert=alert))
        watched, taken = self._live.is_watched, Future[bool]()
        if self._webhook:
            body = alert.model_dump(mode="json", exclude_none=True) | {"event": kind, "text": text}
            call = threading.Thread(
                target=self._call, args=(self._webhook, body, taken), daemon=True
            )
            self._calls.add(call)
            call.start()
        else:
            taken.set_result(False)

        def is_told() -> bool:
            with suppress(TimeoutError):
                return watched or result_aside(taken, _ANSWER_SECONDS, abandonable=False)
            return False

        return is_told

    def flush(self, seconds: float) -> None:
        """Before the process ends, each call that is still due is tried at once."""
        self._stopping.set()
        deadline = time.monotonic() + seconds
        for call in [*self._calls]:
            call.join(max(deadline - time.monotonic(), 0))

    def _call(self, webhook: str, body: dict[str, object], first_try: Future[bool]) -> None:
        for wait in _WAITS:
            last = self._stopping.wait(wait)
            failure = _post(webhook, body)
            if not first_try.done():
                first_try.set_result(not failure)
            if failure:
                log.warning("The crisis webhook failed (%s)", failure)
            if last or not failure:
                break
        if failure:
            log.error("The crisis webhook was never reached: check --crisis-webhook")
        self._calls.discard(threading.current_thread())


def _post(webhook: str, body: dict[str, object]) -> str | None:
    """What went wrong."""
    import httpx  # here, so that the server's start does not wait for it

    try:
        answer = httpx.post(webhook, json=body, timeout=10)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__  # its message could hold the address, which is a secret
    return None if answer.is_success else f"status {answer.status_code}"
