"""ALTextToSpeech and ALAnimatedSpeech."""

import itertools
import queue
import re
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import qi

from robot_bridge.simulator.acting import AnimationPlayer
from robot_bridge.simulator.catalogue import LANGUAGES
from robot_bridge.simulator.journal import record, violation
from robot_bridge.simulator.memory import Memory
from robot_bridge.simulator.room import RATE, Room
from robot_bridge.simulator.speech_markup import Speech, read_markup
from robot_bridge.simulator.state import USUAL_OUTPUT_VOLUME, State

_USUAL_VOLUME = 80
_ANIMATING = re.compile(r"\^(start|stop|wait|run|mode)(Tag)?\(([^()]*)\)")


@qi.multiThreaded()
class TextToSpeech:
    def __init__(
        self, state: State, room: Room, memory: Memory, overhear: Callable[[str], None]
    ) -> None:
        self._state, self._room, self._memory, self._overhear = state, room, memory, overhear
        self._tasks = itertools.count(1)
        self._last_done = threading.Event()
        self._last_done.set()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._voices: queue.Queue[tuple[int, np.ndarray]] = queue.Queue()
        state.settings |= {"voice": {}, "language": state.traits.language}

    def getAvailableLanguages(self) -> list[str]:
        return LANGUAGES

    def getLanguage(self) -> str:
        return str(self._state.settings["language"])

    def setLanguage(self, language: str) -> None:
        self._state.settings["language"] = _installed(language)

    def say(self, *text_and_language: str) -> None:
        text, language = (*text_and_language, self.getLanguage())[:2]
        speech, language = read_markup(text), _installed(language)
        for detail in speech.violations:
            violation(detail)
        with self._lock:
            task, stopped = next(self._tasks), self._stopped
            ahead, done = self._last_done, threading.Event()
            self._last_done = done
        self._raise("Status", [task, "enqueued"])
        ahead.wait()
        try:
            if stopped.is_set():
                self._raise("Status", [task, "thrown"])
            else:
                self._perform(task, speech, language, stopped)
        finally:
            done.set()
        if stopped.is_set() and "say_raises_when_stopped" in self._state.traits.faults:
            raise RuntimeError("The task was stopped")

    def stopAll(self) -> None:
        with self._lock:
            stopped, self._stopped = self._stopped, threading.Event()
        stopped.set()

    @qi.nobind  # type: ignore[untyped-decorator]
    def lend_voice(self, task: int, samples: np.ndarray) -> None:
        self._voices.put((task, samples))

    def _perform(self, task: int, speech: Speech, language: str, stopped: threading.Event) -> None:
        settings = self._state.settings
        tags = settings["voice"] | speech.tags
        cut = False
        if speech.words:
            record("say", words=speech.words, tags=tags, language=language, task=task)
            for key, value in (("Status", [task, "started"]), ("TextStarted", True)):
                self._raise(key, value)
            self._raise("TextDone", False)
            cut = self._sound(task, speech._replace(tags=tags), stopped)
            record("said", cut=cut)
            self._overhear(speech.words)
            for key, flag in (("TextInterrupted", cut), ("TextStarted", False), ("TextDone", True)):
                self._raise(key, flag)
        self._raise("Status", [task, "stopped" if cut else "done"])
        # A style outlasts its call. So might the rest, if the call is cut short, so here they do.
        lasting = ("style", "rspd", "vct", "vol") if cut else () if speech.resets else ("style",)
        settings["voice"] = {name: tags[name] for name in lasting if name in tags}

    def _sound(self, task: int, speech: Speech, stopped: threading.Event) -> bool:
        """Whether it was cut short."""
        if stopped.wait(speech.tags.get("pau", 0) / 1000):
            return True
        voice = self._voice(task, speech, stopped)
        began, words = time.monotonic(), speech.words.split()
        sound = self._room.play_robot(voice, began)
        record("sounding", task=task)
        if "mrk" in speech.tags:
            self._raise("CurrentBookMark", speech.tags["mrk"])
        self._raise("CurrentSentence", speech.words)
        ends = np.cumsum([len(word) + 1 for word in words]) / (len(speech.words) + 1)
        position = 0
        for word, end in zip(words, ends, strict=True):
            self._raise("CurrentWord", word.strip(".,!?"))
            self._raise("PositionOfCurrentWord", position)
            position = 0 if word.endswith((".", "!", "?")) else position + 1
            if stopped.wait(began + end * len(voice) / RATE - time.monotonic()):
                self._room.cut_robot(sound, voice, time.monotonic())
                return True
        return False

    def _voice(self, task: int, speech: Speech, stopped: threading.Event) -> np.ndarray:
        """The parent process answers each `say` entry: it has one synthesiser for many robots."""
        while self._room.echo and not stopped.is_set():
            try:
                lent_to, samples = self._voices.get(timeout=0.01)
            except queue.Empty:
                continue
            if lent_to == task:
                gain = self._state.settings["output_volume"] / USUAL_OUTPUT_VOLUME
                return np.asarray(
                    samples * gain * speech.tags.get("vol", _USUAL_VOLUME) / _USUAL_VOLUME
                )
        seconds = speech._replace(tags=speech.tags | {"pau": 0}).seconds
        return np.zeros(int(seconds / self._state.traits.speech_speed * RATE))

    def _raise(self, key: str, value: Any) -> None:
        self._memory.raiseEvent(f"ALTextToSpeech/{key}", value)


@qi.multiThreaded()
class AnimatedSpeech:
    """Markup that animates is played. Any other reaches the voice, which records it."""

    def __init__(self, voice: TextToSpeech, player: AnimationPlayer, memory: Memory) -> None:
        self._voice, self._player, self._memory = voice, player, memory
        self._tasks = itertools.count(1)

    def say(self, *text_and_configuration: Any) -> None:
        text = text_and_configuration[0]
        running = [
            (self._player.runTag if tag else self._player.run)(name)
            for verb, tag, name in _ANIMATING.findall(text)
            if verb in ("start", "run")
        ]
        self._voice.say(_ANIMATING.sub(" ", text))
        for animation in running:
            animation.wait() if "^wait" in text or "^run" in text else animation.cancel()
        self._memory.raiseEvent("ALAnimatedSpeech/EndOfAnimatedSpeech", next(self._tasks))


def _installed(language: str) -> str:
    if language not in LANGUAGES:
        raise RuntimeError(f"The language {language} is not installed")
    return language
