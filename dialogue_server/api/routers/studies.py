"""Studies and their participants."""

from fastapi import APIRouter, Response
from pydantic import AwareDatetime, Field

from dialogue_server.api.live.roster import Changed
from dialogue_server.api.retries import IdempotencyKey, receipt_of_body
from dialogue_server.api.service import LoadedService
from dialogue_server.store.body import Body
from dialogue_server.store.designs import Design, Study
from dialogue_server.store.participants import Consent, Details, Giver, Participant
from dialogue_server.store.stop_requests import StopRequest

router = APIRouter(tags=["studies"])


class Enrolment(Body, Details):
    consent: Consent
    given_by: Giver | None = Field(default=None, description="Who gave that consent.")
    condition: str | None = Field(default=None, description="Unless given, drawn in balance.")


class DetailsChange(Body, Details):
    based_on: Details = Field(
        default=Details(), description="The same parts, as they were seen. 409 if one has changed."
    )


class ParticipantInFull(Participant):
    recordings: int = Field(description="How many of their turns have one.")


class GivenConsent(Consent):
    given_by: Giver | None = None


class ConsentChange(GivenConsent):
    based_on: AwareDatetime | None = Field(
        default=None,
        description="The `consented_at` that was seen. If it has changed, a grant gets 409.",
    )


@router.get("/v1/studies")
def list_studies(service: LoadedService) -> list[Study]:
    return service.store.studies.all()


@router.post("/v1/studies", status_code=201)
def create_study(service: LoadedService, body: Design) -> Study:
    return service.store.studies.create(body)


@router.delete("/v1/studies/{name}", status_code=204, response_class=Response)
def delete_study(service: LoadedService, name: str) -> None:
    """With its participants and all their conversations."""
    service.forget(service.store.erase.study(name))


@router.get("/v1/studies/{name}/participants")
def list_participants(service: LoadedService, name: str) -> list[Participant]:
    return service.store.studies.participants(name)


@router.post("/v1/studies/{name}/participants", status_code=201)
def enrol(
    service: LoadedService, name: str, body: Enrolment, key: IdempotencyKey = None
) -> Participant:
    return service.store.studies.enrol(
        name,
        body.consent,
        body.condition,
        given_by=body.given_by,
        details=body,
        receipt=receipt_of_body(key, body),
    )


@router.get("/v1/participants/{pseudonym}")
def get_participant(service: LoadedService, pseudonym: str) -> ParticipantInFull:
    person = service.store.studies.participant(pseudonym)
    return ParticipantInFull(
        **dict(person), recordings=service.store.studies.recordings_of(person.id)
    )


@router.patch("/v1/participants/{pseudonym}")
def change_participant(service: LoadedService, pseudonym: str, body: DetailsChange) -> Participant:
    """Changes only the parts that are given. Null clears one."""
    changes = body.model_dump(exclude_unset=True)
    based_on = changes.pop("based_on", None)
    participant = service.store.studies.change_details(pseudonym, changes, based_on)
    service.live.tell(Changed())
    return participant


@router.put("/v1/participants/{pseudonym}/consent")
def record_consent(service: LoadedService, pseudonym: str, body: GivenConsent) -> Participant:
    """Replaces every part. Withdrawing erases their recordings, or their memories."""
    consent = Consent(**body.model_dump(exclude={"given_by"}))
    participant = service.store.studies.record_consent(pseudonym, consent, body.given_by)
    service.live.tell(Changed())
    return participant


@router.patch("/v1/participants/{pseudonym}/consent")
def change_consent(service: LoadedService, pseudonym: str, body: ConsentChange) -> Participant:
    """Changes only the parts that are given."""
    changes = body.model_dump(exclude_unset=True, exclude={"based_on", "given_by"})
    participant = service.store.studies.change_consent(
        pseudonym, changes, body.based_on, body.given_by
    )
    service.live.tell(Changed())
    return participant


@router.delete("/v1/participants/{pseudonym}", status_code=204, response_class=Response)
def delete_participant(service: LoadedService, pseudonym: str) -> None:
    """With all their conversations, recordings and memories."""
    service.forget(service.store.erase.participant(pseudonym))


@router.get("/v1/stop-requests")
def list_stop_requests(service: LoadedService) -> list[StopRequest]:
    """From those who asked the robot to stop recording them, until they are acknowledged."""
    return service.store.stop_requests.unseen()


@router.delete("/v1/stop-requests/{session_id}", status_code=204, response_class=Response)
def acknowledge_stop_request(service: LoadedService, session_id: str) -> None:
    """The recording stays stopped."""
    service.store.stop_requests.acknowledge(session_id)
    service.live.tell(Changed())


@router.put("/v1/stop-requests/{session_id}", status_code=204, response_class=Response)
def raise_stop_request(service: LoadedService, session_id: str) -> None:
    """Takes an acknowledgement back."""
    service.store.stop_requests.acknowledge(session_id, seen=False)
    service.live.tell(Changed())
