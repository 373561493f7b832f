"""Profiles as people write them, and what a profile makes the robot do."""

import re
from itertools import pairwise, product
from typing import get_args
from unittest.mock import Mock

import pytest
from bridge_rig import profile
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.affect.circumplex import EMOTIONS, SERVING_TABLE
from dialogue_server.affect.estimates import Estimate
from dialogue_server.conversation.behaviour import Expression, behaviour_for
from model_kit.errors import SetupError
from robot_bridge.manner import ANSWERS, colour_of, manner_for
from robot_bridge.naoqi.collision import collision
from robot_bridge.naoqi.gestures import Gestures
from robot_bridge.naoqi.joints import ARMS_AT_REST, FASTEST, pose_at, trajectory
from robot_bridge.profiles.schema import SHIPPED, load_profile
from robot_bridge.simulator.catalogue import ANIMATIONS, LIBRARY, NAO_JOINTS, PEPPER_JOINTS

ON_THE_TABLET = "RShoulderPitch: 0.8, RShoulderRoll: -0.1, RElbowYaw: 0.55, RElbowRoll: 1.3"
AT_THE_FACE = "LShoulderPitch: -1.2, LShoulderRoll: 0.1, LElbowYaw: -0.5, LElbowRoll: -1.3"
GAZE = {"HeadYaw": 0.3, "HeadPitch": -0.2}


def manner(emotion, confidence=1.0, name="default"):
    emotions = {"neutral": 1 - confidence} | {emotion: confidence}
    fused = Estimate.of(emotions, *SERVING_TABLE[emotion])
    return manner_for(profile(name), behaviour_for(fused).model_dump(), emotions)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_emotion_has_a_manner_of_its_own(name):
    manners = [manner(emotion, name=name) for emotion in EMOTIONS]
    assert [one.emotion for one in manners] == list(EMOTIONS)
    assert len({(one.colour, *one.voice.values()) for one in manners}) == 33
    assert set(ANSWERS) == set(get_args(Expression))
    for one in manners:
        assert len(one.gestures) >= 2
        assert all(g in profile(name)["moves"] or LIBRARY + g in ANIMATIONS for g in one.gestures)


def test_doubt_softens_the_manner():
    sure, unsure = manner("excited"), manner("excited", 0.6)
    assert 1 < unsure.voice["pitch"] < sure.voice["pitch"]
    assert unsure.size < sure.size == 1
    assert sure.colour == colour_of("#ffaa00") < unsure.colour < 0xFFFFFF
    guessed = manner_for(profile("default"), {"expression": "joyful", "intensity": 0.1}, {})
    assert guessed.gestures == manner("neutral").gestures


def test_the_servers_expression_overrules_the_estimate():
    gentle = {"expression": "gentle", "intensity": 1}
    assert (
        manner_for(profile("default"), gentle, {"joyful": 0.9, "lonely": 0.1}).emotion == "lonely"
    )


def test_children_get_only_small_keyframed_moves_and_more_time():
    for emotion in EMOTIONS:
        gentle, usual = manner(emotion, name="children"), manner(emotion)
        assert set(gentle.gestures) <= set(profile("children")["moves"])
        assert gentle.size < usual.size
    assert profile("children")["silence_ms"] == 700


@given(st.floats(0, 1), st.floats(-2.08, 2.08), st.floats(-0.6, 0.44))
def test_every_move_stays_inside_both_robots_limits_and_ends_where_it_began(size, yaw, pitch):
    gaze = {"HeadYaw": yaw, "HeadPitch": pitch}
    for frames in profile("default")["moves"].values():
        for joint, angles, times in zip(*trajectory(frames, size, gaze), strict=True):
            for low, high in (PEPPER_JOINTS[joint], NAO_JOINTS[joint]):
                assert low <= min(angles) <= max(angles) <= high
            assert times == sorted(set(times))
            assert angles[-1] == gaze.get(joint, angles[-1])


def test_no_move_is_too_fast_or_hits_the_robot_even_straight_after_another_is_cut():
    moves, rest = profile("default")["moves"].values(), ARMS_AT_REST | GAZE
    for first, second in product(moves, [*moves, []]):
        cut = trajectory(first, 1, GAZE)
        start = pose_at(first[0]["at"], rest, cut)
        path = trajectory(second, 1, GAZE, start, cut[0])
        for joint, angles, times in zip(*path, strict=True):
            keys = pairwise([(start[joint], 0), *zip(angles, times, strict=True)])
            # An eased move peaks at half as much again as its mean speed.
            assert max(1.5 * abs(b - a) / (t - s) for (a, s), (b, t) in keys) <= FASTEST + 1e-9
        assert max(collision(pose_at(at / 4, start, path))[0] for at in range(12)) < 0
        assert pose_at(99, start, path) == pytest.approx(rest)


class Joints:
    """An ALMotion whose moves never finish by themselves."""

    def __init__(self, **angles):
        self.angles, self.paths = ARMS_AT_REST | GAZE | angles, []
        robot = Mock(**{"service.return_value": self})
        self.gestures = Gestures(robot, profile("default"), Mock())

    def ask(self, otherwise, method):
        return "Standing" if method == "getPostureFamily" else otherwise

    def call(self, method, names, *_):
        return [self.angles[name] for name in names]

    def start(self, _method, names, angles, times, _absolute):
        self.paths.append([names, angles, times])
        self.angles = pose_at(times[0][0], self.angles, self.paths[-1])
        return Mock(isFinished=lambda: False)


def test_nods_that_are_cut_short_do_not_leave_the_head_ever_lower():
    joints = Joints()
    for name in ("small_nod", "hand_on_heart", "small_nod"):
        assert joints.gestures.play([name], 1) == name
    joints.gestures.stop()
    assert pose_at(99, joints.angles, joints.paths[-1]) == pytest.approx(ARMS_AT_REST | GAZE)


def test_a_move_is_left_out_if_its_way_in_would_cross_the_tablet():
    raised = {"RShoulderPitch": -0.1, "RShoulderRoll": -0.1, "RElbowYaw": 0.2, "RElbowRoll": 1.2}
    joints = Joints(**raised)
    assert collision(joints.angles)[0] < 0
    assert joints.gestures.play(["hand_on_heart", "small_nod"], 1) == "small_nod"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_from_windows_changes_only_what_it_names(tmp_path, encoding):
    text = "extends: children\r\nphrases:\r\n  greeting: Zoë\r\nemotions:\r\n  sad: {rate: 0.9}\r\n"
    (tmp_path / "own.yaml").write_bytes(text.encode(encoding))
    own = load_profile(str(tmp_path / "own.yaml"))
    assert (own["phrases"]["greeting"], own["silence_ms"]) == ("Zoë", 700)
    assert own["emotions"]["sad"] == profile("default")["emotions"]["sad"] | {"rate": 0.9}
    assert own["vocabulary"][:2] == ["yes", "no"]


@pytest.mark.parametrize(
    ("text", "location", "fix"),
    [
        ("strength: 1\nstrenght: 1", "line 2 (strenght)", "did you mean `strength`?"),
        ("emotions:\n  sadd: {rate: 1}", "line 2 (emotions > sadd)", "did you mean `sad`?"),
        ("emotions:\n  sad:\n    rate: 9", "line 3 (emotions > sad > rate)", "equal to 1.25"),
        ("emotions:\n  sad:\n    rate: 0,9", "line 3", "valid number"),
        ("# nothing", "is empty", "`key: value`"),
        ("strength: nan", "line 1 (strength)", "finite"),
        ("eyes:\n  thinking: #112233", "line 2 (eyes > thinking)", "in quotes"),
        ("cues:\n  nod: [smal_nod]", "line 2 (cues > nod)", "did you mean `small_nod`?"),
        ("cues: {nod: Waiting/DriveCar_1}", "line 1 (cues > nod)", "under Gestures"),
        ("moves:\n  go:\n  - {at: 1, WheelFL: 1}", "line 3 (moves > go > 1 > WheelFL)", "joint"),
        ("moves:\n  go:\n  - {at: 9, LElbowRoll: 1}", "line 3", "from -1.36 to -0.04"),
        ("moves:\n  go:\n  - {at: 0.1, LShoulderPitch: 0}", "line 3", "`at` to 0.76"),
        ("moves:\n  go:\n  - {at: 2, LHand: 1}\n  - {at: 1, LHand: 0}", "line 4", "later than"),
        (f"moves:\n  go:\n  - {{at: 2, {ON_THE_TABLET}}}", "line 3", "33 mm into the tablet"),
        (f"moves:\n  go:\n  - {{at: 3, {AT_THE_FACE}}}", "line 3", "into the head"),
        ("extends: childrens", "line 1 (extends)", "did you mean `children`?"),
        ("strength: 1\nstrength: 0", "line 2 (strength)", "twice"),
        ("eyes:\n\tthinking: x", "line 2", "indent with spaces"),
    ],
)
def test_a_mistake_in_a_profile_names_the_place_and_the_fix(tmp_path, text, location, fix):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    with pytest.raises(SetupError, match=".*".join(map(re.escape, [str(path), location, fix]))):
        load_profile(str(path))
