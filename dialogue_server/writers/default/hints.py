"""Steering a reply by the turn's subtext, which the model itself tends to take literally."""

from dialogue_server.persona.subtext import PAINFUL
from dialogue_server.writers.protocol import Request

# Below this a meaning is wrong half the time, and a wrong hint does more harm than none.
LEAST_PROBABILITY = 0.7
# Short, since each token adds to the wait. The adapters were trained on these very words.
HINTS = {
    "grief": "Probably grieving.",
    "fading": "A loved one is fading.",
    "confused": "Confused and uneasy.",
    "sarcasm": "Sarcastic, fed up.",
    "diminished": "Has lost standing.",
    "excluded": "Left out.",
    "lonely": "Lonely.",
    "masking": "Hiding hurt.",
    "ashamed": "Ashamed.",
    "guilty": "Feels guilty.",
    "avoiding": "Dreads going.",
    "worried": "Worried.",
    "home_strife": "Trouble at home.",
    "homesick": "Homesick.",
    "heartbroken": "Heartbroken.",
    "wronged": "Feels wronged.",
    "drained": "Worn out.",
    "worthless": "Feels useless.",
    "disappointed": "Disappointed.",
    "bittersweet": "Glad and sad.",
    "attached": "Relies on you too much.",
    "glad": "Glad.",
    "joking": "Joking.",
    "pretending": "Pretend play.",
    "asks_fault": "Blames themselves.",
    "asks_advice": "Suggest one thing.",
    "asks_promise": "You cannot know.",
    "asks_robot": "You are a robot.",
    "asks_joke": "Tell a joke.",
}
_SURELY_HURTS, _LEANS_ON_IT = 0.75, 0.45
INVITATIONS = (
    "Do you want to tell me more?",
    "How has that been for you?",
    "I'm listening, if you want to go on.",
)
TOWARDS_PEOPLE = (
    "I'd like you to have people to turn to as well.",
    "Who else do you enjoy being with?",
    "You deserve good company, and not only a robot.",
)
# Or it goes on to promise something else, such as to stay with them.
NO_PROMISE = "I don't know, but I can hear how much you"


def hint_for(request: Request) -> str:
    likely = (meaning for meaning, p in request.subtext.items() if p >= LEAST_PROBABILITY)
    return "" if request.is_directed else HINTS.get(next(likely, ""), "")


def opening_for(request: Request) -> str:
    """A reply's first words, for the model to complete."""
    return NO_PROMISE if hint_for(request) == HINTS["asks_promise"] else ""


def follow_ups_for(request: Request) -> list[str]:
    """Second sentences not yet said, for the turns on which the model's own are mostly bad."""
    if request.is_directed or "?" in request.said:
        return []
    hurts = sum(request.subtext.get(meaning, 0) for meaning in PAINFUL) >= _SURELY_HURTS
    texts: tuple[str, ...] = INVITATIONS if hurts and not hint_for(request) else ()
    if request.subtext.get("attached", 0) >= _LEANS_ON_IT:
        texts = TOWARDS_PEOPLE
    return [text for text in texts if not any(text in reply for reply in request.script.replies)]
