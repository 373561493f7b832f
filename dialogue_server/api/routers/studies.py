"""Studies and their participants."""

from fastapi import APIRouter, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from dialogue_server.api.live.roster import Changed
from dialogue_server.api.service import LoadedService
from dialogue_server.store.studies import Consent, Design, Participant, Study

router = APIRouter(tags=["studies"])


class Enrolment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    consent: Consent
    condition: str | None = Field(default=None, description="Unless given, drawn in balance.")


class ConsentChange(Consent):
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
def enrol(service: LoadedService, name: str, body: Enrolment) -> Participant:
    return service.store.studies.enrol(name, body.consent, body.condition)


@router.put("/v1/participants/{pseudonym}/consent")
def record_consent(service: LoadedService, pseudonym: str, body: Consent) -> Participant:
    """Replaces every part. Withdrawing it for audio erases their recordings."""
    participant = service.store.studies.record_consent(pseudonym, body)
    service.live.tell(Changed())
    return participant


@router.patch("/v1/participants/{pseudonym}/consent")
def change_consent(service: LoadedService, pseudonym: str, body: ConsentChange) -> Participant:
    """Changes only the parts that are given."""
    changes = body.model_dump(exclude_unset=True, exclude={"based_on"})
    participant = service.store.studies.change_consent(pseudonym, changes, body.based_on)
    service.live.tell(Changed())
    return participant


@router.delete("/v1/participants/{pseudonym}", status_code=204, response_class=Response)
def delete_participant(service: LoadedService, pseudonym: str) -> None:
    """With all their conversations and recordings."""
    service.forget(service.store.erase.participant(pseudonym))
