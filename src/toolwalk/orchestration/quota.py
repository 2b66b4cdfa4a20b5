"""Which sample to start next, until N are accepted."""

from toolwalk.orchestration.runner import Runner
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.status import status_of


class Quota:
    def __init__(
        self, runner: Runner, database: RunDatabase, target: int, max_attempts: int
    ) -> None:
        statuses = database.statuses()
        runner.counts.update(status for status in statuses.values() if status != "unjudged")
        runner.masked_turns = status_of(database).masked_turns
        self._runner = runner
        self._target = target
        self._unjudged = sorted((i for i, s in statuses.items() if s == "unjudged"), reverse=True)
        self._fresh = (index for index in range(max_attempts) if index not in statuses)
        self._attempts_left = max_attempts - sum(index < max_attempts for index in statuses)

    def has_work(self) -> bool:
        short = self._runner.counts["accepted"] < self._target
        return bool(self._unjudged) or (short and self._attempts_left > 0)

    def next_work(self) -> tuple[int, None] | None:
        return None if (index := self._next_index()) is None else (index, None)

    def _next_index(self) -> int | None:
        """Never more than N still needs, so the same indexes run whatever finishes first."""
        if self._unjudged:
            return self._unjudged.pop()
        if self._runner.counts["accepted"] + self._runner.in_flight >= self._target:
            return None
        return next(self._fresh, None)
