"""ALMemory, ALAudioDevice and ALSpeechRecognition."""

import re
import threading
import time
from typing import Any

import numpy as np
import qi

from audio_affect.sound import RATE, to_pcm
from robot_bridge.simulator.journal import record
from robot_bridge.simulator.room import BUFFER, Room

_ALL_CHANNELS = 0
_RECOGNISER_DELAY_SECONDS = 0.4


class _Subscriber:
    def __init__(self) -> None:
        self.signal = qi.Signal("(m)")


@qi.multiThreaded()
class Memory:
    def __init__(self) -> None:
        self._subscribers: dict[str, _Subscriber] = {}

    def subscriber(self, key: str) -> _Subscriber:
        return self._subscribers.setdefault(key, _Subscriber())

    def raiseEvent(self, key: str, value: Any) -> None:
        self.subscriber(key).signal(value)


@qi.multiThreaded()
class AudioDevice:
    def __init__(self, session: qi.Session, room: Room) -> None:
        self._session, self._room = session, room
        self._mono: set[str] = set()
        self._clients: dict[str, tuple[Any, bool]] = {}
        threading.Thread(target=self._stream, daemon=True).start()

    def setClientPreferences(
        self, name: str, rate: int, channels: int, _deinterleaved: int
    ) -> None:
        self._session.service(name)
        if (rate, channels) != (48000, _ALL_CHANNELS) and (rate != RATE or not 1 <= channels <= 4):
            raise RuntimeError(f"Unsupported audio format: {rate} Hz, channel {channels}")
        (self._mono.add if rate == RATE else self._mono.discard)(name)

    def subscribe(self, name: str) -> None:
        # Preferences count only if they came first.
        self._clients[name] = (self._session.service(name), name in self._mono)
        record("subscribed", service="ALAudioDevice")

    def unsubscribe(self, name: str) -> None:
        del self._clients[name]
        record("unsubscribed", service="ALAudioDevice")

    def _stream(self) -> None:
        due = time.monotonic()
        while True:
            due += BUFFER / RATE
            time.sleep(max(due - time.monotonic(), 0))
            sound = self._room.last_buffer(due)
            stamp = [int(due), int(due % 1 * 1e6)]
            for name, (client, mono) in list(self._clients.items()):
                channels, length = (1, BUFFER) if mono else (4, 3 * BUFFER)
                pcm = to_pcm(np.repeat(sound, channels * length // BUFFER))
                try:
                    client.processRemote(channels, length, stamp, pcm)
                except RuntimeError:
                    if self._clients.pop(name, None):
                        record("violation", detail="an audio subscription was left behind")


@qi.multiThreaded()
class SpeechRecognition:
    """It is told the words, and answers as the real one does: from its vocabulary, right or not."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._vocabulary: list[str] = []
        self._subscribers: set[str] = set()
        self._paused = False

    def pause(self, paused: bool) -> None:
        self._paused = paused

    def setVocabulary(self, phrases: list[str], _word_spotting: bool) -> None:
        if self._subscribers and not self._paused:
            raise RuntimeError(
                "You need to stop or pause the ASR engine to be able to make this call."
            )
        self._vocabulary = phrases

    def subscribe(self, name: str) -> None:
        self._subscribers.add(name)
        record("subscribed", service="ALSpeechRecognition")

    def unsubscribe(self, name: str) -> None:
        self._subscribers.remove(name)
        record("unsubscribed", service="ALSpeechRecognition")

    def overhear(self, words: str) -> None:
        if not (self._subscribers and self._vocabulary) or self._paused:
            return
        plain = " ".join(re.findall(r"[\w']+", words.lower()))
        result = [plain, 0.62] if plain in self._vocabulary else [self._vocabulary[0], 0.27]
        for delay, value in ((0, ["", -3.0]), (_RECOGNISER_DELAY_SECONDS, result)):
            threading.Timer(delay, self._memory.raiseEvent, ["WordRecognized", value]).start()
