"""The precision in which a frozen model is quickest to train through."""

import torch


def quick_dtype(device: str) -> torch.dtype:
    """A CPU without instructions for bfloat16 is three times slower in it."""
    is_native = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32
