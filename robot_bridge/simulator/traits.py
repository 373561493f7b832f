"""What kind of robot is simulated, and what is wrong with it."""

from typing import Annotated

from pydantic import Field

from model_kit.documents import OneOrMore, Section, one_of
from robot_bridge.simulator.catalogue import ANIMATIONS, LIBRARY, SERVICES

FAULTS = (
    "audio_refused_once",
    "built_in_dialogue",
    "connection_hangs",
    "invalid_signature",
    "late_preferences",
    "no_connect_back",
    "old_grammar",
    "say_raises_when_stopped",
    "tracking_mode_refused",
)
# Which services a 2.9 robot lacks is uncertain, so this one lacks all that it might.
_LACKS = {
    "pepper": (),
    "nao": ("ALTabletService",),
    "pepper-2.9": (
        "ALAnimatedSpeech",
        "ALAnimationPlayer",
        "ALBasicAwareness",
        "ALPeoplePerception",
        "ALSpeechRecognition",
        "ALTabletService",
    ),
}
_PARTS = [*SERVICES, *(path.removeprefix(LIBRARY) for path in ANIMATIONS)]


class Traits(Section):
    model: Annotated[str, one_of("model", _LACKS)] = "pepper"
    tls: bool = False
    echo: float = Field(default=0.1, ge=0, le=4)  # its own voice, as a multiple of a person's
    echo_tail: float = Field(default=0.3, ge=0, le=2)  # seconds, to fall by 60 dB
    speech_speed: float = Field(default=1, ge=1, le=100)  # with no echo, to keep a test short
    fans: float = Field(default=0.004, ge=0, le=0.5)  # root mean square; 1 is full scale
    buffer: int = Field(default=1365, ge=160, le=8000)  # samples at 16 kHz, as measured on a NAO
    life: Annotated[str, one_of("state", ("solitary", "disabled", "safeguard"))] = "solitary"
    awake: bool = True
    posture: Annotated[str, one_of("posture", ("Standing", "Sitting"))] = "Standing"
    language: Annotated[str, one_of("language", ("English", "French"))] = "English"
    missing: OneOrMore[Annotated[str, one_of("service or animation", _PARTS)]] = []
    late: OneOrMore[Annotated[str, one_of("service", SERVICES)]] = []  # until `boot_finishes`
    faults: OneOrMore[Annotated[str, one_of("fault", FAULTS)]] = []

    def has(self, part: str) -> bool:
        return part.removeprefix(LIBRARY) not in (*self.missing, *_LACKS[self.model])
