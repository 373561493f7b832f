"""The peers' models in the formats that Pipecat's services read.

Usage: conversion.py PACKAGES WHISPER CHAT OUT. It needs torch and transformers from this
environment, and borrows ctranslate2 and gguf from PACKAGES, which is Pipecat's.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors import safe_open

# For each type of model: llama.cpp's name for its tokenizer, and the precision of our own layers.
_FORMATS = {"llama": ("smollm", "Q8_0"), "smollm3": ("smaug-bpe", "Q4_0")}


def write_whisper(source: Path, folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(str(source), copy_files=["tokenizer.json"])
    converter.convert(str(folder), quantization="int8", force=True)


def write_chat(source: Path, path: Path) -> None:
    """Laid out as llama.cpp's own converter does, which its binary packages leave out."""
    import gguf

    config = json.loads((source / "config.json").read_bytes())
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, config["model_type"])
    pre_tokenizer, precision = _FORMATS[config["model_type"]]
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{precision}"])
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = (gguf.TokenType.NORMAL, gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[token in control] for token in range(len(vocabulary))])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in _tensors(source):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = _interleaved(tensor, config["hidden_size"] // heads)
        name = names.get_name(name, try_suffixes=[".weight"])
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            kind = gguf.GGMLQuantizationType[precision if name.startswith("blk") else "Q8_0"]
            writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(source: Path) -> Iterator[tuple[str, np.ndarray]]:
    for shard in sorted(source.glob("*.safetensors")):
        with safe_open(shard, "pt") as file:
            yield from (
                (name, file.get_tensor(name).float().numpy()) for name in file.offset_keys()
            )


def _interleaved(weight: np.ndarray, head_width: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head, where transformers rotates its halves."""
    halves = weight.reshape(-1, 2, head_width // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


if __name__ == "__main__":
    packages, whisper, chat, out = map(Path, sys.argv[1:])
    sys.path.append(str(packages))
    write_whisper(whisper, out / "whisper")
    write_chat(chat, out / "chat.gguf")
