"""Raising a crisis: in the log, in every console, and at the operator's webhook."""

import logging
import threading
import time
from datetime import UTC, datetime

from dialogue_server.api.live.roster import Alarm, Live
from dialogue_server.store.reviews import Alert

log = logging.getLogger(__name__)

_WAITS = (0, 1, 5, 30)  # seconds before each try


def raise_alarm(live: Live, webhook: str | None, session_id: str, index: int) -> None:
    """It returns at once, and passes on none of the person's words."""
    alert = Alert(session=session_id, turn=index, at=datetime.now(UTC))
    text = f"Possible crisis in conversation {session_id}, turn {index}: check on the person now."
    log.warning(text)
    live.tell(Alarm(alert=alert))
    if webhook:
        body = alert.model_dump(mode="json", exclude_none=True) | {"event": "crisis", "text": text}
        threading.Thread(target=_call, args=(webhook, body), daemon=True).start()


def _call(webhook: str, body: dict[str, object]) -> None:
    import httpx  # here, so that the server's start does not wait for it

    for wait in _WAITS:
        time.sleep(wait)
        try:
            answer = httpx.post(webhook, json=body, timeout=10)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = type(error).__name__  # its message could hold the address, which is a secret
        else:
            if answer.is_success:
                return
            cause = f"status {answer.status_code}"
        log.warning("The crisis webhook failed (%s)", cause)
    log.error("The crisis webhook was never reached: check --crisis-webhook")
