"""For a caller that writes its own replies, and uses only our understanding."""

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.routers.turns import show
from dialogue_server.api.schemas import TextBody, TurnIndex
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.errors import ConflictError, UnknownTurnError
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Line, Utterance, checked_text

router = APIRouter(tags=["robot"])

_AMENDABLE_TURNS = 8


@router.put("/v1/sessions/{session_id}/turns/{index}/reply")
async def put_reply(
    service: LoadedService, session_id: str, index: TurnIndex, body: TextBody
) -> Turn:
    """What your robot said to that turn, or at the next index, unprompted. It is not screened."""
    text = checked_text(body.text, service.engine.settings.max_characters)
    async with service.turn_lock(session_id):
        session = await run_in_threadpool(service.journal.load, session_id, _AMENDABLE_TURNS)
        turn = await run_in_threadpool(_record, service, session, index, text)
    show(service, session, turn)
    service.read_ahead(session_id)
    return turn


def _record(service: Service, session: Session, index: int, text: str) -> Turn:
    if not session.is_silent:
        raise ConflictError('The server replies here: begin a session with "mode": "caller".')
    following = session.turns[-1].index + 1 if session.turns else 1
    if index > following:
        raise UnknownTurnError
    if index == following:
        return Reply(service.engine, session.id, Utterance(line=Line(text, "caller"))).complete()
    if not (turn := next((turn for turn in session.turns if turn.index == index), None)):
        raise ConflictError(f"Only the last {_AMENDABLE_TURNS} turns can be given a reply.")
    if turn.author not in (None, "caller"):
        raise ConflictError("That turn came with words to say, as for someone in danger.")
    replied = turn.model_copy(update={"reply": text, "author": "caller", "interrupted": False})
    service.journal.save_turn(session.id, replied)
    return replied
