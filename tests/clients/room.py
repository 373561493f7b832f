"""A person in a room with a client: a WebSocket that is its microphone and its loudspeaker.

Binary frames are mono 16-bit PCM at 24 kHz, in real time both ways. A text frame is a report.
"""

import json
import threading
import time
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

_FRAME_SECONDS, _FRAME_BYTES = 0.02, 960
_PATIENCE_SECONDS = 120


class Room:
    def __init__(self):
        self.played, self.played_at, self.reports = bytearray(), 0.0, []
        self.client = None  # its process
        self._unsaid, self._lock = b"", threading.Lock()

    @contextmanager
    def opened(self):
        with serve(self._visit, "127.0.0.1", 0, compression=None) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"

    def say(self, pcm):
        """It returns at once. What the loudspeaker has played so far is forgotten."""
        with self._lock:
            self._unsaid, self.played = pcm, bytearray()

    def reported(self, kind):
        return [report[kind] for report in self.reports if kind in report]

    def wait_for(self, what, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            assert not self.reported("error"), self.reported("error")
            assert self.client.poll() is None, "The client has stopped."
            assert time.monotonic() < deadline, f"Gave up waiting for {what}."
            time.sleep(0.2)

    def is_quiet(self, seconds):
        return bool(self.played) and time.monotonic() > self.played_at + seconds

    def _visit(self, socket):
        with suppress(ConnectionClosed):
            self.reports.append(json.loads(socket.recv()))  # its version, once it is ready
            threading.Thread(target=self._pick_up, args=(socket,), daemon=True).start()
            for frame in socket:
                if isinstance(frame, str):
                    self.reports.append(json.loads(frame))
                else:
                    self.played_at = time.monotonic()
                    self.played += frame
        self.reports.append({"error": "The client has left."})

    def _pick_up(self, socket):
        due = time.monotonic()
        with suppress(ConnectionClosed):
            while True:
                with self._lock:
                    frame, self._unsaid = self._unsaid[:_FRAME_BYTES], self._unsaid[_FRAME_BYTES:]
                socket.send(frame.ljust(_FRAME_BYTES, b"\0"))
                time.sleep(max((due := due + _FRAME_SECONDS) - time.monotonic(), 0))
