"""ALAudioDevice and ALSpeechRecognition."""

import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import qi

from robot_bridge.simulator.catalogue import LANGUAGES
from robot_bridge.simulator.memory import Caller, Memory
from robot_bridge.simulator.room import RATE, Room
from robot_bridge.simulator.state import USUAL_OUTPUT_VOLUME, State

_ALL_CHANNELS, _FULL_RATE = 0, 48_000
_ROBOT_EPOCH = 1.5e9  # its clock is not the bridge's
_RECOGNISER_DELAY_SECONDS = 0.4


@dataclass
class _Listener:
    client: Any
    channels: int
    rate: int
    stalled: bool = False


@qi.multiThreaded()
class AudioDevice:
    def __init__(self, state: State, room: Room, find_client: Caller, sizes: set[int]) -> None:
        """The size in bytes of every buffer goes into `sizes`, for the relay."""
        self._state, self._room, self._find_client, self._sizes = state, room, find_client, sizes
        self._buffer = state.traits.buffer
        self._refuses = "audio_refused_once" in state.traits.faults
        self._mono: set[str] = set()
        self._listeners: dict[str, _Listener] = {}
        state.settings["output_volume"] = USUAL_OUTPUT_VOLUME
        threading.Thread(target=self._stream, daemon=True).start()

    def getOutputVolume(self) -> int:
        return int(self._state.settings["output_volume"])

    def setOutputVolume(self, volume: int) -> None:
        if not 0 <= volume <= 100:
            raise RuntimeError(f"The volume must be from 0 to 100, and is {volume}")
        self._state.settings["output_volume"] = volume

    def setClientPreferences(self, name: str, rate: int, channels: int, _apart: int) -> None:
        self._find_client(name)
        is_full = (rate, channels) == (_FULL_RATE, _ALL_CHANNELS)
        if not is_full and (rate != RATE or not 1 <= channels <= 4):
            raise RuntimeError(f"Unsupported audio format: {rate} Hz, channel {channels}")
        (self._mono.discard if is_full else self._mono.add)(name)

    def subscribe(self, name: str) -> None:
        if self._refuses:
            self._refuses = False
            raise RuntimeError(f"Can't find service: {name}")
        # Preferences count only if they came first.
        mono = name in self._mono and "late_preferences" not in self._state.traits.faults
        shape = (1, RATE) if mono else (4, _FULL_RATE)
        self._listeners[name] = _Listener(self._find_client(name), *shape)
        self._state.subscribe("ALAudioDevice", name)

    def unsubscribe(self, name: str) -> None:
        self._state.unsubscribe("ALAudioDevice", name)
        self._mono.discard(name)
        del self._listeners[name]

    @qi.nobind  # type: ignore[untyped-decorator]
    def suffer(self, fault: str) -> None:
        if fault == "audio_buffer_changes":
            self._buffer = 1365 if self._buffer == 2730 else 2730
        for listener in list(self._listeners.values()):
            listener.stalled = fault == "audio_stalls"
            if fault == "audio_rate_changes":
                listener.rate = _FULL_RATE if listener.rate == RATE else RATE

    def _stream(self) -> None:
        start = int(time.monotonic() * RATE)
        while True:
            length = self._buffer
            due = (start + length) / RATE
            time.sleep(max(due - time.monotonic(), 0))
            sound = np.clip(self._room.take(start, length) * 32768, -32768, 32767).astype("<i2")
            start += length
            stamp = [int(due + _ROBOT_EPOCH), int(due % 1 * 1e6)]
            for listener in (one for one in list(self._listeners.values()) if not one.stalled):
                repeats = listener.rate // RATE
                pcm = np.repeat(sound, listener.channels * repeats).tobytes()
                self._sizes.add(len(pcm))
                # A client that has gone, or has no such method, stays subscribed.
                with suppress(RuntimeError, AttributeError):
                    listener.client.processRemote(
                        listener.channels, length * repeats, stamp, pcm, _async=True
                    )


@qi.multiThreaded()
class SpeechRecognition:
    """It is told the words, and answers as the real one does: from its vocabulary, right or not."""

    def __init__(self, state: State, memory: Memory) -> None:
        self._state, self._settings, self._memory = state, state.settings, memory
        self._vocabulary: list[str] = []
        self._saved: dict[str, tuple[list[str], bool]] = {}
        self._spotting = False
        self._settings |= {
            "recogniser_has_old_grammar": "old_grammar" in state.traits.faults,
            "recogniser_paused": False,
            "recogniser_language": state.traits.language,
            "recogniser_beeps": True,
            "recogniser_lights": True,
        }

    def pause(self, paused: bool) -> None:
        self._settings["recogniser_paused"] = paused

    def getLanguage(self) -> str:
        return str(self._settings["recogniser_language"])

    def setLanguage(self, language: str) -> None:
        if language not in LANGUAGES:
            raise RuntimeError(f"The language {language} is not installed")
        self._settings["recogniser_language"] = language

    def getAudioExpression(self) -> bool:
        return bool(self._settings["recogniser_beeps"])

    def setAudioExpression(self, enabled: bool) -> None:
        self._settings["recogniser_beeps"] = enabled

    def setVisualExpression(self, enabled: bool) -> None:
        self._settings["recogniser_lights"] = enabled

    def removeAllContext(self) -> None:
        self._vocabulary, self._settings["recogniser_has_old_grammar"] = [], False

    def saveContextSet(self, name: str) -> None:
        self._saved[name] = self._vocabulary, self._settings["recogniser_has_old_grammar"]

    def loadContextSet(self, name: str) -> None:
        self._vocabulary, self._settings["recogniser_has_old_grammar"] = self._saved[name]

    def eraseContextSet(self, name: str) -> None:
        del self._saved[name]

    def setVocabulary(self, phrases: list[str], word_spotting: bool) -> None:
        if self._listening():
            raise RuntimeError(
                "You need to stop or pause the ASR engine to be able to make this call."
            )
        if self._settings["recogniser_has_old_grammar"]:
            raise RuntimeError('A grammar named "modifiable_grammar" already exists.')
        self._vocabulary, self._spotting = phrases, word_spotting

    def subscribe(self, name: str) -> None:
        self._state.subscribe("ALSpeechRecognition", name)

    def unsubscribe(self, name: str) -> None:
        self._state.unsubscribe("ALSpeechRecognition", name)

    @qi.nobind  # type: ignore[untyped-decorator]
    def overhear(self, words: str) -> None:
        if not (self._listening() and self._vocabulary):
            return
        plain = " ".join(re.findall(r"[\w']+", words.lower()))
        spotted = [p for p in self._vocabulary if self._spotting and f" {p} " in f" {plain} "]
        result = [self._vocabulary[0], 0.27]
        if spotted or plain in self._vocabulary:
            result = [f"<...> {spotted[0]} <...>" if spotted else plain, 0.62]
        for delay, value in ((0, ["", -3.0]), (_RECOGNISER_DELAY_SECONDS, result)):
            threading.Timer(delay, self._memory.raiseEvent, ["WordRecognized", value]).start()

    def _listening(self) -> bool:
        subscribed = self._state.subscribers("ALSpeechRecognition")
        return bool(subscribed) and not self._settings["recogniser_paused"]
