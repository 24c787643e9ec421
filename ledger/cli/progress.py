"""Progress on standard error: a bar on a terminal, else a line now and then."""

import sys
import time
from typing import Any

from ledger.cli.terminal import safe, warn

_QUIET_FOR = 0.4  # seconds; quick work shows nothing
_BETWEEN_LINES = 5


class ProgressMeter:
    def __init__(self) -> None:
        self._started = self._said = time.monotonic()
        self._bar: Any = None
        self._stage = ""

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if sys.stderr.isatty():
            if now - self._started > _QUIET_FOR:
                self._draw(stage, done, total)
        elif now - self._said > _BETWEEN_LINES:
            self._said = now
            warn(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar, self._stage, self._started = None, "", time.monotonic()

    def _draw(self, stage: str, done: int, total: int | None) -> None:
        if stage != self._stage:
            from rich import progress
            from rich.console import Console

            if self._bar:
                self._bar.stop()
            self._stage, self._bar = (
                stage,
                progress.Progress(
                    progress.TextColumn("{task.description}", markup=False),
                    progress.BarColumn(),
                    progress.MofNCompleteColumn(),
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                ),
            )
            self._bar.add_task(safe(stage), total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done)
        if done == total:
            self._bar.stop()
            self._bar, self._stage = None, ""
