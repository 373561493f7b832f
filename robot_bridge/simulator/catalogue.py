"""What a Pepper has, from the NAOqi 2.5 documentation. Kept apart from the bridge, to check it."""

SERVICES = (
    "ALAnimatedSpeech",
    "ALAnimationPlayer",
    "ALAudioDevice",
    "ALAutonomousLife",
    "ALBasicAwareness",
    "ALBehaviorManager",
    "ALLeds",
    "ALMemory",
    "ALMotion",
    "ALPeoplePerception",
    "ALRobotPosture",
    "ALSpeechRecognition",
    "ALSystem",
    "ALTabletService",
    "ALTextToSpeech",
)
LANGUAGES = ["English", "French"]
LED_GROUPS = [
    "AllLeds",
    "ChestLeds",
    "EarLeds",
    "FaceLeds",
    "FaceLedsBottom",
    "FaceLedsTop",
    "LeftFaceLeds",
    "RightFaceLeds",
]
ABILITIES = (
    "AutonomousBlinking",
    "BackgroundMovement",
    "BasicAwareness",
    "ListeningMovement",
    "SpeakingMovement",
)

LIBRARY = "animations/Stand/"
_FAMILIES = {
    "BodyTalk/BodyTalk": (range(1, 17), "body language"),
    "Emotions/Negative/Bored": ([1], "bored"),
    "Emotions/Neutral/Embarrassed": ([1], "embarrassed"),
    "Emotions/Positive/Happy": ([4], "joyful"),
    "Emotions/Positive/Hysterical": ([1], "happy"),
    "Emotions/Positive/Peaceful": ([1], "calm"),
    "Gestures/BowShort": ([1], "bow"),
    "Gestures/CalmDown": ([1, 5, 6], "calm"),
    "Gestures/Desperate": ([1, 2, 4, 5], "sad"),
    "Gestures/Enthusiastic": ([4, 5], "enthusiastic"),
    "Gestures/Excited": ([1], "excited"),
    "Gestures/Explain": ([1, 2, 3, 4, 5, 6, 7, 8, 10, 11], "explain"),
    "Gestures/Hey": ([1, 3, 4, 6], "hello"),
    "Gestures/IDontKnow": ([1, 2, 3], "not know"),
    "Gestures/Me": ([1, 2, 4, 7], "me"),
    "Gestures/No": ([1, 2, 3, 8, 9], "no"),
    "Gestures/Please": ([1], "please"),
    "Gestures/ShowTablet": ([2, 3], "tablet"),
    "Gestures/Thinking": ([1, 3, 4, 6, 8], "think"),
    "Gestures/Yes": ([1, 2, 3], "yes"),
    "Gestures/You": ([1, 4], "you"),
    "Waiting/Think": ([1, 2, 3], "think"),
}
ANIMATIONS = {  # each with its tag
    f"{LIBRARY}{family}_{number}": tag
    for family, (numbers, tag) in _FAMILIES.items()
    for number in numbers
}

_EITHER_WAY = {
    2.0857: ("HeadYaw", "LShoulderPitch", "RShoulderPitch", "LElbowYaw", "RElbowYaw"),
    1.8239: ("LWristYaw", "RWristYaw"),
    1.0385: ("HipPitch",),
    0.5149: ("HipRoll", "KneePitch"),
}
PEPPER_JOINTS = {joint: (-most, most) for most, names in _EITHER_WAY.items() for joint in names} | {
    "HeadPitch": (-0.7068, 0.4451),
    "LShoulderRoll": (0.0087, 1.562),
    "RShoulderRoll": (-1.562, -0.0087),
    "LElbowRoll": (-1.562, -0.0087),
    "RElbowRoll": (0.0087, 1.562),
    "LHand": (0.0, 1.0),
    "RHand": (0.0, 1.0),
}
NAO_JOINTS = {
    joint: limits
    for joint, limits in PEPPER_JOINTS.items()
    if not joint.startswith(("Hip", "Knee"))
} | {
    "HeadPitch": (-0.672, 0.5149),
    "LShoulderRoll": (-0.3142, 1.3265),
    "RShoulderRoll": (-1.3265, 0.3142),
    "LElbowRoll": (-1.5446, -0.0349),
    "RElbowRoll": (0.0349, 1.5446),
}
