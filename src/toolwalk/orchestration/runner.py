"""Keeps attempts in flight, stores each as it ends, and reports progress."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from toolwalk.models.waiting import cancel_all
from toolwalk.records import Attempt, InputError, ToolwalkError
from toolwalk.records.log import log_event
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.status import tokens_used

Work = Coroutine[Any, Any, Attempt]

CONCURRENCY = 16
_REPORT_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Progress:
    target: int
    done: int  # towards the target
    accepted: int
    rejected: int
    unjudged: int
    failed: int
    masked_turns: int
    tokens: int


OnProgress = Callable[[Progress], None]


def require_counts(**counts: Any) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int) and count >= 1):
            raise InputError(f"{name} must be a whole number of 1 or more")


@contextmanager
def judging_round(database: RunDatabase) -> Iterator[int]:
    """A judge's unusable replies are replayed within a round and asked for afresh in the next.

    A killed process does not end its round, so resuming gives what it would have given.
    """
    number: int = database.fact("round", 0)
    try:
        yield number
    finally:
        with suppress(ToolwalkError):  # keep the error that ended the run
            database.set_fact("round", number + 1)


class Runner:
    """`counts` has the attempts that are settled, by status."""

    def __init__(
        self, database: RunDatabase, target: int, on_progress: OnProgress | None, *, all_count: bool
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.masked_turns = 0
        self._database = database
        self._target = target
        self._on_progress = on_progress
        self._all_count = all_count
        self._reported = 0.0
        self._running: set[asyncio.Task[None]] = set()

    @property
    def in_flight(self) -> int:
        return len(self._running)

    async def run(self, next_work: Callable[[], Work | None], concurrency: int) -> None:
        """Until `next_work` has nothing while nothing is in flight."""
        try:
            while True:
                while len(self._running) < concurrency and (work := next_work()):
                    self._running.add(asyncio.create_task(self._settle(work)))
                if not self._running:
                    break
                self.report()
                done, _ = await asyncio.wait(
                    self._running, timeout=_REPORT_SECONDS, return_when="FIRST_COMPLETED"
                )
                for task in done:
                    task.result()
                self._running -= done
        finally:
            await asyncio.sleep(
                0
            )  # a task cancelled before it starts would leave its work unawaited
            await cancel_all(self._running)
        self.report(force=True)

    def report(self, *, force: bool = False) -> None:
        if self._on_progress and (force or time.monotonic() - self._reported >= _REPORT_SECONDS):
            self._reported = time.monotonic()
            counts = [self.counts[s] for s in ("accepted", "rejected", "unjudged", "failed")]
            done = sum(counts) if self._all_count else counts[0]
            figures = (*counts, self.masked_turns, tokens_used(self._database))
            self._on_progress(Progress(self._target, done, *figures))

    async def _settle(self, work: Work) -> None:
        attempt = await work
        self._database.add_attempt(attempt)
        self.counts[attempt.status] += 1
        if attempt.status == "accepted":
            self.masked_turns += sum(not verdict.train for verdict in attempt.verdicts)
        codes = [reason.code for reason in attempt.reasons if attempt.status != "accepted"]
        log_event("attempt", sample=attempt.index, status=attempt.status, reasons=codes)
