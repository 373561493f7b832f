"""Training one head, or reading it back if it has been trained before."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.optim.lr_scheduler import OneCycleLR

from audio_affect.estimator import VoiceEstimator
from audio_affect.head import PORTRAYALS, Design, Head, network
from dialogue_server.training.learner import Learner
from dialogue_server.training.precision import quick_dtype
from dialogue_server.training.voice.batches import Batches
from dialogue_server.training.voice.degradation import CLEAN, ROUGH
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recipe import VoiceRecipe
from dialogue_server.training.voice.recordings import Recording

log = logging.getLogger(__name__)

# They err differently, and together do better than either.
SERVED_DESIGNS = (Design("vowels", 160), Design("attention", 128))

_RATE, _POINT_WEIGHT = 1e-3, 3


@dataclass(frozen=True)
class Fitter:
    library: Library
    recipe: VoiceRecipe
    folder: Path
    device: str

    def head(self, clips: list[Recording], design: Design) -> Head:
        lessons = [(self.library.identity(c), c.person, c.emotion, c.point) for c in clips]
        run = repr((lessons, design, self.recipe.copies, self.recipe.steps))
        digest = hashlib.sha256(run.encode()).hexdigest()
        path = self.folder / "heads" / f"{digest[:16]}.safetensors"
        if not path.exists():
            VoiceEstimator.uncalibrated(self._fit(clips, design, int(digest[:6], 16))).save(path)
        return VoiceEstimator.load(path).heads[0]

    def _fit(self, clips: list[Recording], design: Design, seed: int) -> Head:
        takes = [f"{ROUGH}{number}" for number in range(self.recipe.copies)]
        self.library.prepare(clips, [CLEAN, *takes])
        log.info("Training a head of %s on %d clips", design, len(clips))
        torch.manual_seed(seed)
        batches = Batches(self.library, clips, takes, design, seed)
        by_step = design.pooling == "attention"
        size, dropout, decay = (32, 0.15, 0.1) if by_step else (128, 0.25, 0.5)
        learner = Learner(self.device, dropout)
        dtype = quick_dtype(self.device)

        def loss() -> torch.Tensor:
            rows, heard, summary, probs, points = (
                tensor.to(self.device) for tensor in batches.next(size, dtype)
            )
            with torch.autocast(self.device, torch.bfloat16, enabled=dtype == torch.bfloat16):
                rows = rows if by_step else learner.dropout(rows)
                outputs = network(learner, design, rows, heard, summary).float()
            logits, point = outputs.split(len(PORTRAYALS), 1)
            nll = -(probs * logits.log_softmax(1)).sum(1)
            total: torch.Tensor = nll + _POINT_WEIGHT * (point - points).square().sum(1)
            return total.mean()

        loss()  # makes the weights
        optimiser = torch.optim.AdamW(learner.tensors.values(), weight_decay=decay, fused=True)
        schedule = OneCycleLR(
            optimiser, _RATE, self.recipe.steps, pct_start=0.15, cycle_momentum=False
        )
        for _ in range(self.recipe.steps):
            optimiser.zero_grad()
            torch.autograd.backward(loss())
            optimiser.step()
            schedule.step()
        weights = {name: weight.cpu().numpy() for name, weight in learner.trained_tensors().items()}
        return Head(design, batches.scaling | weights, frozenset(clip.person for clip in clips))
