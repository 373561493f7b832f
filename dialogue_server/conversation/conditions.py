"""A study's conditions: which parts of Empathos take part in a conversation."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_serializer, model_validator

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL
from dialogue_server.affect.estimates import Affect, Estimate, VoiceAffect
from dialogue_server.affect.fusion import Fusion
from dialogue_server.conversation.behaviour import Behaviour
from dialogue_server.persona.persona import Persona


def _plain(name: str) -> str:
    """Safe in a path, an address and a spreadsheet's cell."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", name):
        raise ValueError("start with a letter, and use at most 40 of A-Z, a-z, 0-9, - and _")
    return name


Name = Annotated[str, AfterValidator(_plain)]

PRESETS: dict[str, dict[str, object]] = {
    "fused": {},
    "text-only": {"affect": "text"},
    "voice-only": {"affect": "voice"},
    "no-causes": {"causes": False},
    "no-gestures": {"gestures": False},
    "neutral": {"empathy": False, "recall": False},
    "wizard": {"wizard": True},
}

# The language model consoles whatever emotion it is told of, so the control does without it.
_ACKNOWLEDGEMENTS = (
    ["I see.", "Please go on."],
    ["All right.", "What else would you like to say?"],
    ["I have heard that.", "Is there anything more?"],
    ["Okay.", "What would you like to talk about next?"],
)
NO_FEELING = Estimate.of({name: float(name == NEUTRAL) for name in EMOTIONS}, 0, 0)


def switches_of(text: str) -> dict[str, Any]:
    name, _, switches = (part.strip() for part in text.partition(":"))
    if not switches and name not in PRESETS:
        raise ValueError(
            f"choose from {', '.join(PRESETS)}, or give switches, as in still:gestures=off"
        )
    pairs = (switch.partition("=") for switch in switches.split(",") if switch.strip())
    chosen = {switch.strip(): value.strip() for switch, _, value in pairs}
    return {**PRESETS.get(name, {}), **chosen, "name": name}


class Condition(BaseModel):
    """Also accepted as text: a preset's name, or `NAME:affect=text,gestures=off`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    affect: Literal["fused", "text", "voice"] = Field(
        default="fused", description="The estimate that the robot answers."
    )
    causes: bool = Field(default=True, description="Find causes, and steer the reply by them.")
    gestures: bool = True
    empathy: bool = Field(default=True, description="Without it, replies and manner are neutral.")
    recall: bool = Field(default=True, description="Remember those who agreed to it.")
    wizard: bool = Field(default=False, description="Replies wait for an operator from the start.")
    persona: Persona | None = Field(default=None, exclude=True, description="Over the study's.")
    activity: str | dict[str, Any] | None = Field(
        default=None, description="Run in each conversation: a shipped one's name, or a script."
    )
    profile: Name | None = Field(default=None, description="One that the robot's bridge has.")
    writer: Literal["small", "server"] | None = Field(
        default=None, description="In place of the study's."
    )

    @field_serializer("activity")
    def _by_name(self, activity: str | dict[str, Any] | None) -> str | None:
        """A listing repeats the condition for every conversation."""
        return str(activity.get("name", "script")) if isinstance(activity, dict) else activity

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return switches_of(given) if isinstance(given, str) else given

    def sense(self, fusion: Fusion, text: Estimate, voice: VoiceAffect | None) -> Affect:
        """The words' estimate is always kept, as the one measure that all conditions share."""
        if self.affect != "voice":
            return fusion.fuse(text, voice)
        return Affect(text=text, voice=voice, fused=fusion.fuse(None, voice).fused or NO_FEELING)

    def restrain(self, behaviour: Behaviour) -> Behaviour:
        return behaviour if self.gestures else behaviour.model_copy(update={"gesture": None})


EVERYTHING = Condition(name="fused")


def acknowledgement(index: int) -> list[str]:
    """The neutral control's reply at that turn."""
    return _ACKNOWLEDGEMENTS[(index - 1) % len(_ACKNOWLEDGEMENTS)]
