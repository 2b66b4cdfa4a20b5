"""A live line on a terminal, and an occasional plain one in a log."""

import sys
import time
from dataclasses import replace
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from toolwalk.cli.terminal import duration, money, note
from toolwalk.orchestration.runner import Progress

_SECONDS_BETWEEN_LINES = 10
_SECONDS_OF_SILENCE = 60


class ProgressDisplay:
    """Appears at the first report, so that it does not fight a download's own bar."""

    def __init__(self, *, outcomes: bool = True) -> None:
        self._outcomes = outcomes
        self._live = Live(console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._spinner = Spinner("dots")
        self._start: tuple[float, Progress] | None = None
        self._printed: tuple[float, Progress] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live.is_started:
            self._live.stop()

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        self._start = self._start or (now, progress)
        line = _line(progress, self._start[1], now - self._start[0], self._outcomes)
        if sys.stderr.isatty():
            row = Table.grid(padding=(0, 1))
            row.add_row(self._spinner, ProgressBar(progress.target, progress.done, width=16), line)
            self._live.update(row)
            self._live.start()
            return
        then, shown = self._printed = self._printed or self._start
        changed = replace(progress, tokens=0, cost=0) != replace(shown, tokens=0, cost=0)
        if now - then >= (_SECONDS_BETWEEN_LINES if changed else _SECONDS_OF_SILENCE):
            self._printed = now, progress
            note(line)


def _line(progress: Progress, first: Progress, seconds: float, outcomes: bool) -> str:
    parts = [f"{progress.accepted:,} accepted", f"{progress.rejected:,} rejected"]
    parts += [f"{n:,} {s}" for s in ("unjudged", "failed") if (n := getattr(progress, s))]
    parts += [f"{progress.masked_turns:,} turns masked"]
    parts = [*(parts if outcomes else ()), f"{progress.tokens:,} tokens"]
    parts += [f"cost {money(progress.cost)}"] * bool(progress.cost)
    left = max(0, progress.target - progress.done)
    if (made := progress.done - first.done) > 0:
        parts.append(f"{duration(seconds / made * left)} left")
    else:
        parts.append(f"{duration(seconds)} so far")
    return f"{progress.done:,}/{progress.target:,}: " + ", ".join(parts)
