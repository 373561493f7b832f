"""What the robot says when the detector fires. Fixed words: the model is not trusted with these."""

# For this many turns after a disclosure, the robot answers as it would answer sadness.
CAREFUL_TURNS = 3


def crisis_reply(helpline: str) -> list[str]:
    return [
        "I'm really glad you told me, and I'm sorry you're going through this.",
        "You deserve help from a person, and I'm only a robot.",
        f"Please tell someone you trust right now, or call {helpline.rstrip('. ')}.",
        "If you're in danger, call the emergency services.",
    ]
