"""The emotion labels and their (valence, arousal), each in [-1, 1]."""

from typing import NamedTuple


class Point(NamedTuple):
    valence: float
    arousal: float


NEUTRAL = "neutral"

# Table II of Xie and Park (2021). Used only to compare scores with theirs.
PAPER_TABLE = {
    "afraid": Point(-0.12, 0.79),
    "angry": Point(-0.40, 0.79),
    "annoyed": Point(-0.44, 0.66),
    "anticipating": Point(0.32, 0.07),
    "anxious": Point(-0.72, -0.80),
    "apprehensive": Point(-0.72, -0.80),
    "ashamed": Point(-0.44, -0.50),
    "caring": Point(0.49, -0.47),
    "confident": Point(0.51, -0.20),
    "content": Point(0.81, -0.55),
    "devastated": Point(-0.93, -0.13),
    "disappointed": Point(-0.80, -0.03),
    "disgusted": Point(-0.67, 0.49),
    "embarrassed": Point(-0.31, -0.60),
    "excited": Point(0.70, 0.71),
    "faithful": Point(0.23, 0.96),
    "furious": Point(-0.80, -0.50),
    "grateful": Point(0.88, -0.10),
    "guilty": Point(-0.41, -0.43),
    "hopeful": Point(0.61, -0.30),
    "impressed": Point(0.39, -0.06),
    "jealous": Point(-0.07, 0.56),
    "joyful": Point(0.94, 0.13),
    "lonely": Point(-0.81, -0.47),
    "nostalgic": Point(0.22, -0.43),
    "prepared": Point(0.51, -0.20),
    "proud": Point(0.32, 0.56),
    "sad": Point(-0.81, -0.40),
    "sentimental": Point(-0.04, -0.67),
    "surprised": Point(0.42, 0.89),
    "terrified": Point(-0.08, 0.89),
    "trusting": Point(0.42, 0.42),
}

# Entries of the paper's table that people's ratings contradict. The new values are our own choice,
# moved towards the word's mean (valence, arousal) in Warriner, Kuperman and Brysbaert (2013), given
# on the right: scales of 1 to 9, on which an unremarkable word is about (5, 4.2).
CORRECTIONS = {
    "afraid": Point(-0.70, 0.65),  # 2.3, 5.1
    "angry": Point(-0.65, 0.79),  # 2.5, 6.2
    "anticipating": Point(0.32, 0.45),  # "anticipation" 5.3, 5.4
    "anxious": Point(-0.55, 0.60),  # 3.8, 6.2
    "apprehensive": Point(-0.45, 0.25),  # 3.3, 4.8
    "ashamed": Point(-0.65, 0.10),  # 2.5, 5.7
    "confident": Point(0.60, 0.15),  # 7.6, 4.6
    "embarrassed": Point(-0.40, 0.40),  # 3.5, 5.4
    "faithful": Point(0.70, -0.10),  # 8.0, 4.5
    "furious": Point(-0.80, 0.90),  # 2.6, 6.1
    "guilty": Point(-0.55, 0.00),  # 3.1, 4.7
    "hopeful": Point(0.61, 0.10),  # 7.4, 4.8
    "impressed": Point(0.50, 0.25),  # 6.7, 4.9
    "jealous": Point(-0.60, 0.56),  # 2.4, 5.9
    "joyful": Point(0.94, 0.50),  # 8.2, 5.5
    "proud": Point(0.70, 0.50),  # 7.0, 5.6
    "sentimental": Point(0.30, -0.60),  # 6.3, 3.0
    "terrified": Point(-0.80, 0.89),  # 2.5, 6.1
    "trusting": Point(0.60, -0.10),  # "trust" 7.2, 4.3
}

SERVING_TABLE = {**PAPER_TABLE, **CORRECTIONS, NEUTRAL: Point(0.0, 0.0)}

# The order of the emotion head's outputs: changing it invalidates trained weights.
EMOTIONS = tuple(SERVING_TABLE)
