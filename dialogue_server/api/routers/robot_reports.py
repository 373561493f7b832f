"""What a robot tells of its own conversation: what it played, and who is there."""

from fastapi import APIRouter, Response

from dialogue_server.api.live.roster import Presence
from dialogue_server.api.schemas import TurnIndex
from dialogue_server.api.service import LoadedService
from dialogue_server.store.body import Body
from dialogue_server.store.reviews import Played

router = APIRouter(tags=["robot"])


class PresenceReport(Body):
    state: Presence


@router.put(
    "/v1/sessions/{session_id}/turns/{index}/played", status_code=204, response_class=Response
)
def report_played(service: LoadedService, session_id: str, index: TurnIndex, body: Played) -> None:
    """It is kept beside the behaviour that the server chose, and replaces any earlier report."""
    service.store.load(session_id, 0)
    service.store.reviews.note_played(session_id, index, body)


@router.post("/v1/sessions/{session_id}/presence", status_code=204, response_class=Response)
def report_presence(service: LoadedService, session_id: str, body: PresenceReport) -> None:
    """It is logged among the actions, and shown to the operator."""
    service.store.reviews.log_action(session_id, "presence", body.state)
    if body.state == "ended":
        service.remembering.soon(session_id)
    service.live.show(service.store.load(session_id, 0), body.state)
