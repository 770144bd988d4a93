"""Where a round's time went, for the log."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self._started = self._lap_started = time.monotonic()
        self._laps: list[str] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def lap(self, name: str) -> None:
        now = time.monotonic()
        self._laps.append(f"{name} {now - self._lap_started:.2f}")
        self._lap_started = now

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s" + (f" ({', '.join(self._laps)})" if self._laps else "")
