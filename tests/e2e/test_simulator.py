"""The simulator is as awkward as a robot, and notices what would harm one."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from robot_bridge.simulator.pepper import SimulatedPepper, qi_is_installed
from robot_bridge.simulator.processes import Child
from robot_bridge.simulator.traits import Traits

pytestmark = pytest.mark.skipif(not qi_is_installed(), reason="qi has no wheel for this platform")

EVENTS = [
    f"ALTextToSpeech/{name}"
    for name in (
        "CurrentBookMark",
        "CurrentSentence",
        "CurrentWord",
        "PositionOfCurrentWord",
        "Status",
        "TextDone",
        "TextInterrupted",
        "TextStarted",
    )
]
VIOLATIONS = [
    "unknown animation: ",
    "unknown animation tag",
    "unknown LED group",
    "unknown joint",
    "the wheels",
    "HeadPitch at 1.00 is beyond",
    "a gesture while resting",
    "bad tag: rspd=999",
    "bad tag: audio=a",
    "markup in speech: $a",
    "markup in speech: \\",
    "speech that is not UTF-8",
    "markup in speech: ^pCall",
]


def test_a_careless_program_is_refused_or_recorded():
    script = str(Path(__file__).with_name("careless_client.py"))
    with closing(SimulatedPepper(traits=Traits(echo=0))) as pepper:
        with closing(Child("client", [script, pepper.url, *EVENTS])) as client:
            seen = json.loads(client.wait_for_line("SEEN", 90))
        left_behind = " ".join(pepper.left_behind())
    assert seen == {
        "accepted": [],
        "audio": [4, 4095, "bytearray"],
        "recognised": ["<...> yes <...>", 0.62],
        "events": EVENTS,
    }
    details = [entry["detail"] for entry in pepper.journal("violation")]
    assert [d[: len(v)] for d, v in zip(details, VIOLATIONS, strict=True)] == VIOLATIONS
    assert pepper.journal("say")[1]["tags"] == {"style": "joyful"}
    assert pepper.journal("said")[-1]["cut"]
    for change in ("ALAudioDevice", "ALSpeechRecognition", "awake", "joyful"):
        assert change in left_behind
