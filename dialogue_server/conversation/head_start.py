"""A reply begun at a pause, before it is known whether the person has finished."""

import logging

from dialogue_server.conversation.events import Down, Say
from dialogue_server.conversation.reply import NoSpeechError, Reply
from dialogue_server.conversation.utterance import Utterance

log = logging.getLogger(__name__)


class HeadStart:
    """Nothing of it is sent or stored, so it can be thrown away at any step."""

    def __init__(self, reply: Reply, utterance: Utterance) -> None:
        self._reply, self._utterance = reply, utterance
        self._failed = False
        self.held: list[Down] = []
        self.ready = False

    def advance(self) -> None:
        """One more step towards the first clause."""
        try:
            event = self._reply.prepare()
        except Exception as failure:
            # If the turn does end here it is run afresh, and fails where the client is told.
            if not isinstance(failure, NoSpeechError):
                log.debug("A head start failed", exc_info=True)
            event, self._failed = None, True
        self.held += [event] if event else []
        self.ready = event is None or isinstance(event, Say)

    def reply_to(self, utterance: Utterance) -> Reply | None:
        same = utterance.samples is self._utterance.samples
        return self._reply if same and not self._failed else None
