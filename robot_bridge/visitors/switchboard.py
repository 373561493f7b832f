"""Which conversation gets a person's words, and which has the one link to the server."""

from robot_bridge.visitors.conversation import Conversation
from robot_bridge.visitors.presence import ENDED

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.server.link import Link

_LONGEST_SENTENCE_SECONDS = 10


class Switchboard(object):
    """A conversation that loses its person keeps the link until their last words are on record."""

    def __init__(self, profile, link, session_id):
        # type: (dict[str, Any], Link, str | None) -> None
        self._profile, self._link = profile, link
        self.current = self._hearing = self.linked = Conversation(profile, session_id)
        self.held = None  # type: Conversation | None  # while it is in doubt; `current` is nobody's
        self._closing = []  # type: list[Conversation]
        self._switched_at, self._let_go = float("-inf"), False
        link.open(self.linked)

    @property
    def subject(self):
        # type: () -> Conversation
        return self.held or self.current

    def hearing(self, now):
        # type: (float) -> Conversation
        """Where the microphone goes. A sentence stays whole, though its track is lost."""
        last, soon = self._hearing, now < self._switched_at + _LONGEST_SENTENCE_SECONDS
        if not (soon and last in self._closing and last.outbox.in_mid_remark(now)):
            self._hearing = self.current
        return self._hearing

    def set_aside(self, now):
        # type: (float) -> None
        """What is said from now on goes to a conversation that is nobody's."""
        if not self.held:
            self.held = self.current
            self._replace(Conversation(self._profile), now)
        elif self.current.in_use:
            self.current.ended = True
            self._replace(Conversation(self._profile), now)

    def take_back(self, now):
        # type: (float) -> None
        """It was the same person, so what they said meanwhile is theirs."""
        aside, held, self.held = self.current, self.subject, None
        if held in self._closing and not held.handover:
            self._closing.remove(held)
        if aside is self.linked or aside.has_words:
            aside.ended, aside.handover = True, (1, held)
            return self._replace(held, now)
        if aside.outbox.waiting:
            held.outbox.take_over(aside.outbox, now)
        self.current = held

    def end(self, now):
        # type: (float) -> None
        """What was set aside becomes the next conversation."""
        ended, self.held = self.subject, None
        ended.ended = True
        if ended is self.current:
            self._replace(Conversation(self._profile), now)
        elif ended not in self._closing:
            self._link.report(ended, ENDED)

    def hand_over(self, conversation, index, keep):
        # type: (Conversation, int, bool) -> None
        """Its turns from `index` on are another's: to `keep` in the current one, or nobody's."""
        if conversation.handover:
            first, target = conversation.handover
            conversation.handover = min(first, index), target
        else:
            target = self.current if keep else Conversation(self._profile)
            conversation.handover, target.has_words = (index, target), True

    def release(self, now, wanted, speaking):
        # type: (float, bool, bool) -> None
        """Let go of those that are done. `wanted`: the current one needs the link."""
        for conversation in [self.current] + self._closing:
            conversation.tick(now)
        urgent = self.current.outbox.waiting
        while self._closing and (wanted or urgent or len(self._closing) > 1):
            first = self._closing[0]
            is_speaking = first is self.linked and speaking
            if not first.closed and (is_speaking or not first.is_settled(hurried=urgent)):
                break
            self._finish(self._closing.pop(0))

    def connect(self):
        # type: () -> bool
        """Whether the link has passed to another."""
        conversation = self._closing[0] if self._closing else self.current
        if conversation is self.linked and not self._let_go:
            return False
        self.linked, self._let_go = conversation, False
        self._link.open(conversation)
        return True

    def _replace(self, conversation, now):
        # type: (Conversation, float) -> None
        self._closing.append(self.current)
        self.current, self._switched_at = conversation, now

    def _finish(self, conversation):
        # type: (Conversation) -> None
        conversation.outbox.clear()
        conversation.give_up_turn()
        conversation.outbox.stream = conversation.opened = None
        if conversation is self.linked:
            self._let_go = True
            self._link.open(None)
        if conversation.handover:
            (first, target), conversation.handover = conversation.handover, None
            self._link.hand_over(conversation, first, target)
        if conversation.ended:
            self._link.report(conversation, ENDED)
