"""Real people's voices, through the server."""

from collections import defaultdict
from pathlib import Path

import pytest

from benchmarks.word_errors import measure
from dialogue_server.training.voice.recordings import EMOTION_CORPORA, manifest, recordings


def appraise(server, path):
    answer = server.post("/v1/affect", files={"audio": Path(path).read_bytes()})
    return answer.raise_for_status().json()


def test_read_speech_is_recognised(server, corpora):
    rows = manifest(corpora, "librispeech-sample")[::5]
    error_rate, voices = measure(server, rows)
    assert error_rate <= 0.08
    assert voices.most_common(1)[0][0] == "neutral"


def test_strangers_sound_more_aroused_when_angry_than_when_sad(server, corpora):
    arousal = defaultdict(dict)
    for clip in recordings(corpora, "crema-d", "test", per_speaker=100):
        if clip.emotion in ("angry", "sad") and "_IWW_" in clip.path.name:
            voice = appraise(server, clip.path)["affect"]["voice"]
            arousal[clip.speaker][clip.emotion] = voice["arousal"]
    ordered = [voices["angry"] > voices["sad"] for voices in arousal.values() if len(voices) == 2]
    assert len(ordered) >= 10
    assert sum(ordered) >= 0.9 * len(ordered)


@pytest.mark.parametrize("corpus", EMOTION_CORPORA)
def test_no_speaker_is_in_two_splits(corpora, corpus):
    splits = [recordings(corpora, corpus, split, 1) for split in ("train", "valid", "test")]
    speakers = [recording.speaker for split in splits for recording in split]
    assert all(splits)
    assert len(speakers) == len(set(speakers))
