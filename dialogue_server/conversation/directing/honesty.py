"""A script cannot make the robot claim to be human."""

import logging

from dialogue_server.safety.screen import Screen

log = logging.getLogger(__name__)

NOT_ABOUT_ME = "I'm a robot, and this question is not about me."


def without_claims(screen: Screen, sentences: tuple[str, ...]) -> tuple[str, ...]:
    honest = tuple(sentence for sentence in sentences if not screen.claims_to_be_human(sentence))
    if honest != sentences:
        log.warning("A sentence of an activity claims to be human, so it is not said.")
    return honest


def disclaimed(screen: Screen, question: tuple[str, ...]) -> tuple[str, ...]:
    """It stays whole, since questionnaires have items such as "I am a person of worth"."""
    return (NOT_ABOUT_ME, *question) if any(map(screen.claims_to_be_human, question)) else question
