"""Reading the records back, and correcting them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from dialogue_server.api.live.roster import Changed
from dialogue_server.api.schemas import TurnIndex
from dialogue_server.api.service import LoadedService
from dialogue_server.conversation.errors import NotFoundError
from dialogue_server.store.archive import PAGE, KeptTurn, Scope, Summary
from dialogue_server.store.body import Body
from dialogue_server.store.reviews import Action, Remark, Review

router = APIRouter(tags=["review"])

Limit = Annotated[int, Query(ge=1, le=PAGE)]


class SessionPage(BaseModel):
    sessions: list[Summary]
    next: str | None = Field(description="Give it as `after`. Null on the last page.")


class TurnPage(BaseModel):
    session: Summary
    turns: list[KeptTurn]
    actions: list[Action]
    next: int | None = Field(description="Give it as `after`. Null on the last page.")


class ReviewChange(Review):
    based_on: Review = Field(
        default=Review(), description="The same parts, as they were seen. 409 if one has changed."
    )


class Note(Body):
    note: Remark
    based_on: Remark = Field(default=None, description="As it was seen. 409 if it has changed.")


@router.get("/v1/sessions")
def list_sessions(
    service: LoadedService,
    study: str | None = None,
    participant: str | None = None,
    after: str | None = None,
    limit: Limit = 50,
) -> SessionPage:
    """The newest first."""
    page = service.store.archive.sessions(Scope(study, participant), after, limit + 1)
    more = len(page) > limit
    return SessionPage(sessions=page[:limit], next=page[limit - 1].cursor if more else None)


@router.get("/v1/sessions/{session_id}/turns")
def list_turns(
    service: LoadedService,
    session_id: str,
    after: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Limit = PAGE,
) -> TurnPage:
    """With their times and reviews, and what the operator did."""
    store = service.store
    session = store.archive.summary(session_id)
    turns = store.archive.turns(session_id, after, limit)
    more = turns and turns[-1].index < session.turn_count
    actions = store.reviews.actions(session_id)
    return TurnPage(
        session=session, turns=turns, actions=actions, next=turns[-1].index if more else None
    )


@router.put("/v1/sessions/{session_id}/turns/{index}/review")
def review_turn(service: LoadedService, session_id: str, index: TurnIndex, body: Review) -> Review:
    """Replaces any earlier review of the turn."""
    service.store.reviews.put(session_id, index, body)
    service.live.tell(Changed())
    return body


@router.patch("/v1/sessions/{session_id}/turns/{index}/review")
def change_review(
    service: LoadedService, session_id: str, index: TurnIndex, body: ReviewChange
) -> Review:
    """Changes only the parts that are given."""
    changes = body.model_dump(exclude_unset=True)
    based_on = changes.pop("based_on", None)
    review = service.store.reviews.change(session_id, index, changes, based_on)
    service.live.tell(Changed())
    return review


@router.put("/v1/sessions/{session_id}/note", status_code=204, response_class=Response)
def note_session(service: LoadedService, session_id: str, body: Note) -> None:
    based_on = {"note": body.based_on} if "based_on" in body.model_fields_set else None
    service.store.reviews.note(session_id, body.note, based_on)
    service.live.tell(Changed())


@router.get(
    "/v1/sessions/{session_id}/turns/{index}/audio",
    response_class=Response,
    responses={200: {"content": {"audio/wav": {}}}},
)
def get_audio(service: LoadedService, session_id: str, index: TurnIndex) -> Response:
    if not (wav := service.store.recordings.read(service.store.load(session_id, 0).id, index)):
        raise NotFoundError("That turn has no recording. Audio is kept only with consent.")
    return Response(wav, media_type="audio/wav", headers={"Cache-Control": "no-store"})


@router.get("/v1/setups/{setup_id}")
def get_setup(service: LoadedService, setup_id: str) -> dict[str, Any]:
    """The release, settings and model versions that a turn's `setup` names."""
    return service.store.setup(setup_id)
