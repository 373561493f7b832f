"""Checking a persona or an activity as it is written, and giving a study its personas."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from dialogue_server.api.live.roster import Changed
from dialogue_server.api.service import LoadedService
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.persona.activities.library import read_activity
from dialogue_server.persona.activities.script import Activity
from dialogue_server.persona.files import MOST_BYTES, persona_text, read_persona
from dialogue_server.persona.persona import NO_PERSONA, Persona, sound
from dialogue_server.store.body import Body
from model_kit.errors import SetupError

router = APIRouter(tags=["studies"])

Read = TypeVar("Read")
OfCondition = Annotated[str | None, Query(description="Its own, in place of the study's.")]
BasedOn = Annotated[str | None, Query(description="The `digest` that was seen. 409 if it changed.")]


class File(Body):
    text: str = Field(max_length=MOST_BYTES, description="YAML or JSON.")
    name: str = Field(default="file", min_length=1, max_length=200, description="For messages.")


class Checked(BaseModel):
    persona: Persona
    as_run: Persona = Field(description="Laid over the persona of the `study`, if one is named.")


class StoredPersona(BaseModel):
    persona: Persona | None
    digest: str
    text: str = Field(description="As a YAML file.")


@router.post("/v1/personas/check", response_model_exclude_defaults=True)
def check_persona(service: LoadedService, body: File, study: str | None = None) -> Checked:
    """Nothing is kept. A mistake gets 422, with its line and the fix."""
    persona = _read(read_persona, body)
    beneath = service.store.studies.get(study).persona if study else None
    return Checked(persona=persona, as_run=(beneath or NO_PERSONA).under(persona))


@router.post("/v1/activities/check", response_model_exclude_defaults=True)
def check_activity(body: File) -> Activity:
    """The script as JSON, to start in a conversation or to give a condition."""
    return _read(read_activity, body)


@router.get("/v1/studies/{name}/persona")
def get_persona(service: LoadedService, name: str, condition: OfCondition = None) -> StoredPersona:
    return _stored(service.store.studies.get(name).persona_of(condition))


@router.put("/v1/studies/{name}/persona")
def set_persona(
    service: LoadedService,
    name: str,
    body: Persona,
    condition: OfCondition = None,
    based_on: BasedOn = None,
) -> StoredPersona:
    """For the conversations that begin from now on."""
    service.store.studies.set_persona(name, body, condition, based_on)
    service.live.tell(Changed())
    return _stored(None if body == NO_PERSONA else body)


@router.delete("/v1/studies/{name}/persona", status_code=204, response_class=Response)
def remove_persona(
    service: LoadedService, name: str, condition: OfCondition = None, based_on: BasedOn = None
) -> None:
    service.store.studies.set_persona(name, None, condition, based_on)
    service.live.tell(Changed())


def _read(reader: Callable[[Path, bytes], Read], file: File) -> Read:
    try:
        return reader(Path(sound(file.name)), file.text.encode())
    except SetupError as error:
        raise RefusedError(str(error)) from error


def _stored(persona: Persona | None) -> StoredPersona:
    shown = persona or NO_PERSONA
    return StoredPersona(persona=persona, digest=shown.digest(), text=persona_text(shown))
