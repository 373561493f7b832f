"""Between a Realtime client and a `Floor`. Like the floor, it knows no socket and runs no model."""

from contextlib import suppress
from weakref import WeakSet

from pydantic import BaseModel, ValidationError

from audio_affect.sound import AudioTooLongError
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.errors import Failure, mistake_in
from dialogue_server.api.openai.realtime import messages as up
from dialogue_server.api.openai.realtime.listener import Listener
from dialogue_server.api.openai.realtime.outbox import Outbox, error_event
from dialogue_server.api.openai.realtime.response import Response
from dialogue_server.api.openai.realtime.speaker import Speaker
from dialogue_server.api.openai.shared import MODEL, OPENING, Json
from dialogue_server.conversation.bids import Bid
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down, Error
from dialogue_server.conversation.floor import MAX_WAITING, Floor
from dialogue_server.conversation.utterance import Utterance

_SLICE_BYTES = 2 * VOICE_RATE // 10  # so that a long append is followed as it unfolds
_PCM = {"type": "audio/pcm", "rate": VOICE_RATE}


class _Tagged(BaseModel):
    event_id: up.Id | None = None


class _MistakeError(RefusedError):
    def __init__(self, param: str, cause: str) -> None:
        super().__init__(f"{param}: {cause}")
        self.param = param


class Translator:
    """After anything is done to it or to the floor, call `review`, then take from the `outbox`.

    Its methods return the floor's own events, for those who watch the conversation.
    """

    def __init__(self, engine: Engine, session_id: str) -> None:
        self.floor = Floor(engine, session_id, reports=True)
        self._session_id, self._clock = session_id, engine.clock
        self.outbox, self.speaker = Outbox(), Speaker(self.floor, engine.clock)
        self._listener = Listener(self.floor, self.outbox, engine.settings)
        self.silence_ms, self.speed = engine.settings.silence_ms, 1.0
        self.may_open = True  # the conversation, if the client asks for a reply to nothing
        self._detection: str | None = "server_vad"
        self._aloud = True
        self._known, self._expected = WeakSet[Bid](), WeakSet[Bid]()  # to the client; a response to
        self.appended = 0

    def open(self, ignored: list[str]) -> None:
        self.outbox.put("session.created", session=self._session(), empathos=self._extra(ignored))

    def receive(self, frame: str | bytes) -> list[Down]:
        self.speaker.report_playing()
        try:
            return self._obey(up.CLIENT_EVENT.validate_json(frame))
        except ValidationError as error:
            failure = mistake_in(error)
        except (RefusedError, AudioTooLongError) as error:
            param = error.param if isinstance(error, _MistakeError) else None
            failure = Failure(message=str(error), param=param)
        about = None
        with suppress(ValidationError):
            about = _Tagged.model_validate_json(frame).event_id
        self.outbox.events.append(error_event(failure, about))
        return []

    def review(self, events: list[Down]) -> list[Down]:
        """`events` and any that follow from them."""
        for error in events:
            if isinstance(error, Error):
                failure = Failure(message=error.detail, type="server_error")
                self.outbox.events.append(error_event(failure))
        return events + self._follow()

    def _obey(self, event: up.ClientEvent) -> list[Down]:
        match event:
            case up.UpdateSession():
                self._update(event.session)
            case up.Append():
                return self._append(event.audio)
            case up.Commit():
                return self._commit()
            case up.Clear():
                self._listener.clear()
            case up.CreateItem():
                self._create_item(event)
            case up.Truncate():
                return self._truncate(event)
            case up.CreateResponse():
                return self._respond(event.response)
            case up.Cancel():
                return self.speaker.cancel("client_cancelled", event.response_id)
        return []

    def _follow(self) -> list[Down]:
        events: list[Down] = []
        for bid in self.floor.bids():
            if bid.over and bid.over.held and self._detection == "server_vad":
                bid.over = None
            spoken = not bid.utterance or bid.utterance.samples is not None
            if spoken and not bid.over and bid not in self._known:
                self._known.add(bid)
                bid.is_turn = True
                # The client stops playing at this, so it is not told of a hum or a backchannel.
                self._listener.announce(bid)
                events += self.speaker.cancel("turn_detected")
            ended = bid is not self.floor.microphone.bid
            if ended and not bid.over and bid not in self._expected:
                self._expect(bid, self._aloud, [])
        self._listener.review()
        self.speaker.review()
        return events

    def _expect(self, bid: Bid, aloud: bool, ignored: list[str]) -> Response:
        self.may_open = False
        self._known.add(bid)
        self._expected.add(bid)
        response = Response(self.outbox, bid, aloud, self._extra(ignored))
        self.speaker.open.append(response)
        return response

    def _update(self, options: up.SessionOptions) -> None:
        if options.output_modalities:
            self._aloud = "audio" in options.output_modalities
        self.speed = options.audio.output.speed or self.speed
        if "turn_detection" in options.audio.input.model_fields_set:
            detection = options.audio.input.turn_detection
            self._detection = detection.type if detection else None
            self.silence_ms = (detection and detection.silence_duration_ms) or self.silence_ms
            self.floor.microphone.set_silence(self.silence_ms)
        extra = self._extra(list(options.ignored()))
        self.outbox.put("session.updated", session=self._session(), empathos=extra)

    def _append(self, pcm: bytes) -> list[Down]:
        self.appended += len(pcm)
        if not self._detection:
            self._listener.buffer(pcm)
            return []
        events: list[Down] = []
        for start in range(0, len(pcm), _SLICE_BYTES):
            piece = self._listener.resampled(pcm[start : start + _SLICE_BYTES])
            events += self.floor.receive(piece) + self._follow()
        return events

    def _commit(self) -> list[Down]:
        microphone = self.floor.microphone
        if not microphone.bid:
            if not (self._detection and self.speaker.open):  # or it has been committed already
                self._listener.commit()
            return []
        microphone.bid.over, microphone.bid.is_turn = None, True
        return self._follow() + self.floor.submit(microphone.end())

    def _create_item(self, event: up.CreateItem) -> None:
        if event.previous_item_id not in (None, self.outbox.last_item or "root"):
            raise _MistakeError("previous_item_id", "an item can only follow the last one.")
        ignored = ["item"] if event.item.role == "system" else []
        self._listener.create(event.item, self._extra(ignored))

    def _truncate(self, event: up.Truncate) -> list[Down]:
        response = self.speaker.with_item(event.item_id)
        if not response or not response.aloud:
            raise _MistakeError("item_id", "this is none of the latest spoken replies.")
        events: list[Down] = []
        if event.audio_end_ms < response.length_ms or not response.done:
            begun = response.clauses_begun_by(event.audio_end_ms)
            events = self.speaker.stop(response, begun, "cancelled", reason="client_cancelled")
        place = event.model_dump(include={"item_id", "content_index", "audio_end_ms"})
        self.outbox.put("conversation.item.truncated", **place)
        return events

    def _respond(self, options: up.ResponseOptions) -> list[Down]:
        utterance = self._listener.pending
        if not utterance and (self.speaker.open or self.floor.microphone.bid):
            if self.speaker.open:
                self.speaker.open[-1].asked = True
                self.speaker.open[-1].metadata = options.metadata
            return []  # the reply that it asks for is on its way
        if not utterance and not self.may_open:
            raise RefusedError("There is nothing new to answer: add an item or commit audio first.")
        if len(self.speaker.open) >= MAX_WAITING:
            raise RefusedError(f"{MAX_WAITING} responses already wait: wait for response.done.")
        bid = Bid(utterance or Utterance(line=OPENING), self._clock(), shown_thinking=True)
        self._listener.hand_over(bid)
        self.speaker.stop_playing()
        modalities = options.output_modalities
        aloud = "audio" in modalities if modalities else self._aloud
        response = self._expect(bid, aloud, list(options.ignored()))
        response.metadata, response.asked = options.metadata, True
        return self.floor.submit(bid)

    def _extra(self, ignored: list[str]) -> Json:
        return {"session": self._session_id, "ignored": ignored}

    def _session(self) -> Json:
        detection = self._detection and {
            "type": self._detection,
            "silence_duration_ms": self.silence_ms,
            "create_response": True,
            "interrupt_response": True,
        }
        return {
            "id": self._session_id,
            "object": "realtime.session",
            "type": "realtime",
            "model": MODEL,
            "output_modalities": ["audio" if self._aloud else "text"],
            "audio": {
                "input": {
                    "format": _PCM,
                    "transcription": {"model": MODEL, "language": "en"},
                    "turn_detection": detection,
                },
                "output": {"format": _PCM, "voice": MODEL, "speed": self.speed},
            },
        }
