"""How unlike the rated voices a voice is, and what the heads' answer is then worth."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from model_kit.tensors import Tensors

KEPT = 0.35  # of the heads' outputs, for a voice that is wholly strange
ADDED_ERROR = 0.4


@dataclass(frozen=True)
class Familiarity:
    """`probe` tells plain real speech from the rated clips, and `basis` spans the latter.

    `shift` brings what the heads make of plain speech back to neutral.
    """

    tensors: Tensors

    def strangeness(self, texture: np.ndarray) -> float:
        """From 0 to 1."""
        tensors = self.tensors
        novel = (self.residual(texture) - tensors["limit"][0]) / tensors["limit"][1]
        return float(expit(max(tensors["probe"] @ texture, novel)))

    def residual(self, texture: np.ndarray) -> float:
        standard = (texture - self.tensors["mean"]) / self.tensors["scale"]
        spanned = self.tensors["basis"] @ standard
        return float(np.log(max(standard @ standard - spanned @ spanned, 1e-6)))

    def tempered(self, outputs: np.ndarray, strangeness: float) -> np.ndarray:
        return np.asarray(outputs + strangeness * (self.tensors["shift"] - (1 - KEPT) * outputs))
