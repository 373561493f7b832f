"""A reply begun at a pause, before it is known whether the person has finished."""

import logging

from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.events import Down, Say
from dialogue_server.conversation.pipeline.reply import Reply
from model_kit.jobs import AbandonedError

log = logging.getLogger(__name__)

_WORDLESS_WAIT_MS = 400  # a cough or an "er" may be the start of something
# Bad news often comes in two breaths. The words' valence, from which it counts as that.
_GRAVE, _GRAVE_WAIT_MS = -0.65, 700


class HeadStart:
    """Nothing of it is sent or stored, so it can be thrown away at any step."""

    def __init__(self, reply: Reply) -> None:
        self.reply, reply.tentative = reply, True
        self.held: list[Down] = []
        self.ready = self.failed = False

    @property
    def extra_wait_ms(self) -> int:
        """Beyond the shortest silence that ends a turn. None is needed until the words are read."""
        turn = self.reply.turn
        if self.failed or (turn and not turn.heard):
            return _WORDLESS_WAIT_MS
        text = turn and not turn.safety and not turn.heard.endswith("?") and turn.affect.text
        grave = text and text.valence <= _GRAVE and text.arousal < 0
        return max(self.reply.extra_wait_ms, _GRAVE_WAIT_MS if grave else 0)

    def advance(self) -> list[Down]:
        """One more step towards the first clause. There is nothing to send."""
        try:
            event = self.reply.prepare()
        except Exception as failure:
            # If the turn does end here it is run afresh, and fails where the client is told.
            if not isinstance(failure, NoSpeechError | AbandonedError):
                log.debug("A head start failed", exc_info=True)
            event, self.failed = None, True
        self.held += [event] if event else []
        self.ready = event is None or isinstance(event, Say)
        return []

    def hand_over(self) -> list[Down]:
        self.reply.tentative = False
        if self.reply.clauses or self.reply.awaiting:
            self.reply.keep()
        return self.held
