"""Heads trained for comparison only: prosody alone, a corpus left out, and other designs."""

from dataclasses import dataclass

from audio_affect.estimator import VoiceEstimator
from audio_affect.head import Design
from dialogue_server.settings import Settings
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.degradation import CLEAN, ROOM
from dialogue_server.training.voice.fitting import SERVED_DESIGNS, Fitter
from dialogue_server.training.voice.recordings import (
    VALID_FOLD,
    Recording,
    by_corpus,
    for_testing,
)
from dialogue_server.training.voice.scoring import figures, heard_by
from dialogue_server.training.voice.trainer import heads_by_fold, training_clips

_PROSODY = Design("vowels", 160, layers=())
_DESIGNS = {
    "served: both of the next two": SERVED_DESIGNS,
    "vowel pooling": SERVED_DESIGNS[:1],
    "attention": SERVED_DESIGNS[1:],
    "mean and deviation": (Design("moments", 160),),
    "mean": (Design("mean", 160),),
    "linear head": (Design("moments", 0),),
    **{f"layer {layer} alone": (Design("vowels", 160, (layer,)),) for layer in (2, 3, 4)},
    "prosody alone": (_PROSODY,),
}


@dataclass(frozen=True)
class Comparisons:
    settings: Settings
    fitter: Fitter

    def baseline(self, clips: list[Recording]) -> Figures:
        heads = heads_by_fold(self._lessons(clips), self.fitter, [_PROSODY])
        return self._scores(VoiceEstimator.uncalibrated(*heads), for_testing(clips))

    def transfer(self, clips: list[Recording]) -> Figures:
        found: Figures = {}
        for corpus, own in by_corpus(clips).items():
            if others := [clip for clip in clips if clip.corpus != corpus]:
                heads = [self.fitter.head(self._lessons(others), d) for d in SERVED_DESIGNS]
                found |= self._scores(VoiceEstimator.uncalibrated(*heads), for_testing(own))
        return found

    def designs(self, clips: list[Recording]) -> Figures:
        """On the validation speakers, since this is how a design is chosen."""
        lessons = [clip for clip in self._lessons(clips) if clip.fold != VALID_FOLD]
        valid, found = [clip for clip in clips if clip.fold == VALID_FOLD], {}
        for name, designs in _DESIGNS.items():
            heads = [self.fitter.head(lessons, design) for design in designs]
            found[name] = self._scores(VoiceEstimator.uncalibrated(*heads), valid)
        return found

    def _lessons(self, clips: list[Recording]) -> list[Recording]:
        return training_clips(self.settings, clips, self.fitter.recipe)

    def _scores(self, estimator: VoiceEstimator, clips: list[Recording]) -> Figures:
        return {
            corpus: {
                name: figures(heard_by(estimator, self.fitter.library, own, take), False)
                for name, take in {"clean": CLEAN, "noisy room": ROOM}.items()
            }
            for corpus, own in by_corpus(clips).items()
        }
