"""The CUDA path's logic, on the CPU: the same padding and caches, in float32 and without graphs."""

import gc
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import librosa
import numpy as np
import pytest

from audio_affect.clips import speech_clips
from audio_affect.features import compile_librosa
from audio_affect.sound import RATE
from audio_affect.whisper.adaptation import PART, SHIPPED_ADAPTERS
from audio_affect.whisper.batched import BatchedWhisper
from audio_affect.whisper.model import Whisper
from audio_affect.whisper.spectrogram import log_mel
from dialogue_server import models
from dialogue_server.agent.batched_runtime import BatchedRuntime
from dialogue_server.agent.runtime import CAPACITY, Context
from dialogue_server.agent.torch_runtime import TorchRuntime
from dialogue_server.settings import Settings
from model_kit.adapters import AdapterWeights
from model_kit.batching import DynamicBatcher
from tests.support import tiny


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    # Weights this large make attention sharp, so that a token in the wrong place shows.
    shape = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
    folder = tiny.causal_model(tmp_path_factory.mktemp("llama"), "llama", **shape)
    config = json.loads((folder / "config.json").read_text())
    config["rope_theta"] = config.pop("rope_parameters")["rope_theta"]  # as SmolLM2 has it
    (folder / "config.json").write_text(json.dumps(config))
    up, down = np.random.default_rng(0).normal(0, 0.2, (2, 64, 4)).astype(np.float32)
    layer = "model.layers.1.self_attn.q_proj"
    return AdapterWeights(str(folder), {f"{layer}.up": up, f"{layer}.down": down.T})


@pytest.fixture(scope="module")
def reference(weights):
    return TorchRuntime(weights, "cpu")


def prompts(seed):
    """Steps, reads of every size of bucket, and rewinds, each with how many tokens to score."""
    chance, tokens = random.Random(seed), []
    for new in chance.sample([1, 1, 1, 5, 16, 17, 64, 65, 200], 9):
        kept = max(len(tokens) - chance.choice([0, 0, 3, 30]), 0)
        tokens = tokens[:kept] + chance.choices(range(256), k=new)
        yield tokens, min(chance.choice([0, 1, 1, 3]), len(tokens))


def assert_agrees(output, reference, tokens, scored):
    for ours, theirs in zip(output, reference.new_cache().feed(tokens, 0, scored), strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("slots", [1, 3])
def test_interleaved_contexts_agree_with_transformers(weights, reference, slots):
    runtime = BatchedRuntime.load(weights, "cpu", slots)
    contexts = [Context(runtime.new_cache()) for _ in range(3)]
    for turn in zip(*map(prompts, range(3)), strict=True):
        for context, prompt in zip(contexts, turn, strict=True):
            assert_agrees(context.run(*prompt), reference, *prompt)


@pytest.mark.parametrize("slots", [2, 8])
def test_concurrent_callers_agree_with_transformers(weights, reference, slots):
    runtime = BatchedRuntime.load(weights, "cpu", slots)

    def converse(seed):
        context = Context(runtime.new_cache())
        return [(context.run(*prompt), prompt) for prompt in prompts(seed)]

    with ThreadPoolExecutor(6) as pool:
        for conversation in list(pool.map(converse, range(6))):
            for output, prompt in conversation:
                assert_agrees(output, reference, *prompt)


def test_a_context_fills_to_its_capacity_and_no_further(weights, reference):
    context = Context(BatchedRuntime.load(weights, "cpu", 1).new_cache())
    tokens = random.Random(0).choices(range(256), k=CAPACITY)
    context.run(tokens[:-3])
    with pytest.raises(ValueError, match="at most"):
        context.run([*tokens, 0])
    assert_agrees(context.run(tokens, 1), reference, tokens, 1)


def test_a_dropped_context_frees_its_slot(weights):
    runtime = BatchedRuntime.load(weights, "cpu", 2)
    idle, dropped = runtime.new_cache(), runtime.new_cache()
    for cache in (idle, dropped):
        cache.feed([1, 2], 0, 0)
    runtime._read._worker.submit(gc.collect).result()  # the worker has let go of its last batch
    del cache, dropped
    runtime.new_cache().feed([3], 0, 0)
    assert idle in runtime._owners


def test_calls_during_a_step_join_the_next_behind_any_unfinished():
    batches, running = [], threading.Event()

    def step(requests):
        batches.append(requests)
        running.set()
        while len(batches) == 1 and len(gather._waiting) < 3:
            running.wait()
        return [None] if len(batches) == 1 else [-request for request in requests]

    gather = DynamicBatcher(step, largest=3)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(gather, 1)
        running.wait()
        assert list(pool.map(gather, [2, 3, 4])) == [-2, -3, -4]
    assert first.result() == -1
    assert [len(batch) for batch in batches] == [1, 3, 1]
    assert batches[1][0] == 1


def test_a_failed_step_reaches_its_caller_and_spares_the_next():
    gather = DynamicBatcher(lambda requests: [1 / request for request in requests], largest=2)
    with pytest.raises(ZeroDivisionError):
        gather(0)
    assert gather(2) == 0.5


def test_a_gpu_gets_the_batched_models_unless_exactness_is_asked_for(weights, monkeypatch):
    monkeypatch.setattr(models, "resolve_device", lambda device: "cuda")
    monkeypatch.setattr(BatchedRuntime, "load", lambda weights, device: f"batched on {device}")
    monkeypatch.setattr("dialogue_server.agent.torch_runtime.TorchRuntime", lambda *_: "exact")
    monkeypatch.setattr("audio_affect.whisper.batched.BatchedWhisper", lambda device, *_: device)
    assert models._runtime(weights, Settings(), exact=False) == "batched on cuda"
    assert models._runtime(weights, Settings(), exact=True) == "exact"
    assert models.load_listener(Settings())._whisper == "cuda"


def test_the_spectrogram_is_librosas():
    compile_librosa()
    clip = np.random.default_rng(0).normal(0, 0.05, RATE).astype(np.float32)
    power = librosa.feature.melspectrogram(
        y=clip, sr=RATE, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect"
    )
    np.testing.assert_allclose(log_mel(clip, 50), (np.log10(power[:, :-1]) + 4) / 4, atol=1e-4)


def test_batched_whisper_hears_what_onnx_does(speech):
    texts = ["My dog died last night.", "No.", "I won the race."]
    clips = [speech_clips(speech(text))[0].samples for text in texts]
    adapters = AdapterWeights.load(SHIPPED_ADAPTERS, PART)
    int8 = Whisper(Settings().cache, 1, adapters=adapters)
    batched = BatchedWhisper("cpu", adapters=adapters, slots=2)
    with ThreadPoolExecutor(3) as pool:
        encodings = list(pool.map(batched.encode, clips))
        transcripts = list(pool.map(batched.transcribe, encodings))
    for clip, encoding, transcript in zip(clips, encodings, transcripts, strict=True):
        rough = int8.encode(clip)
        assert encoding.state.shape == rough.state.shape
        error = np.linalg.norm(encoding.voice_layers - rough.voice_layers)
        assert error < 0.1 * np.linalg.norm(rough.voice_layers)
        expected = int8.transcribe(rough)
        assert transcript.text.lower().strip(".!") == expected.text.lower().strip(".!")
        assert transcript.no_speech == pytest.approx(expected.no_speech, abs=0.1)
        assert transcript.log_probability == pytest.approx(expected.log_probability, abs=0.05)
    assert [transcript.adapted for transcript in transcripts][:2] == [False, True]
    with pytest.raises(ValueError, match="30 s"):
        batched.encode(np.zeros(30 * RATE, np.float32))
