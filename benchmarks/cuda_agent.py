"""The CUDA benchmark for a language model. Adapters are merged in, so they change no timing."""

import json
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache, LlamaConfig, LlamaForCausalLM

from benchmarks.cuda_bench import Bench, Turn, concurrently, save_random
from dialogue_server.agent.batched_runtime import BatchedRuntime
from dialogue_server.agent.runtime import CAPACITY, Context
from model_kit.adapters import AdapterWeights
from model_kit.tensors import Tokens

# Width, feed-forward width, layers, heads, and heads of keys.
_SHAPES = {"135M": (576, 1536, 30, 9, 3), "360M": (960, 2560, 32, 15, 5)}
_TINY = (96, 128, 2, 6, 2)
_HISTORY, _PROMPT, _CLAUSE = 300, 30, 8  # tokens
_ALONE = 6  # how many of the robots are also checked one at a time
_TOLERANCE = 0.08  # with random weights, bfloat16 costs 0.04 and two swapped tokens cost 0.7

Score = Callable[[Tokens], np.ndarray]  # a whole prompt, to the next token's logits


def random_model(bench: Bench, folder: Path) -> str:
    shape = _TINY if bench.options.tiny else _SHAPES[bench.options.model.split("-")[1]]
    width, wide, layers, heads, key_heads = shape
    config: dict[str, Any] = {
        "model_type": "llama",
        "hidden_size": width,
        "intermediate_size": wide,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": key_heads,
        "vocab_size": 1024 if bench.options.tiny else 49152,
        "max_position_embeddings": 8192,
        "rms_norm_eps": 1e-5,
        "rope_theta": 100_000,
        "tie_word_embeddings": True,
        "initializer_range": width**-0.5,  # attention sharp enough for a misplaced token to show
    }
    save_random(LlamaForCausalLM, LlamaConfig.from_dict(dict(config)), bench.device, folder)
    (folder / "config.json").write_text(json.dumps(config))  # in SmolLM2's older layout
    return str(folder)


def words(chance: random.Random, count: int) -> Tokens:
    return chance.choices(range(100, 1024), k=count)


def script(robot: int) -> tuple[Tokens, list[int]]:
    """A robot's tokens and where it pauses. Between them, they reach every size of graph."""
    chance = random.Random(robot)
    length = {0: CAPACITY, 1: 700}.get(robot, chance.randrange(100, 300))
    pauses = [5, 6, 22, 23, 88, length - 10, length - 1, length]
    return words(chance, length), pauses


def follow(runtime: BatchedRuntime, robot: int) -> np.ndarray:
    context, (tokens, pauses) = Context(runtime.new_cache()), script(robot)
    context.run(tokens[40::-1])  # a branch to rewind from, whose keys must not be seen again
    return np.concatenate([context.run(tokens[:pause], 1).logits for pause in pauses])


def expected(model: Any, robot: int) -> np.ndarray:
    tokens, pauses = script(robot)
    states = model.model(torch.tensor([tokens], device=model.device), use_cache=False)[0][0]
    return np.asarray(model.lm_head(states[[pause - 1 for pause in pauses]]).cpu().numpy())


def batched_scorer(runtime: BatchedRuntime) -> Score:
    context = Context(runtime.new_cache())
    return lambda tokens: context.run(tokens, 1).logits[0]


def plain_scorer(model: Any) -> Score:
    cache = DynamicCache()

    def score(tokens: Tokens) -> np.ndarray:
        if cache.get_seq_length() >= len(tokens):  # a new turn
            cache.crop(_HISTORY - cache.get_seq_length())
        new = torch.tensor([tokens[cache.get_seq_length() :]], device=model.device)
        # By position: the keyword differs between versions, and a wrong one is silently ignored.
        states = model.model(new, None, None, cache, use_cache=True)[0]
        assert cache.get_seq_length() == len(tokens)
        return np.asarray(model.lm_head(states[0, -1]).cpu().numpy())

    return score


def new_turn(scorer: Callable[[], Score], robot: int) -> Turn:
    chance, score = random.Random(robot), scorer()
    history = words(chance, _HISTORY)
    score(history)

    def turn() -> dict[str, list[float]]:
        tokens = history + words(chance, _PROMPT)
        times = [time.perf_counter()]
        for _ in range(1 + _CLAUSE):  # the token after a clause shows that it has ended
            tokens.append(int(score(tokens).argmax()))
            times.append(time.perf_counter())
        return {"first clause": [times[-1] - times[0]], "step": np.diff(times[1:]).tolist()}

    return turn


def measure(bench: Bench, folder: Path) -> None:
    name = random_model(bench, folder) if bench.options.random_weights else bench.options.model
    robots, truths = max(bench.robots), []
    print(f"  a first clause reads {_PROMPT} tokens after {_HISTORY}, and writes {_CLAUSE}")
    with bench.part("transformers"):
        model: Any = LlamaForCausalLM.from_pretrained(name, dtype=torch.float32)
        model.requires_grad_(False).to(bench.device)
        truths = [expected(model, robot) for robot in range(robots)]
        bench.time("transformers float32", 1, partial(new_turn, partial(plain_scorer, model)))

    runtime = bench.start(lambda: BatchedRuntime.load(AdapterWeights(name, {}), bench.device))
    with bench.part("checks"):
        alone = [follow(runtime, robot) for robot in range(min(robots, _ALONE))]
        bench.compare("logits, alone, against float32", alone, truths[:_ALONE])
        together = concurrently(partial(follow, runtime), robots)
        bench.compare(f"logits, {robots} at once, against float32", together, truths)
        bench.compare(f"logits, {robots} at once, against alone", together[:_ALONE], alone)
    for count in bench.robots:
        bench.time("batched", count, partial(new_turn, partial(batched_scorer, runtime)))


if __name__ == "__main__":
    Bench(_TOLERANCE).run(measure)
