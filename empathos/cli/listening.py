"""`empathos listen`."""

import json
from pathlib import Path

import numpy as np

from audio_affect.estimator import VoiceEstimate
from audio_affect.features import Register
from audio_affect.listener import Passage
from audio_affect.sound import NotAudioError, decoded_pieces
from dialogue_server.conversation.engine import voice_affect
from dialogue_server.models import load_listener
from dialogue_server.settings import Settings
from model_kit.errors import SetupError

_PICTURES = (".png", ".svg", ".pdf")
_MOST_PLOTTED = 20


def listen_to_files(paths: list[Path], settings: Settings, plot: Path | None = None) -> bool:
    """Whether every file could be read. One that cannot gets a line with an `error`."""
    if plot and plot.suffix.lower() not in _PICTURES:
        raise SetupError(f"Cannot draw in {plot}: end its name with {', '.join(_PICTURES)}.")
    if plot and len(paths) > _MOST_PLOTTED:
        raise SetupError(f"A plot holds at most {_MOST_PLOTTED} files.")
    listener = load_listener(settings)
    all_read, plotted = True, []
    for path in paths:
        passages: list[Passage] = []
        fault = {}
        try:
            with path.open("rb") as file:
                for passage in listener.follow(decoded_pieces(file)):
                    passages.append(passage)  # one by one, to keep what came before a fault
        except (OSError, NotAudioError) as error:
            fault, all_read = {"error": str(error)}, False
        found = _described(passages) if passages or not fault else {}
        print(json.dumps({"file": str(path), **found, **fault}), flush=True)
        if plot and found:
            plotted.append((path.name, passages))
    if plot and plotted:
        from empathos.cli.timeline import draw_timelines

        draw_timelines(plotted, plot)
    return all_read


def _described(passages: list[Passage]) -> dict[str, object]:
    return {
        "heard": " ".join(passage.words for passage in passages if passage.words),
        "voice": _shown(_overall(passages) if passages else None),
        "passages": [
            {
                "start": p.start,
                "end": p.end,
                "heard": p.words,
                "language": p.language,
                "voice": _shown(p.voice),
            }
            for p in passages
        ],
    }


def _shown(voice: VoiceEstimate | None) -> dict[str, object] | None:
    affect = voice_affect(voice)
    return affect.model_dump() if affect else None


def _overall(passages: list[Passage]) -> VoiceEstimate:
    """Each passage counts by its length."""
    voices, seconds = [p.voice for p in passages], [p.end - p.start for p in passages]
    rows = [
        [
            *v.portrayals.values(),
            v.valence,
            v.arousal,
            v.valence_error,
            v.arousal_error,
            *v.register,
        ]
        for v in voices
    ]
    *probs, valence, arousal, valence_error, arousal_error, pitch, level = np.average(
        rows, 0, seconds
    ).tolist()
    portrayals = dict(zip(voices[0].portrayals, probs, strict=True))
    register = Register(pitch, level)
    return VoiceEstimate(portrayals, valence, arousal, valence_error, arousal_error, register)
