"""How a voice sounds, by the mean of several heads, with an error fitted on unheard speakers."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import softmax

from audio_affect.familiarity import ADDED_ERROR, Familiarity
from audio_affect.features import LAYERS_SIZE, Register, VoiceFeatures
from audio_affect.head import PORTRAYALS, VOICE_EMOTIONS, Design, Head, departure
from model_kit.errors import SetupError
from model_kit.tensors import Tensors, load_tensors, save_tensors

SHIPPED_VOICE = Path(__file__).with_name("voice.safetensors")
INTERVAL_80 = 1.2816  # errors to either side that hold 80 % of a normal variable
TURNS_TO_KNOW = 3  # before a person's usual voice is known

_DOUBTS, _FAMILIARITY = 12, "familiarity."
_MOST_HARDNESS = 0.5  # so that a sound unlike any in calibration cannot swing the error
_UNSPOKEN = [PORTRAYALS.index(name) for name in ("calm", "bored")]  # served as neutral


@dataclass(frozen=True)
class VoiceEstimate:
    portrayals: dict[str, float]
    valence: float
    arousal: float
    valence_error: float  # a standard deviation
    arousal_error: float
    register: Register

    @property
    def emotions(self) -> dict[str, float]:
        """Over VOICE_EMOTIONS. Surprise is none of them, so its probability is spread over all."""
        probs = np.array(list(self.portrayals.values())) + 1e-12
        six = probs[: len(VOICE_EMOTIONS)]
        six[-1] += probs[_UNSPOKEN].sum()
        return dict(zip(VOICE_EMOTIONS, (six / six.sum()).tolist(), strict=True))


@dataclass(frozen=True)
class VoiceEstimator:
    heads: tuple[Head, ...]
    temperature: float
    error_weights: np.ndarray  # [axis, `doubts`], giving the logarithm of each error
    hardness_weights: np.ndarray  # over `texture`: how much worse such sound is judged
    familiarity: Familiarity | None = None  # without it, every voice is trusted alike

    @classmethod
    def uncalibrated(cls, *heads: Head) -> Self:
        return cls(heads, 1.0, np.zeros((2, _DOUBTS)), np.zeros(LAYERS_SIZE + 1))

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, metadata = load_tensors(path, "voice")
        heads = tuple(
            Head(
                Design(head["pooling"], head["width"], tuple(head["layers"])),
                _unpacked(tensors, f"{number}."),
                frozenset(head["speakers"]),
            )
            for number, head in enumerate(json.loads(metadata["heads"]))
        )
        familiarity = Familiarity(kept) if (kept := _unpacked(tensors, _FAMILIARITY)) else None
        temperature = float(metadata["temperature"])
        return cls(heads, temperature, tensors["error"], tensors["hardness"], familiarity)

    def save(self, path: Path) -> None:
        tensors = {
            "error": self.error_weights.astype(np.float32),
            "hardness": self.hardness_weights.astype(np.float32),
        }
        for number, head in enumerate(self.heads):
            tensors |= _packed(head.tensors, f"{number}.")
        for name, tensor in self.familiarity.tensors.items() if self.familiarity else ():
            tensors[_FAMILIARITY + name] = tensor.astype(np.float32)
        heads = [asdict(head.design) | {"speakers": sorted(head.speakers)} for head in self.heads]
        metadata = {"heads": json.dumps(heads), "temperature": str(self.temperature)}
        partial = path.with_suffix(".partial")
        save_tensors(partial, "voice", tensors, metadata)
        partial.replace(path)

    def stranger_to(self, speaker: str) -> Self:
        """With only the heads that were not trained on `speaker`."""
        heads = tuple(head for head in self.heads if speaker not in head.speakers)
        if not heads:
            raise SetupError(f"Every head was trained on {speaker}: score other speakers.")
        return replace(self, heads=heads)

    def outputs(self, features: VoiceFeatures, usual: Register | None = None) -> np.ndarray:
        """The calibrated logits of PORTRAYALS, then valence and arousal."""
        views = {design: design.views(features) for design in {h.design for h in self.heads}}
        own = departure(features.register, usual)
        readings = [head.read(*views[head.design], features.prosody, own) for head in self.heads]
        outputs = np.mean(readings, 0, float)
        return np.append(outputs[:-2] / self.temperature, outputs[-2:])

    def estimate(self, features: VoiceFeatures, usual: Register | None = None) -> VoiceEstimate:
        outputs, strangeness = self.outputs(features, usual), 0.0
        if self.familiarity:
            strangeness = self.familiarity.strangeness(texture(features))
            outputs = self.familiarity.tempered(outputs, strangeness)
        probs, point = softmax(outputs[:-2]), outputs[-2:].clip(-1, 1)
        signs = doubts(features, probs, point, self.hardness_weights)
        errors = np.hypot(np.exp(self.error_weights @ signs), strangeness * ADDED_ERROR)
        errors = errors.clip(0.05, 1).tolist()
        portrayals = dict(zip(PORTRAYALS, probs.tolist(), strict=True))
        valence, arousal = point.tolist()
        return VoiceEstimate(portrayals, valence, arousal, errors[0], errors[1], features.register)


def texture(features: VoiceFeatures) -> np.ndarray:
    """The encoder's mean over a clip, which shows its noise and echo, and a constant."""
    return np.append(features.steps[:, :LAYERS_SIZE].mean(0, np.float32), 1)


def doubts(
    features: VoiceFeatures, probs: np.ndarray, point: np.ndarray, hardness_weights: np.ndarray
) -> np.ndarray:
    """What an error grows or shrinks with: brevity, hard sound, and indecision between emotions."""
    log_frames = features.prosody[-2]
    hardness = np.clip(hardness_weights @ texture(features), -_MOST_HARDNESS, _MOST_HARDNESS)
    six = np.sqrt(probs[: len(VOICE_EMOTIONS)])
    return np.array([1, log_frames - 4.6, hardness, probs @ probs, *six, *abs(point)])


def usual_register(earlier: Sequence[Register]) -> Register | None:
    if len(earlier) < TURNS_TO_KNOW:
        return None
    return Register(*np.median(earlier, axis=0).tolist())


def _packed(tensors: Tensors, prefix: str) -> Tensors:
    """Matrices in int8, with a scale for each column, to keep the package small."""
    packed = {}
    for name, tensor in tensors.items():
        packed[prefix + name] = tensor.astype(np.float32)
        if tensor.ndim == 2:
            packed[f"scale.{prefix}{name}"] = scale = np.abs(tensor).max(0) / 127 + 1e-12
            packed[prefix + name] = np.rint(tensor / scale).astype(np.int8)
    return packed


def _unpacked(tensors: Tensors, prefix: str) -> Tensors:
    return {
        name.removeprefix(prefix): tensor * tensors.get(f"scale.{name}", 1)
        for name, tensor in tensors.items()
        if name.startswith(prefix)
    }
