"""The plain pipeline: a silence timer, then Whisper and a chat model through transformers in fp32.

Usage: plain.py SETUP, where SETUP is the JSON that `launch.py` writes.
"""

import json
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
import transformers
import webrtcvad
from transformers.generation.streamers import BaseStreamer
from websockets.sync.server import ServerConnection, serve

RATE, FRAME_MS = 16_000, 20
SILENCE_MS = 500
_LEAD_IN_FRAMES, _ONSET_FRAMES = 15, 5

Send = Callable[..., None]


def utterances(frames: Iterator[bytes]) -> Iterator[np.ndarray]:
    vad, lead_in = webrtcvad.Vad(2), deque[tuple[bytes, bool]](maxlen=_LEAD_IN_FRAMES)
    speech: list[bytes] = []
    quiet_ms = 0
    for frame in frames:
        voiced = vad.is_speech(frame, RATE)
        quiet_ms = 0 if voiced else quiet_ms + FRAME_MS
        if speech:
            speech.append(frame)
        else:
            lead_in.append((frame, voiced))
            if sum(was_voiced for _, was_voiced in lead_in) >= _ONSET_FRAMES:
                speech = [earlier for earlier, _ in lead_in]
                lead_in.clear()
        if speech and quiet_ms >= SILENCE_MS:
            yield np.frombuffer(b"".join(speech), "<i2").astype(np.float32) / 32768
            speech = []


class Models:
    def __init__(self, setup: dict[str, Any]) -> None:
        whisper, chat = setup["whisper"], setup["chat"]
        self.processor: Any = transformers.WhisperProcessor.from_pretrained(whisper)
        self.whisper: Any = transformers.WhisperForConditionalGeneration.from_pretrained(
            whisper, dtype=torch.float32
        )
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(chat)
        self.chat: Any = transformers.AutoModelForCausalLM.from_pretrained(
            chat, dtype=torch.float32
        )

    def transcribe(self, samples: np.ndarray) -> str:
        features = self.processor(samples, sampling_rate=RATE, return_tensors="pt")
        tokens = self.whisper.generate(**features)[0]
        return str(self.processor.decode(tokens, skip_special_tokens=True)).strip()


class Pieces(BaseStreamer):
    """Sends each token at once. `TextStreamer` would hold it back until the next word."""

    def __init__(self, tokenizer: Any, send: Send) -> None:
        self._tokenizer, self._send = tokenizer, send

    def put(self, value: torch.Tensor) -> None:
        if value.ndim == 1:  # the prompt comes first, as a batch
            self._send("piece", text=self._tokenizer.decode(value, skip_special_tokens=True))

    def end(self) -> None:
        self._send("turn")


class Chat:
    def __init__(self, models: Models, setup: dict[str, Any], send: Send) -> None:
        self._models, self._send, self._max_tokens = models, send, setup["max_tokens"]
        self._messages = [{"role": "system", "content": setup["prompt"]}]
        self._cache, self._cached = transformers.DynamicCache(), list[int]()

    def answer(self, samples: np.ndarray) -> None:
        self._send("ended")
        heard = self._models.transcribe(samples)
        self._send("heard", text=heard)
        if heard:
            self._messages.append({"role": "user", "content": heard})
            self._messages.append({"role": "assistant", "content": self._reply()})

    def _reply(self) -> str:
        tokenizer = self._models.tokenizer
        inputs = tokenizer.apply_chat_template(
            self._messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )
        prompt = inputs["input_ids"][0].tolist()
        # A reply may be spelt with other tokens when it is read back as history.
        pairs = enumerate(zip(prompt, self._cached, strict=False))
        if stale := next((len(self._cached) - n for n, (new, old) in pairs if new != old), 0):
            self._cache.crop(-stale)
        tokens = self._models.chat.generate(
            **inputs,
            cache=self._cache,
            max_new_tokens=self._max_tokens,
            do_sample=False,
            streamer=Pieces(tokenizer, self._send),
        )[0].tolist()
        self._cached = tokens[:-1]
        return str(tokenizer.decode(tokens[len(prompt) :], skip_special_tokens=True))


def main(setup: dict[str, Any]) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(setup["threads"])
    models, worker = Models(setup), ThreadPoolExecutor(1)

    def converse(socket: ServerConnection) -> None:
        def send(kind: str, **fields: str) -> None:
            socket.send(json.dumps({"type": kind, **fields}))

        send("listening")
        chat = Chat(models, setup, send)
        frames = (message for message in socket if isinstance(message, bytes))
        answers = [worker.submit(chat.answer, samples) for samples in utterances(frames)]
        for answer in answers:
            answer.result()  # so that a failure is logged

    with serve(converse, "127.0.0.1", 0) as server:
        print(f"{setup['ready']}ws://127.0.0.1:{server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
