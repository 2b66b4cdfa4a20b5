"""Events go to the log of the run in progress, and nowhere outside one."""

from contextlib import suppress
from contextvars import ContextVar
from typing import Any

run_log: ContextVar[Any] = ContextVar("run_log", default=None)


def log_event(event: str, **details: Any) -> None:
    if (log := run_log.get()) is not None:
        with suppress(OSError):  # a full disk is for the database to report
            log.info(event, **details)
