"""What the robot remembers of a participant."""

from fastapi import APIRouter, Response
from pydantic import Field

from dialogue_server.api.live.roster import Changed
from dialogue_server.api.service import LoadedService
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.persona import Sentence
from dialogue_server.store.body import Body

router = APIRouter(prefix="/v1/participants/{pseudonym}/memories", tags=["memories"])


class NewMemory(Body):
    text: Sentence = Field(examples=["Has a granddaughter called Mia."])


class Correction(NewMemory):
    based_on: str | None = Field(default=None, description="The text as seen. 409 if it changed.")


@router.get("")
def list_memories(service: LoadedService, pseudonym: str) -> list[Memory]:
    """The oldest first."""
    return service.store.memories.of(pseudonym)


@router.post("", status_code=201)
def add_memory(service: LoadedService, pseudonym: str, body: NewMemory) -> Memory:
    """409 without their `memory` consent. The same words are kept only once."""
    memory = service.store.memories.add(pseudonym, body.text)
    service.live.tell(Changed())
    return memory


@router.put("/{memory}")
def correct_memory(service: LoadedService, pseudonym: str, memory: str, body: Correction) -> Memory:
    """Any reply that quoted the earlier text is erased."""
    corrected = service.store.memories.correct(pseudonym, memory, body.text, body.based_on)
    service.live.tell(Changed())
    return corrected


@router.delete("/{memory}", status_code=204, response_class=Response)
def delete_memory(service: LoadedService, pseudonym: str, memory: str) -> None:
    """With any reply that quoted it."""
    service.store.memories.delete(pseudonym, memory)
    service.live.tell(Changed())
