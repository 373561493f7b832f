"""What goes to the server. Whatever the person said is kept until it has been answered."""

import collections

from robot_bridge.audio.pcm import FRAME_SECONDS

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.server.stream import Stream

_LEAD_IN_FRAMES = 20
_PAUSE_SECONDS = 0.6
_ENDING_FRAMES = 125  # 2.5 s: a longer silence than any inside a turn
_MOST_FRAMES = int(60 / FRAME_SECONDS)  # the server's limit on a turn
_FRAMES_A_MESSAGE = 50
# What the server has had for this long without a word in reply was not speech.
_IGNORED_SECONDS = 15
_STALE_SECONDS = 120  # nobody is still waiting for the answer


class _Remark(object):
    """A stretch of sound, or a `text` message."""

    def __init__(self, now, parts):
        # type: (float, list[Any]) -> None
        self.began = self.ended = now
        self.parts = parts
        self.quiet_frames = 0


class Outbox(object):
    def __init__(self):
        # type: () -> None
        self.stream = None  # type: Stream | None
        self._remarks = collections.deque(maxlen=8)  # type: collections.deque[_Remark]
        self._open = None  # type: _Remark | None
        self._lead_in = collections.deque(maxlen=_LEAD_IN_FRAMES)  # type: collections.deque[bytes]
        self._resent_at = float("-inf")
        self.last_sound = float("-inf")

    @property
    def waiting(self):
        # type: () -> bool
        return bool(self._remarks)

    def in_mid_remark(self, now):
        # type: (float) -> bool
        return bool(self._open) and now < self.last_sound + _PAUSE_SECONDS

    def take_over(self, other, now):
        # type: (Outbox, float) -> None
        self._keep_only(list(other._remarks))
        self._open, self.last_sound = other._open, other.last_sound
        self.resend(now)

    def send(self, message):
        # type: (dict[str, Any] | bytes) -> None
        """Without keeping it."""
        if self.stream:
            self.stream.send(message)

    def send_text(self, text, source, now):
        # type: (str, str, float) -> None
        message = {"type": "text", "text": text, "source": source}
        self._remarks.append(_Remark(now, [message]))
        self.send(message)

    def send_audio(self, frames, now):
        # type: (list[tuple[bytes, bool]], float) -> None
        for frame, is_sound in frames:
            self._keep(frame, is_sound, now)
        if frames:
            self.send(b"".join(frame for frame, _ in frames))

    def answered(self, heard, until):
        # type: (str, float) -> None
        """A turn was made of a text, or else of the oldest sound and all that began by `until`."""
        words = heard.split()
        texts = [r for r in self._remarks if _is_text(r) and r.parts[0]["text"].split() == words]
        sounds = [remark for remark in self._remarks if not _is_text(remark)]
        if texts:
            self._remarks.remove(texts[0])
        elif sounds:
            self.dismiss(max(until, sounds[0].began))

    def dismiss(self, until):
        # type: (float) -> None
        """Forget the sound that began by then, and the recogniser's guesses at it."""
        self._keep_only([r for r in self._remarks if r.began > until or _is_typed(r)])

    def clear(self):
        # type: () -> None
        self._keep_only([])

    def forget_old(self, now):
        # type: (float) -> bool
        """Whether that lost something that the server never had."""
        heard = self.stream is not None and now > self._resent_at + _IGNORED_SECONDS
        oldest = now - (_IGNORED_SECONDS if heard else _STALE_SECONDS)
        fresh = [remark for remark in self._remarks if remark.ended >= oldest]
        lost = len(fresh) < len(self._remarks) and not heard
        self._keep_only(fresh)
        return lost

    def resend(self, now):
        # type: (float) -> None
        self._resent_at = now
        if self._lead_in and not self._remarks:  # a new stream must hear the room before a voice
            self.send(b"".join(self._lead_in))
        for remark in self._remarks:
            if _is_text(remark):
                self.send(remark.parts[0])
                continue
            for start in range(0, len(remark.parts), _FRAMES_A_MESSAGE):
                self.send(b"".join(remark.parts[start : start + _FRAMES_A_MESSAGE]))

    def _keep_only(self, remarks):
        # type: (list[_Remark]) -> None
        self._remarks.clear()
        self._remarks.extend(remarks)
        if self._open not in remarks:
            self._open = None

    def _keep(self, frame, is_sound, now):
        # type: (bytes, bool, float) -> None
        if is_sound and not self._open:
            self._open = _Remark(now, list(self._lead_in))
            self._lead_in.clear()
            self._remarks.append(self._open)
        remark = self._open
        if not remark:
            return self._lead_in.append(frame)
        remark.parts.append(frame)
        remark.quiet_frames = 0 if is_sound else remark.quiet_frames + 1
        if is_sound:
            remark.ended = self.last_sound = now
        if remark.quiet_frames >= _ENDING_FRAMES or len(remark.parts) >= _MOST_FRAMES:
            self._open = None
            self._stay_in_bounds()

    def _stay_in_bounds(self):
        # type: () -> None
        while sum(len(remark.parts) for remark in self._remarks) > _MOST_FRAMES:
            self._remarks.popleft()


def _is_text(remark):
    # type: (_Remark) -> bool
    return isinstance(remark.parts[0], dict)


def _is_typed(remark):
    # type: (_Remark) -> bool
    return _is_text(remark) and remark.parts[0]["source"] == "typed"
