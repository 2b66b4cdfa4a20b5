"""Keeps attempts in flight, stores each as it ends, and reports progress."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from toolwalk.models.waiting import cancel_all
from toolwalk.orchestration.breaker import Breaker
from toolwalk.orchestration.session import Session
from toolwalk.records import Attempt, BudgetSpent
from toolwalk.records.log import log_event
from toolwalk.store.status import spent_by

Perform = Callable[[int, Any], Awaitable[Attempt]]
NextWork = Callable[[], tuple[int, Any] | None]  # an index, and what `Perform` needs for it

_REPORT_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Progress:
    target: int
    done: int  # towards the target
    tokens: int
    cost: float
    accepted: int = 0
    rejected: int = 0
    unjudged: int = 0
    failed: int = 0
    masked_turns: int = 0


OnProgress = Callable[[Progress], None]


def bare_progress(session: Session, target: int, done: int) -> Progress:
    spent = spent_by(session.database)
    return Progress(target, done, int(spent.tokens), spent.cost)


class Runner:
    """`counts` has the attempts that are settled, by status."""

    def __init__(
        self,
        session: Session,
        target: int,
        on_progress: OnProgress | None,
        *,
        all_count: bool,
        max_similarity: float = 1,
    ) -> None:
        self._duplicates = None
        if max_similarity < 1:
            from toolwalk.filters.duplicates import Duplicates

            self._duplicates = Duplicates(session.database, max_similarity)
        self.counts: Counter[str] = Counter()
        self.masked_turns = 0
        self.in_flight = 0
        self._session = session
        self._target = target
        self._on_progress = on_progress
        self._all_count = all_count
        useful = ("accepted", "rejected") if all_count else ("accepted",)
        self._breaker = Breaker(session.limits.min_acceptance, useful)
        self._spent: str | None = None
        self._reported = 0.0

    async def run(self, next_work: NextWork, perform: Perform) -> str | None:
        """Until there is no work left. Gives the reason if it had to stop before that."""
        running: set[asyncio.Task[None]] = set()
        ended: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()
        try:
            while True:
                while self._may_start() and (work := next_work()):
                    self.in_flight += 1
                    self._breaker.started(work[0])
                    running.add(task := asyncio.create_task(self._settle(perform, *work)))
                    task.add_done_callback(ended.put_nowait)
                if not running:
                    break
                self._report()
                try:
                    async with asyncio.timeout(_REPORT_SECONDS):
                        task = await ended.get()
                except TimeoutError:
                    continue
                running.remove(task)
                task.result()
        finally:
            await cancel_all(running)
        self._report(force=True)
        return self._spent or self._breaker.tripped

    def _may_start(self) -> bool:
        if self._spent or self._breaker.tripped or self.in_flight >= self._session.concurrency:
            return False
        budget = self._session.ledger.budget
        if budget is None or not self.in_flight:
            return True
        return budget.has_room_for(self.in_flight + 1, self.counts.total())

    async def _settle(self, perform: Perform, index: int, given: Any) -> None:
        began = time.monotonic()
        try:
            attempt = await perform(index, given)
        except BudgetSpent as error:  # its replies are in the journal, for the next resume
            self._spent = str(error)
            return
        finally:
            self.in_flight -= 1
        attempt = self._store(attempt, time.monotonic() - began)
        self.counts[attempt.status] += 1
        self._breaker.ended(attempt)
        if attempt.status == "accepted":
            self.masked_turns += sum(not verdict.train for verdict in attempt.verdicts)
        codes = [reason.code for reason in attempt.reasons if attempt.status != "accepted"]
        log_event("attempt", sample=attempt.index, status=attempt.status, reasons=codes)

    def _store(self, attempt: Attempt, seconds: float) -> Attempt:
        database = self._session.database
        with database.transaction():
            attempt, displaced = (
                self._duplicates.sift(attempt) if self._duplicates else (attempt, [])
            )
            database.add_attempt(attempt, seconds)
            for other in displaced:
                database.add_attempt(other)
                self.counts.update(accepted=-1, rejected=1)
                self.masked_turns -= sum(not verdict.train for verdict in other.verdicts)
        return attempt

    def _report(self, *, force: bool = False) -> None:
        if self._on_progress and (force or time.monotonic() - self._reported >= _REPORT_SECONDS):
            self._reported = time.monotonic()
            done = self.counts.total() if self._all_count else self.counts["accepted"]
            progress = bare_progress(self._session, self._target, done)
            self._on_progress(replace(progress, masked_turns=self.masked_turns, **self.counts))
