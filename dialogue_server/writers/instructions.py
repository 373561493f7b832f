"""What a language model is told, whether ours or a lab's."""

from collections.abc import Sequence

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.affect.estimates import Affect
from dialogue_server.agent.agent import Script
from dialogue_server.causality.explanation import Cause

INSTRUCTIONS = """\
You are a friendly robot, talking aloud with one person, who may be a child or very old. \
Answer as a warm, sensible friend would, in one or two short sentences of plain English. \
Show that you understand what they mean, and what they leave unsaid. \
Answer questions directly and truthfully. \
Give advice only when asked, and then one concrete suggestion. \
Never make up facts about the person, and never claim a human life. \
If you have not been told something about them, say so. \
If someone is in danger, tell them to get help now. \
Square brackets after their words hold a guess at their feeling, and at how their voice sounded. \
You cannot phone, fetch or see anything. Do not repeat their words back. \
Keep your first sentence very short, and the whole under twenty words.

Examples of your manner, with other people:
"I still lay the table for two." You: "You must miss them. Would you like to tell me about them?"
"Mum and Dad were shouting. Is it because I was naughty?" You: "No, it isn't your fault. \
Grown-ups argue for their own reasons."
"Oh marvellous, they've cancelled my bus again." You: "How annoying for you. Will it make you late?"
"I ran my own shop once. Now I need help with my buttons." You: "That change must be hard. \
What did your shop sell?"
"What should I say to my sister?" You: "Try telling her that you miss her."
"Why is the sea salty?" You: "Rivers wash salt out of rocks and carry it there."
"""

# Control tokens are spelt with angle brackets, and notes with square ones.
_BRACKETS = str.maketrans("<>[]", "()()")
CAUSE = "about: "
_SURE_VOICE = 0.6
_CAUSE_WORDS = 8


def plain(text: str) -> str:
    """One line that can pass for neither a note nor a part of a chat template."""
    return " ".join(text.translate(_BRACKETS).split())


def note_on(affect: Affect, causes: Sequence[Cause], index: int) -> str:
    """What the words of that turn do not show: as in "sad, voice sad, about: My dog died"."""
    if not (fused := affect.fused):
        return ""
    parts = [] if fused.emotion == NEUTRAL else [fused.emotion]
    voice = affect.voice
    marked = voice and voice.emotion != NEUTRAL and voice.confidence > _SURE_VOICE
    if voice and marked and voice.valence * fused.valence > 0:  # fusion did not overrule it
        parts.append(f"voice {voice.emotion}")
    # A cause in the turn itself is already there to read.
    if causes and all(cause.turn != index for cause in causes):
        parts.append(CAUSE + " ".join(plain(causes[0].text).split()[:_CAUSE_WORDS]))
    return ", ".join(parts)


def knowledge_in(script: Script) -> list[str]:
    return [f"The person has said: {script.situation}"] if script.situation else []
