"""Rounding weights to four bits, with one scale for each block of a row."""

import numpy as np

BLOCK = 32
_ROWS_AT_A_TIME = 16  # so that the work stays in the processor's cache


def quantise(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levels from -8 to 7, as [rows, blocks, BLOCK], and the blocks' scales."""
    blocks = weight.reshape(len(weight), -1, BLOCK)
    levels, scales = np.empty(blocks.shape, np.int8), np.empty(blocks.shape[:2], np.float32)
    for first in range(0, len(blocks), _ROWS_AT_A_TIME):
        rows = slice(first, first + _ROWS_AT_A_TIME)
        part = np.ascontiguousarray(blocks[rows].transpose(2, 0, 1))  # numpy reduces this quickest
        # The largest weight takes the level that has no opposite. Then the scale is refitted.
        low, high = part.min(0), part.max(0)
        extreme = np.where(-low > high, low, high)
        rounded = np.rint(part * (-8.2 / np.where(extreme, extreme, 1))).clip(-8, 7)
        scales[rows] = (rounded * part).sum(0) / np.maximum(np.square(rounded).sum(0), 1)
        levels[rows] = rounded.transpose(1, 2, 0)
    return levels, scales


def rounded(weight: np.ndarray) -> np.ndarray:
    """What an int4 graph multiplies by."""
    levels, scales = quantise(weight)
    return np.asarray(levels * scales[..., None]).reshape(weight.shape)
