"""What the robot asks when the voice belies the words."""

from collections.abc import Sequence

from dialogue_server.affect.estimates import Affect

# Turns without a mismatch before it asks again. Someone whose voice is always low is asked once.
QUIET_TURNS = 5

_SOUNDS = {"sad": "a little low", "afraid": "a little worried"}
_CHEERFUL = 0.15  # the valence from which words can be said to claim that all is well


def check_in(affect: Affect, earlier: Sequence[Affect]) -> list[str] | None:
    """The clauses to say, or None if there is nothing to ask."""
    if not affect.mismatch or any(before.mismatch for before in earlier[-QUIET_TURNS:]):
        return None
    assert affect.text
    assert affect.voice
    if affect.voice.valence > 0:
        # Tears can be misheard as laughter, so it does not say that they sound happy.
        return [
            "That sounds hard, though I can't tell from your voice.",
            "How do you feel about it?",
        ]
    sound = _SOUNDS.get(affect.voice.emotion, "a little upset")
    if affect.text.valence > _CHEERFUL:
        return [f"You say things are fine, but you sound {sound}.", "How are you really feeling?"]
    return [f"You sound {sound} to me.", "How are you really feeling?"]
