"""What the bridge holds of one of the server's sessions."""

from robot_bridge.server.outbox import Outbox
from robot_bridge.speech.replies import Replies
from robot_bridge.visitors.voices import Voices, pitch_in

MYPY = False
if MYPY:
    from typing import Any

# Seconds of silence from a server that is known to be there, after which nothing more is awaited:
# of a sound that it has not taken for speech; and of a turn, with and without someone waiting.
_NOISE_SECONDS, _HURRIED_SECONDS, _TURN_SECONDS = 2, 5, 15


class Conversation(object):
    def __init__(self, profile, session_id=None):
        # type: (dict[str, Any], str | None) -> None
        self._profile = profile
        self.session_id = session_id  # the link makes one when it is first needed
        self.opened = None  # type: str | None  # the session that the rest describes
        self.profile = None  # type: dict[str, Any] | None  # the one that the server was told of
        self.introduction = None  # type: str | None  # its persona's
        self.recast = False  # its condition may have another profile by now
        self.parting = False  # the robot has taken its leave, and nothing was said since
        self.outbox, self.replies = Outbox(), Replies(profile, [])
        self.voices = Voices(profile["voice_octaves"])
        self.has_words = False  # of a person's, on record or lost on the way
        self.speeches = 0  # that the server has begun to hear, and not yet put into words
        self.heard = ""  # the words that it is answering
        self.awaiting_stop = False  # clauses on their way are stale
        self.withheld = None  # type: list[dict[str, Any]] | None  # `say` messages, until the turn
        self.handover = None  # type: tuple[int, Conversation] | None  # from which turn, and where
        self.ended = self.closed = False  # `closed` at the server: it takes no more
        self.unchecked = False  # its link was lost with a turn under way
        self.news_at = self.last_contact = float("-inf")

    @property
    def in_use(self):
        # type: () -> bool
        return self.has_words or self.outbox.waiting

    @property
    def is_answering(self):
        # type: () -> bool
        return bool(self.speeches or self.heard) and not self._is_quiet(_TURN_SECONDS)

    def is_settled(self, hurried):
        # type: (bool) -> bool
        """Whether all that was said in it is on record, and has been judged."""
        if self.is_answering or self.replies.under_way or self.withheld is not None:
            return self._is_quiet(_HURRIED_SECONDS if hurried else _TURN_SECONDS)
        return not self.unchecked and (not self.outbox.waiting or self._is_quiet(_NOISE_SECONDS))

    def open(self, session_id, turns):
        # type: (str, list[dict[str, Any]]) -> None
        """`turns` are its last, which are over and done with."""
        self.opened = session_id
        self.replies = Replies(self._profile, turns)
        self.voices = Voices(self._profile["voice_octaves"])
        for turn in turns:
            self.has_words |= bool(turn["heard"])
            self.voices.learn(pitch_in(turn["affect"]))

    def tick(self, now):
        # type: (float) -> None
        self.has_words |= self.outbox.forget_old(now)
        if self._is_quiet(_TURN_SECONDS):  # as after a turn that failed
            self.speeches, self.replies.under_way = 0, False

    def interrupt(self):
        # type: () -> None
        self.replies.under_way, self.awaiting_stop = False, bool(self.outbox.stream)
        self.outbox.send({"type": "interrupt"})

    def interrupt_if_idle(self):
        # type: () -> None
        """So that the record has only what was spoken. The next turn might be a call for help."""
        if not (self.is_answering or self.outbox.waiting):
            self.interrupt()

    def give_up_turn(self):
        # type: () -> None
        self.speeches, self.heard, self.withheld, self.awaiting_stop = 0, "", None, False

    def _is_quiet(self, seconds):
        # type: (float) -> bool
        stream, since = self.outbox.stream, max(self.news_at, self.outbox.last_sound)
        return bool(stream and stream.last_contact > since + seconds)
