"""Spreads attempts over Ray's workers. The journal and the budget stay here."""

import asyncio
import logging
import os
import sys
import sysconfig
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from typing import Any

from toolwalk.models.waiting import cancel_all
from toolwalk.orchestration.jobs import Host, Job
from toolwalk.orchestration.ray_worker import Answer, Worker
from toolwalk.orchestration.runner import Perform
from toolwalk.orchestration.session import Session
from toolwalk.records import Attempt, InputError, RunError
from toolwalk.records.log import log_event

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
except ImportError:
    raise InputError("Running on Ray needs: pip install 'toolwalk[ray]'") from None

_LOSSES_PER_ATTEMPT = 5
_CONVERSATIONS_PER_WORKER = 8


class _Line:
    """One worker, and the loop that answers its questions."""

    def __init__(self, actor: Any, session: Session, host: Host) -> None:
        self.actor = actor
        self.load = 0
        self._ledger = session.ledger
        self._host = host
        self._answers: list[Answer] = []
        self._tasks = {asyncio.create_task(self._listen())}

    async def close(self) -> None:
        ray.kill(self.actor)
        await cancel_all(list(self._tasks))

    async def _listen(self) -> None:
        with suppress(ray.exceptions.RayError):  # the attempts on it learn of that themselves
            while True:
                for question in await self.actor.questions.remote():
                    self._tasks.add(task := asyncio.create_task(self._answer(*question)))
                    task.add_done_callback(self._tasks.discard)

    async def _answer(self, number: int, method: str, arguments: tuple[Any, ...]) -> None:
        if method == "log":
            log_event(arguments[0], **arguments[1])
            return
        try:
            serve = self._host if method == "host" else getattr(self._ledger, method)
            value = await serve(*arguments)
        except Exception as error:  # noqa: BLE001 - raised in the attempt that asked
            value = error
        self._answers.append((number, value))
        if len(self._answers) == 1:
            asyncio.get_running_loop().call_soon(self._send)

    def _send(self) -> None:
        answers, self._answers = self._answers, []
        self.actor.answer.remote(answers)


@asynccontextmanager
async def ray_workers(job: Job, session: Session, host: Host) -> AsyncIterator[Perform]:
    with _connected(session.limits.ray), _own_code_by_value():
        cores = int(ray.cluster_resources().get("CPU", 1))
        needed = -(-session.concurrency // _CONVERSATIONS_PER_WORKER)
        count = session.limits.ray_workers or max(1, min(cores, needed))
        actors: Any = ray.remote(Worker)
        actors = actors.options(num_cpus=0, scheduling_strategy="SPREAD", max_concurrency=100_000)

        def new_line() -> _Line:
            actor = actors.remote(job, session.ledger.capped, session.round, count)
            return _Line(actor, session, host)

        lines = [new_line() for _ in range(count)]

        async def perform(index: int, given: Any) -> Attempt:
            for _ in range(_LOSSES_PER_ATTEMPT):
                line = min(lines, key=lambda line: line.load)
                line.load += 1
                try:
                    outcome: Attempt | Exception = await line.actor.perform.remote(index, given)
                except ray.exceptions.RayError as error:
                    cause = str(error).strip().rpartition("\n")[2]
                    if line in lines:
                        log_event("worker_lost", problem=cause)
                        lines[lines.index(line)] = new_line()
                        await line.close()
                    session.ledger.forfeit(index)
                    continue  # the journal replays all but the calls that were in flight
                finally:
                    line.load -= 1
                if isinstance(outcome, Exception):
                    raise outcome
                return outcome
            raise RunError(f"Ray's workers keep dying. Is toolwalk installed on each? {cause}")

        try:
            yield perform
        finally:
            for line in lines:
                await line.close()


@contextmanager
def _connected(address: bool | str) -> Iterator[None]:
    """A Ray that the caller has started is used and left running."""
    if ray.is_initialized():
        yield
        return
    local: dict[str, Any] = {"address": "local", "include_dashboard": False}
    options = local if address in (True, "local") else {"address": address}
    try:
        ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise RunError(f"Cannot reach Ray: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _own_code_by_value() -> Iterator[None]:
    """Workers cannot import the user's agents and checks, so their code travels with the job."""
    installed = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
    pickler: Any = ray.cloudpickle
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
            is_own = file and not file.startswith(installed) and "site-packages" not in file
            if is_own and name.partition(".")[0] not in ("toolwalk", "__main__", "__mp_main__"):
                with suppress(ValueError):
                    pickler.register_pickle_by_value(module)
                    stack.callback(_unregister, pickler, module)
        yield


def _unregister(pickler: Any, module: Any) -> None:
    with suppress(ValueError):  # a module can stand under two names
        pickler.unregister_pickle_by_value(module)
