"""`empathos train voice`: for each fold of speakers, heads that never hear it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from audio_affect.estimator import VoiceEstimator
from audio_affect.head import Design, Head
from dialogue_server.settings import Settings
from dialogue_server.training.voice.calibration import calibrated, for_new_settings
from dialogue_server.training.voice.fitting import SERVED_DESIGNS, Fitter
from dialogue_server.training.voice.plain_speech import PLAIN, plain_readings
from dialogue_server.training.voice.recipe import VoiceRecipe
from dialogue_server.training.voice.recordings import OWN, VALID_FOLD, Recording, drawn
from dialogue_server.training.voice.strangers import plain_recordings
from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def training_clips(
    settings: Settings, clips: list[Recording], recipe: VoiceRecipe
) -> list[Recording]:
    chosen = drawn(clips, recipe.per_speaker)
    if not recipe.readings:
        return chosen
    acted = [clip.words for clip in clips if clip.words and clip.corpus != "emodb"]  # German
    folder = settings.cache / "voices" / "plain"
    return chosen + plain_readings(settings.data, folder, acted, recipe.readings)


def heads_by_fold(clips: list[Recording], fitter: Fitter, designs: Sequence[Design]) -> list[Head]:
    folds = sorted({clip.fold for clip in clips if clip.fold is not None})
    if len(folds) < 2:
        raise SetupError("Training needs two speakers or more, so that one can be left out.")
    heads = []
    for number, fold in enumerate(folds, 1):
        log.info("Fold %d of %d", number, len(folds))
        others = [clip for clip in clips if clip.fold != fold]
        heads += [fitter.head(others, design) for design in designs]
    return heads


def train_voice(settings: Settings, clips: list[Recording], fitter: Fitter) -> Path:
    """With `settings.voice_weights`, those are kept, and only made ready for new settings."""
    clips, library = training_clips(settings, clips, fitter.recipe), fitter.library
    valid = [clip for clip in clips if clip.fold == VALID_FOLD]
    if settings.voice_weights:
        estimator = VoiceEstimator.load(settings.voice_weights)
    else:
        estimator = VoiceEstimator.uncalibrated(*heads_by_fold(clips, fitter, SERVED_DESIGNS))
        log.info("Calibrating")
        estimator = calibrated(estimator, library, valid)
    readings = [clip for clip in clips if clip.corpus == PLAIN]
    plain = plain_recordings(settings.data) if any(clip.corpus != OWN for clip in valid) else []
    path = fitter.folder / "voice.safetensors"
    for_new_settings(estimator, library, valid, plain, readings).save(path)
    return path
