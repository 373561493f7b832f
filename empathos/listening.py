"""`empathos listen`."""

import json
from pathlib import Path

from audio_affect.sound import AudioTooLongError, NotAudioError, decode
from dialogue_server.conversation.engine import voice_affect
from dialogue_server.models import load_listener
from dialogue_server.settings import Settings

_MAX_SECONDS = 3600  # a file is decoded whole, into 230 MB an hour


def listen_to_files(paths: list[Path], settings: Settings) -> bool:
    """Whether every file could be read. One that cannot gets a line with an `error`."""
    listener = load_listener(settings)
    all_read = True
    for path in paths:
        line: dict[str, object] = {"file": str(path)}
        try:
            with path.open("rb") as file:
                hearing = listener.hear(decode(file, _MAX_SECONDS))
            voice = voice_affect(hearing.voice)
            line |= {"heard": hearing.words, "voice": voice and voice.model_dump()}
        except (OSError, NotAudioError, AudioTooLongError) as error:
            line["error"], all_read = str(error), False
        print(json.dumps(line), flush=True)
    return all_read
