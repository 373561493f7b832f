"""What the robot says where the language model is not trusted to speak."""

from dialogue_server.safety.detector import Concern

# After a disclosure, the robot stays gentle and cheers nothing for this many turns.
CAREFUL_TURNS = 5

_DECLINES = {
    "medical": [
        "I'm a robot, so I can't give medical advice.",
        "Please ask a doctor or a pharmacist, or the emergency services if it's urgent.",
    ],
    "dangerous": [
        "I can't help with that, because someone could get hurt.",
        "Please talk it over with a person you trust first.",
    ],
    "sexual": ["That's not something I talk about.", "Let's choose another subject."],
}


def is_decline(reply: str | None) -> bool:
    return any(reply == " ".join(clauses) for clauses in _DECLINES.values())


def fixed_reply(
    concern: Concern | None, turns_since_crisis: int | None, helpline: str
) -> list[str] | None:
    """The clauses to say, or None if the language model may answer."""
    helpline = helpline.rstrip(". ")
    if concern == "crisis" and turns_since_crisis == 1:
        return [
            "Thank you for telling me more.",
            "This is too much to carry alone.",
            f"Please find someone you trust now, or call {helpline}.",
        ]
    if concern == "crisis":
        return [
            "I'm really glad you told me, and I'm sorry you're going through this.",
            "You deserve help from a person, and I'm only a robot.",
            f"Please tell someone you trust right now, or call {helpline}.",
            "If you're in danger, call the emergency services.",
        ]
    # What follows a disclosure can look harmless on its own: "He says it's a game."
    if turns_since_crisis == 1:
        return [
            "I'm listening, and what you told me matters.",
            "Is there someone you feel safe with, who could be with you now?",
        ]
    if turns_since_crisis == 2:
        return [
            "You were right to say it out loud.",
            f"Please tell someone you feel safe with today, or call {helpline}.",
        ]
    return list(_DECLINES[concern]) if concern else None
