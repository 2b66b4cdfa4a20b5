"""Keeps the graph busy until enough conversations are accepted."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from langgraph.graph.state import CompiledStateGraph
from langsmith import tracing_context

from toolwalk.models.waiting import cancel_all
from toolwalk.records import Attempt, ToolwalkError
from toolwalk.records.log import log_event
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.status import status_of, tokens_used

Graph = CompiledStateGraph[Any, Any, Any, Any]

_REPORT_SECONDS = 0.5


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
    def __init__(
        self,
        graph: Graph,
        database: RunDatabase,
        *,
        target: int,
        max_attempts: int,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self._graph = graph
        self._database = database
        self._target = target
        self._on_progress = on_progress
        self._statuses = database.statuses()
        self._counts = Counter(self._statuses.values())
        self._masked_turns = status_of(database).masked_turns
        self._unjudged = sorted(i for i, status in self._statuses.items() if status == "unjudged")
        self._unjudged.reverse()
        self._fresh = (index for index in range(max_attempts) if index not in self._statuses)
        self._attempts_left = max_attempts - sum(index < max_attempts for index in self._statuses)
        self._running: set[asyncio.Task[None]] = set()

    def has_work(self) -> bool:
        short = self._counts["accepted"] < self._target
        return bool(self._unjudged) or (short and self._attempts_left > 0)

    async def run(self, concurrency: int) -> None:
        try:
            with tracing_context(enabled=False):
                while self._start_more(concurrency):
                    self._report()
                    done, _ = await asyncio.wait(
                        self._running, timeout=_REPORT_SECONDS, return_when="FIRST_COMPLETED"
                    )
                    for task in done:
                        task.result()
                    self._running -= done
        finally:
            await cancel_all(self._running)
        self._report()

    def _start_more(self, concurrency: int) -> bool:
        while len(self._running) < concurrency and (index := self._next_index()) is not None:
            self._running.add(asyncio.create_task(self._attempt(index)))
        return bool(self._running)

    def _next_index(self) -> int | None:
        """Never more than N still needs, so the same indexes run whatever finishes first."""
        if self._unjudged:
            return self._unjudged.pop()
        if self._counts["accepted"] + len(self._running) >= self._target:
            return None
        return next(self._fresh, None)

    async def _attempt(self, index: int) -> None:
        attempt = Attempt(**await self._graph.ainvoke({"index": index}))
        self._database.add_attempt(attempt)
        if index in self._statuses:
            self._counts["unjudged"] -= 1
        self._counts[attempt.status] += 1
        if attempt.status == "accepted":
            self._masked_turns += sum(not verdict.train for verdict in attempt.verdicts)
        codes = [reason.code for reason in attempt.reasons if attempt.status != "accepted"]
        log_event("attempt", sample=index, status=attempt.status, reasons=codes)

    def _report(self) -> None:
        if self._on_progress:
            counts = (self._counts[s] for s in ("accepted", "rejected", "unjudged", "failed"))
            figures = (*counts, self._masked_turns, tokens_used(self._database))
            self._on_progress(Progress(self._target, self._counts["accepted"], *figures))
