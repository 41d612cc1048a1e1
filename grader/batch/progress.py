"""How far a batch has come, on stderr."""

import sys
import time


class Progress:
    """One line that rewrites itself on a terminal; a line now and then in a log."""

    def __init__(self, what: str, total: int) -> None:
        self.label = f"Grading {what}"
        self.total, self.done, self.live = total, 0, sys.stderr.isatty()
        self.started = self.shown = time.monotonic()

    def __enter__(self) -> None:
        self._show(f"{self.label}: 0 of {self.total}")

    def advance(self) -> None:
        self.done += 1
        if (now := time.monotonic()) - self.shown > (0.1 if self.live else 10):
            self.shown = now
            left = (now - self.started) / self.done * (self.total - self.done)
            self._show(f"{self.label}: {self.done} of {self.total}, about {left:.0f} s left")

    def __exit__(self, *error: object) -> None:
        if self.live:
            self._show("")

    def _show(self, line: str) -> None:
        sys.stderr.write(f"\r{line:72}\r" if self.live else f"{line}\n")
        sys.stderr.flush()
