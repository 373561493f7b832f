"""A persona as a lab writes it."""

from pathlib import Path

from dialogue_server.persona.persona import NO_PERSONA, Persona
from model_kit.documents import Document


def read_persona(path: Path | None) -> Persona:
    if not path:
        return NO_PERSONA
    document = Document(path)
    return document.validated(Persona, document.content)
