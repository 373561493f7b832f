import io

import av
import numpy as np
import pytest
from filelock import FileLock, Timeout
from hypothesis import given
from hypothesis import strategies as st

from audio_affect import features
from audio_affect.clips import speech_clips, utterance_clips
from audio_affect.endpointing import Endpointer, SpeechEnded
from audio_affect.sound import RATE, AudioTooLongError, NotAudioError, decode, level, to_pcm
from audio_affect.whisper.model import Transcript, spoken_words

TONE = (0.3 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)).astype(np.float32)


def saved(container, codec, rate, layout):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(TONE[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        output.mux(stream.encode(frame) + stream.encode(None))
    return io.BytesIO(file.getvalue())


def fan(seconds, loudness):
    hiss = np.random.default_rng(0).normal(size=seconds * RATE)
    return loudness * np.convolve(hiss, np.full(8, 8**-0.5), "same")


def utterances(pcm, piece, max_seconds=60):
    endpointer = Endpointer(600, max_seconds)
    events = [e for i in range(0, len(pcm), piece) for e in endpointer.feed(pcm[i : i + piece])]
    return [event.samples for event in events if isinstance(event, SpeechEnded)]


@pytest.mark.parametrize(
    "kind",
    [
        ("wav", "pcm_s24le", 44100, "stereo"),
        ("wav", "pcm_f32le", 48000, "mono"),
        ("wav", "pcm_s16le", 48000, "quad"),
        ("wav", "pcm_mulaw", 8000, "mono"),
        ("flac", "flac", 22050, "mono"),
        ("mp3", "mp3", 44100, "stereo"),
        ("ipod", "aac", 44100, "mono"),
        ("webm", "libopus", 48000, "mono"),
    ],
)
def test_a_tone_is_the_same_tone_however_it_was_saved(kind):
    samples = decode(saved(*kind))
    assert len(samples) == pytest.approx(RATE, rel=0.06)
    assert np.abs(np.fft.rfft(samples, RATE)).argmax() == 440


@pytest.mark.parametrize("content", [b"", b"Dear diary", b"RIFF\0\0\0\0WAVE", b"\x89PNG\r\n\x1a\n"])
def test_other_files_are_refused(content):
    with pytest.raises(NotAudioError):
        decode(io.BytesIO(content))


def test_a_playlist_cannot_make_the_decoder_open_another_file(tmp_path, monkeypatch):
    (tmp_path / "own.wav").write_bytes(saved("wav", "pcm_s16le", RATE, "mono").read())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NotAudioError):
        decode(io.BytesIO(b"ffconcat version 1.0\nfile own.wav\n"))


def test_the_length_limit_is_exact():
    assert len(decode(saved("flac", "flac", RATE, "mono"), max_seconds=1)) == RATE
    with pytest.raises(AudioTooLongError, match=r"0\.99 s"):
        decode(saved("flac", "flac", RATE, "mono"), max_seconds=0.99)


@given(piece=st.integers(51, 20_000))
def test_endpoints_do_not_depend_on_how_the_stream_is_cut(speech, piece):
    pcm = to_pcm(np.pad(speech("No."), RATE))
    (whole,), (cut,) = utterances(pcm, len(pcm)), utterances(pcm, piece)
    assert np.array_equal(whole, cut)


def test_speech_is_found_whole_beside_a_fan(speech):
    words = speech("I went to see my grandmother.")
    gap = np.zeros(2 * RATE)
    talk = np.concatenate([gap, words, gap, words, gap])
    found = utterances(to_pcm(talk + fan(12, 0.01)[: len(talk)]), 2730)
    assert len(found) == 2
    assert all(np.square(samples).sum() >= np.square(words).sum() for samples in found)


@pytest.mark.parametrize("loudness", [0, 0.003, 0.1])
def test_a_fan_alone_is_not_speech(loudness):
    assert utterances(to_pcm(fan(5, loudness)), 2730) == []
    assert speech_clips(fan(5, loudness)) == []


@pytest.mark.parametrize("loudness", [0.004, 0.05])
def test_a_fan_is_not_speech_when_a_muted_microphone_opens(loudness):
    sound = np.concatenate([fan(1, loudness), np.zeros(4 * RATE), fan(5, loudness)])
    assert utterances(to_pcm(sound), 2730) == []


def test_endless_speech_is_cut_at_the_limit(speech):
    talk = np.tile(speech("I went to see my grandmother."), 4)
    assert 1.8 * RATE < len(utterances(to_pcm(talk), 2730, max_seconds=2)[0]) <= 2 * RATE


def test_a_long_recording_is_cut_at_pauses_and_levelled(speech):
    sentence = np.pad(speech("I went to see my grandmother."), (0, RATE // 2))
    clips = speech_clips(0.01 * np.tile(sentence, 25))
    assert len(clips) >= 3
    for clip in (clip.samples for clip in clips):
        assert len(clip) <= 24 * RATE
        assert level(clip) == pytest.approx(0.05)
        assert level(clip[-160:]) < 0.005


@given(piece=st.integers(1000, 500_000))
def test_a_recording_splits_at_its_pauses_however_it_arrives(speech, piece):
    sentence = np.pad(speech("I went to see my grandmother."), (0, RATE))
    talk = np.tile(sentence, 12)
    clips = list(utterance_clips(talk[i : i + piece] for i in range(0, len(talk), piece)))
    assert [round(clip.start / len(sentence)) for clip in clips] == list(range(12))


def test_an_endless_recording_is_not_read_to_its_end(speech):
    sentence = np.pad(speech("I went to see my grandmother."), (0, RATE))
    pieces = iter([sentence] * 1000)
    next(utterance_clips(pieces))
    assert len(list(pieces)) > 980


@pytest.mark.parametrize(
    ("transcript", "words"),
    [
        (Transcript("(dog barking)", 0.6, -0.5), ""),
        (Transcript("[BLANK_AUDIO]", 0.1, -0.1), ""),
        (Transcript("Yes.", 0.5, -1.1), ""),
        (Transcript("(sighs) I'm fine.", 0.4, -0.4), "I'm fine."),
    ],
)
def test_captions_and_guesses_are_not_words(transcript, words):
    assert spoken_words(transcript) == words


def test_no_two_processes_compile_librosa_at_once(monkeypatch):
    def another_process_tries(*_):
        FileLock(features.COMPILE_LOCK).acquire(blocking=False)

    monkeypatch.setattr(features, "_measured", another_process_tries)
    with pytest.raises(Timeout):
        features.compile_librosa.__wrapped__()
