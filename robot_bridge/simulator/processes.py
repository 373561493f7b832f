"""Child processes whose output is read line by line."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from model_kit.errors import SetupError

Found = TypeVar("Found")


class Child:
    def __init__(
        self,
        name: str,
        arguments: Sequence[str],
        environment: Mapping[str, str] | None = None,
        python: str = sys.executable,
        on_line: Callable[[str], None] = lambda _line: None,
        with_errors: bool = False,
    ) -> None:
        """`with_errors`, its standard error joins its `lines` and is not shown."""
        self.name, self._on_line = name, on_line
        self._sending = threading.Lock()
        self.lines: list[str] = []
        self._changed = threading.Condition()
        self._ended = False
        self.process = subprocess.Popen(
            [python, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if with_errors else None,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, **(environment or {})},
        )
        threading.Thread(target=self._read, daemon=True).start()

    def wait_for(self, find: Callable[[], Found | None], what: str, seconds: float | None) -> Found:
        """The first thing that `find` makes of the output."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or find() is not None, seconds)
            found = find()
        if found is None:
            cause = "it stopped; its own message is above" if self._ended else f"waited {seconds} s"
            raise SetupError(f"The {self.name} did not {what} ({cause}).")
        return found

    def wait_for_line(self, prefix: str, seconds: float | None) -> str:
        """The rest of the first line that starts with `prefix`."""

        def find() -> str | None:
            return next((s.removeprefix(prefix) for s in self.lines if s.startswith(prefix)), None)

        return self.wait_for(find, "start", seconds)

    def wait_for_exit(self, seconds: float) -> int:
        """Its status, once all its lines are read."""
        self.wait_for(lambda: self._ended or None, "stop", seconds)
        return self.process.wait()

    def send(self, line: str) -> None:
        with self._sending:
            print(line, file=self.process.stdin, flush=True)

    def close(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            for line in output:
                with self._changed:
                    self.lines.append(line.rstrip())
                    self._on_line(self.lines[-1])
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()
