"""From the server's robot-neutral behaviour and the profile, to what this robot shows."""

import collections

MYPY = False
if MYPY:
    from typing import Any

# The emotions that each of the server's expressions answers. The first is the plainest.
ANSWERS = {
    "attentive": "neutral surprised",
    "joyful": "joyful excited proud impressed anticipating",
    "warm": "content grateful caring trusting faithful hopeful confident prepared nostalgic "
    "sentimental",
    "gentle": "sad devastated lonely disappointed ashamed guilty",
    "calm": "annoyed angry furious disgusted jealous",
    "reassuring": "anxious afraid terrified apprehensive embarrassed",
}
_SMALLEST_MOVE = 0.5  # of its full size: any less would not be seen

Manner = collections.namedtuple("Manner", "emotion gestures size colour voice")


def colour_of(text):
    # type: (str) -> int
    return int(text[1:], 16)


def manner_for(profile, behaviour, emotions):
    # type: (dict[str, Any], dict[str, Any], dict[str, float]) -> Manner
    """The expression has the last word: the server is gentle in a crisis, whatever it estimates.

    Its intensity is the strength of the feeling times the server's confidence in it.
    """
    candidates = ANSWERS.get(behaviour["expression"], "neutral").split()
    emotion = max(candidates, key=lambda name: emotions.get(name, 0))
    style, plain = profile["emotions"][emotion], profile["emotions"]["neutral"]
    amount = behaviour["intensity"] * profile["strength"]

    def towards(start, end):
        # type: (float, float) -> float
        return float(start + (end - start) * amount)

    start, end = colour_of(plain["eyes"]), colour_of(style["eyes"])
    colour = sum(
        int(towards(start >> shift & 255, end >> shift & 255) + 0.5) << shift
        for shift in (0, 8, 16)
    )
    # Better a plain gesture than a cheer for a feeling that is only guessed.
    moves = style if behaviour["intensity"] >= profile["least_intensity"] else plain
    voice = {name: towards(plain[name], style[name]) for name in ("rate", "pitch", "volume")}
    for name, multiple in (behaviour.get("adjustment") or {}).items():
        voice["own_" + name] = multiple  # the person's, which may go beyond a profile's range
    return Manner(
        emotion,
        moves["gestures"] if behaviour.get("gesture", True) else [],  # a study may forbid them
        profile["move_size"] * towards(_SMALLEST_MOVE, 1),
        colour,
        voice,
    )


def plain_manner(profile, gestures, adjustment=None):
    # type: (dict[str, Any], list[str], dict[str, float] | None) -> Manner
    """For the bridge's own words."""
    behaviour = {"expression": "attentive", "intensity": 1.0, "adjustment": adjustment}
    return manner_for(profile, behaviour, {})._replace(gestures=gestures)
