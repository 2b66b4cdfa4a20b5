"""A job does one attempt. It can be pickled, so it runs in this process or on Ray's workers."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from toolwalk.orchestration.runner import Perform
from toolwalk.orchestration.session import Session
from toolwalk.store.ledger import Ledger

PlanFor = Callable[[int], Awaitable[Any]]


class Job(Protocol):
    @property
    def cast(self) -> Any: ...

    def performer(self, ledger: Ledger, plan_for: PlanFor, round: int) -> Perform: ...


async def _no_plan(index: int) -> None:
    return None


async def performer_for(job: Job, session: Session, plan_for: PlanFor = _no_plan) -> Perform:
    """`plan_for` always runs in this process, which alone has the run folder."""
    if not session.limits.ray:
        return job.performer(session.ledger, plan_for, session.round)
    from toolwalk.orchestration.ray_driver import ray_workers

    return await session.stack.enter_async_context(ray_workers(job, session, plan_for))
