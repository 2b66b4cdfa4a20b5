"""A job does one attempt. It can be pickled, so it runs in this process or on Ray's workers."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from toolwalk.orchestration.runner import Perform
from toolwalk.orchestration.session import Session
from toolwalk.store.ledger import Ledger

Host = Callable[[Any], Awaitable[Any]]  # answers what an attempt cannot work out by itself


class Job(Protocol):
    @property
    def cast(self) -> Any: ...

    def performer(self, ledger: Ledger, host: Host, round: int) -> Perform: ...


async def _no_host(question: Any) -> None:
    return None


async def performer_for(job: Job, session: Session, host: Host = _no_host) -> Perform:
    """`host` always runs in this process, which alone has the run folder."""
    if not session.limits.ray:
        return job.performer(session.ledger, host, session.round)
    from toolwalk.orchestration.ray_driver import ray_workers

    return await session.stack.enter_async_context(ray_workers(job, session, host))
