"""Between a Realtime client and a `TurnManager`. It knows no socket and runs no model."""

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
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down, Error
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.conversation.turn_taking.input_queue import MAX_WAITING
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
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
    """After any call to it or to its `manager`, call `review`, then take from the `outbox`.

    Its methods return the turn manager's own events, for those who watch the conversation.
    """

    def __init__(self, engine: Engine, session_id: str) -> None:
        self.manager = TurnManager(engine, session_id, reports=True)
        self._session_id, self._clock = session_id, engine.clock
        self.outbox, self.speaker = Outbox(), Speaker(self.manager, engine.clock)
        self._listener = Listener(self.manager, self.outbox, engine.settings)
        self.silence_ms, self.speed = engine.settings.silence_ms, 1.0
        self.may_open = True  # the conversation, if the client asks for a reply to nothing
        self._detection: str | None = "server_vad"
        self._aloud = True
        self._known = WeakSet[PendingTurn]()  # to the client
        self._expected = WeakSet[PendingTurn]()  # to get a response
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
        for pending in self.manager.pending():
            if pending.over and pending.over.held and self._detection == "server_vad":
                pending.confirm()
            spoken = not pending.utterance or pending.utterance.samples is not None
            if spoken and not pending.over and pending not in self._known:
                self._known.add(pending)
                pending.confirm()
                # The client stops playing at this, so it is not told of a hum or a backchannel.
                self._listener.announce(pending)
                events += self.speaker.cancel("turn_detected")
            ended = pending is not self.manager.microphone.turn
            if ended and not pending.over and pending not in self._expected:
                self._expect(pending, self._aloud, [])
        self._listener.review()
        self.speaker.review()
        return events

    def _expect(self, pending: PendingTurn, aloud: bool, ignored: list[str]) -> Response:
        self.may_open = False
        self._known.add(pending)
        self._expected.add(pending)
        response = Response(self.outbox, pending, aloud, self._extra(ignored))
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
            self.manager.microphone.set_silence(self.silence_ms)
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
            events += self.manager.receive(piece) + self._follow()
        return events

    def _commit(self) -> list[Down]:
        microphone = self.manager.microphone
        if not microphone.turn:
            if not (self._detection and self.speaker.open):  # or it has been committed already
                self._listener.commit()
            return []
        microphone.turn.confirm()
        return self._follow() + self.manager.submit(microphone.end())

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
        address = event.model_dump(include={"item_id", "content_index", "audio_end_ms"})
        self.outbox.put("conversation.item.truncated", **address)
        return events

    def _respond(self, options: up.ResponseOptions) -> list[Down]:
        utterance = self._listener.pending
        if not utterance and (self.speaker.open or self.manager.microphone.turn):
            if self.speaker.open:
                self.speaker.open[-1].asked = True
                self.speaker.open[-1].metadata = options.metadata
            return []  # the reply that it asks for is on its way
        if not utterance and not self.may_open:
            raise RefusedError("There is nothing new to answer: add an item or commit audio first.")
        if len(self.speaker.open) >= MAX_WAITING:
            raise RefusedError(f"{MAX_WAITING} responses already wait: wait for response.done.")
        pending = PendingTurn.whole(utterance or Utterance(line=OPENING), self._clock())
        self._listener.hand_over(pending)
        self.speaker.stop_playing()
        modalities = options.output_modalities
        aloud = "audio" in modalities if modalities else self._aloud
        response = self._expect(pending, aloud, list(options.ignored()))
        response.metadata, response.asked = options.metadata, True
        return self.manager.submit(pending)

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
