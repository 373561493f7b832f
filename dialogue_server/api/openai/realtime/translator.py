"""Between a Realtime client and a `TurnManager`. It knows no socket and runs no model."""

from contextlib import suppress
from weakref import WeakSet

from pydantic import BaseModel, ValidationError

from audio_affect.sound import AudioTooLongError
from dialogue_server.api.openai.errors import Failure, MistakeError, mistake_in
from dialogue_server.api.openai.options import Id
from dialogue_server.api.openai.prompting import UNSEEN, Directions
from dialogue_server.api.openai.realtime import messages as up
from dialogue_server.api.openai.realtime.configuration import Configuration
from dialogue_server.api.openai.realtime.inbox import Inbox
from dialogue_server.api.openai.realtime.items import Items
from dialogue_server.api.openai.realtime.listener import Listener
from dialogue_server.api.openai.realtime.outbox import Outbox, error_event
from dialogue_server.api.openai.realtime.response import Response
from dialogue_server.api.openai.realtime.speaker import Speaker
from dialogue_server.api.openai.shared import MODEL, Json, opening_of
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down, Error
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.tool_results import open_calls
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.conversation.turn_taking.input_queue import MAX_WAITING
from dialogue_server.conversation.turn_taking.pending_turn import Danger, PendingTurn
from dialogue_server.conversation.utterance import Utterance


class _Tagged(BaseModel):
    event_id: Id | None = None


class Translator:
    """After any call to it or to its `manager`, call `review`, then take from the `outbox`.

    Its methods return the turn manager's own events, for those who watch the conversation.
    """

    def __init__(self, engine: Engine, session: Session, model: str | None = MODEL) -> None:
        self._engine, self._clock, settings = engine, engine.clock, engine.settings
        self.options = Configuration(settings.silence_ms, bool(model))
        self.outbox, self._inbox = Outbox(), Inbox(settings)
        self._listener = Listener(self.options, self._inbox, self.outbox, settings)
        self._known = WeakSet[PendingTurn]()  # to the client
        self._expected = WeakSet[PendingTurn]()  # to get a response, or to need none
        self._has_committed = False  # in its last event
        self.appended = 0
        self._take_up(session)
        self._show_session("session.created", [] if model in (None, MODEL) else ["model"])

    def move_to(self, session: Session) -> None:
        """The conversation has ended, and the connection goes on in another."""
        self._take_up(session)
        self._show_session("session.updated", [])

    def receive(self, frame: str | bytes) -> list[Down]:
        self.speaker.report_playing()
        try:
            return self._obey(up.CLIENT_EVENT.validate_json(frame))
        except ValidationError as error:
            failure = mistake_in(error)
        except MistakeError as error:
            failure = error.failure
        except (RefusedError, AudioTooLongError) as error:
            failure = Failure(message=str(error))
        about = None
        with suppress(ValidationError):
            about = _Tagged.model_validate_json(frame).event_id
        self.outbox.events.append(error_event(failure, about))
        return []

    def review(self, events: list[Down]) -> list[Down]:
        """`events` and any that follow from them."""
        for error in events:
            # Some clients take an `error` event as fatal, so a turn's goes with its response.
            if isinstance(error, Error) and not self.speaker.explain(self._expected, error.detail):
                failure = Failure(message=error.detail, type="server_error")
                self.outbox.events.append(error_event(failure))
        return events + self._follow()

    def _take_up(self, session: Session) -> None:
        self.session, self._was_resumed = session, bool(session.turns)
        self.manager = TurnManager(self._engine, session.id, self.options.silence_ms, reports=True)
        self._listener.manager = self.manager
        self.speaker = Speaker(self.manager, self._clock, self._inbox.open_calls.extend)
        self._items = Items(self.options, self._inbox, self.outbox, self.speaker)
        self._inbox.open_calls.clear()
        self._inbox.open_calls += open_calls(session.turns)

    def _obey(self, event: up.ClientEvent) -> list[Down]:
        if isinstance(event, up.Append):
            return self._append(event.audio)
        has_committed, self._has_committed = self._has_committed, isinstance(event, up.Commit)
        self._items.settle(event)
        match event:
            case up.UpdateSession():
                self._update(event.session)
            case up.Commit():
                return self._commit()
            case up.Clear():
                self._listener.clear()
            case up.CreateResponse():
                return self._respond(event.response, has_committed)
            case up.Cancel():
                return self.speaker.cancel("client_cancelled", event.response_id)
            case _:
                return self._items.obey(event, self._extra([]))
        return []

    def _follow(self) -> list[Down]:
        events: list[Down] = []
        for pending in self.manager.pending():
            if pending.over and pending.over.held and self.options.detection == "server_vad":
                pending.confirm()
            spoken = not pending.utterance or pending.utterance.samples is not None
            if spoken and not pending.over and pending not in self._known:
                self._known.add(pending)
                pending.confirm()
                # The client stops playing at this, so it is not told of a hum or a backchannel.
                self._listener.announce(pending)
                events += self.speaker.cancel("turn_detected")
                events += self._record(self._take_history() + self._inbox.take_asides())
            ended = pending is not self.manager.microphone.turn
            if ended and not pending.over and pending not in self._expected:
                self._expect(pending, up.ResponseOptions(), [])
        self._listener.review()
        self.speaker.review()
        return events

    def _expect(
        self, pending: PendingTurn, options: up.ResponseOptions, ignored: list[str]
    ) -> Response:
        self._items.has_begun, self._items.has_unseen = True, False
        self._known.add(pending)
        self._expected.add(pending)
        ours, modalities = self.options, options.output_modalities
        aloud = "audio" in modalities if modalities else ours.aloud
        rate = ours.rate_of(options.audio.output.format, ours.output_rate) if aloud else None
        response = Response(self._engine, self.outbox, pending, rate, self._extra(ignored))
        self.speaker.open.append(response)
        return response

    def _take_history(self) -> list[Utterance]:
        """A client that has reconnected first replays what is on record already."""
        history = self._inbox.take_history()
        return [] if self._was_resumed and not self._items.has_begun else history

    def _record(self, unspoken: list[Utterance]) -> list[Down]:
        events: list[Down] = []
        for utterance in unspoken:
            pending = PendingTurn.whole(utterance, self._clock())
            pending.danger = Danger.NONE  # it raises its own alarm, and in its own place
            self._known.add(pending)
            self._expected.add(pending)
            self.speaker.unspoken.append(pending)
            events += self.manager.submit(pending)
        return events

    def _update(self, options: up.SessionOptions) -> None:
        ignored = self.options.update(options)
        if options.instructions and self.options.prompt.is_overruled_in(self.session):
            ignored.append("instructions")
        own = self.session.pace and self.session.pace.silence_ms  # a participant's comes first
        self.manager.microphone.set_silence(own or self.options.silence_ms)
        self._show_session("session.updated", ignored)

    def _append(self, pcm: bytes) -> list[Down]:
        self.appended += len(pcm)
        if not self.options.detection:
            self._listener.buffer(pcm)
            return []
        events: list[Down] = []
        size = 2 * self.options.input_rate // 10  # so that a long append is followed as it unfolds
        for start in range(0, len(pcm), size):
            piece = self._listener.resampled(pcm[start : start + size])
            events += self.manager.receive(piece) + self._follow()
        return events

    def _commit(self) -> list[Down]:
        microphone = self.manager.microphone
        if not microphone.turn:
            if not (self.options.detection and self.speaker.open):  # or it was committed already
                self._listener.commit()
            return []
        microphone.turn.confirm()
        return self._follow() + self.manager.submit(microphone.end())

    def _respond(self, options: up.ResponseOptions, has_committed: bool) -> list[Down]:
        directions, inbox, speaker = Directions(), self._inbox, self.speaker
        ignored = self.options.direct(directions, options)
        is_bare = inbox.is_empty and (has_committed or not directions.text)
        if is_bare and speaker.is_coming(options.metadata):
            return []
        if len(speaker.open) >= MAX_WAITING:
            cause = f"{MAX_WAITING} responses already wait: wait for response.done."
            raise MistakeError(None, cause, "conversation_already_has_active_response")
        history, audio_item, said = self._take_history(), inbox.audio_item, inbox.take_words()
        # Nobody asks a person's words to be met with a call and no speech: it is an idle prompt.
        if said.text and directions.must_call and options.instructions:
            directions.lines, said = [said.text, *directions.lines], Utterance()
        directions.lines[:0] = inbox.take_directions() + [UNSEEN] * self._items.has_unseen
        # Apart, so that a call that has lapsed cannot fail the person's words.
        history += inbox.take_asides() if said.is_the_persons else []
        may_open = not (self._items.has_begun or history) and self.session.mode == "automatic"
        utterance = directions.given_with(
            said if said.is_the_persons else inbox.take_results(),
            opening_of(self._engine, self.session) if may_open else None,
        )
        events, pending = self._record(history), PendingTurn.whole(utterance, self._clock())
        response = self._expect(pending, options, ignored)
        response.metadata, response.asked = options.metadata, True
        response.is_empty = not (
            utterance.is_the_persons or utterance.line or utterance.direction or utterance.results
        )
        if response.is_empty:
            return events
        self._listener.hand_over(pending, audio_item)
        speaker.stop_playing()
        return events + self.manager.submit(pending)

    def _show_session(self, kind: str, ignored: list[str]) -> None:
        shown = self.options.shown(self.session.id)
        self.outbox.put(kind, session=shown, empathos=self._extra(ignored))

    def _extra(self, ignored: list[str]) -> Json:
        return {"session": self.session.id, "ignored": ignored}
