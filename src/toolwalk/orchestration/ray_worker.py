"""A Ray actor that does attempts, and asks the driver for all that is stored or shared."""

import asyncio
import gc
from itertools import count
from typing import Any

from toolwalk.models.chat import ChatReply
from toolwalk.orchestration.jobs import Job
from toolwalk.records import Attempt, Message
from toolwalk.records.log import run_log
from toolwalk.store.ledger import Entry

Question = tuple[int, str, tuple[Any, ...]]
Answer = tuple[int, Any]


class _Driver:
    """A driver cannot be called, so it collects these questions and brings the answers."""

    def __init__(self, capped: bool) -> None:
        self.capped = capped
        self.questions: asyncio.Queue[Question] = asyncio.Queue()
        self.unanswered: dict[int, asyncio.Future[Any]] = {}
        self._numbers = count()

    async def begin(self, entry: Entry) -> Message | None:
        message: Message | None = await self._ask("begin", entry)
        return message

    async def end(self, entry: Entry, reply: ChatReply | None) -> None:
        await self._ask("end", entry, reply)

    async def lost(self, entry: Entry) -> None:
        await self._ask("lost", entry)

    async def host(self, question: Any) -> Any:
        return await self._ask("host", question)

    def info(self, event: str, **details: Any) -> None:
        self.questions.put_nowait((-1, "log", (event, details)))

    async def _ask(self, method: str, *arguments: Any) -> Any:
        number = next(self._numbers)
        answer = self.unanswered[number] = asyncio.get_running_loop().create_future()
        self.questions.put_nowait((number, method, arguments))
        return await answer


class Worker:
    def __init__(self, job: Job, capped: bool, round: int, workers: int) -> None:
        for model in set(job.cast.models.values()) if job.cast else ():
            model.share_rates(workers)
        self._driver = _Driver(capped)
        self._perform = job.performer(self._driver, self._driver.host, round)
        gc.freeze()  # the process is toolwalk's own
        gc.set_threshold(50_000, 20, 100)

    async def perform(self, index: int, given: Any) -> Attempt | Exception:
        """An error is returned, so that it reaches the user as itself and not inside Ray's."""
        run_log.set(self._driver)
        try:
            return await self._perform(index, given)
        except Exception as error:  # noqa: BLE001 - the driver raises it
            return error

    async def questions(self) -> list[Question]:
        queue = self._driver.questions
        return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]

    async def answer(self, answers: list[Answer]) -> None:
        for number, value in answers:
            waiting = self._driver.unanswered.pop(number, None)
            if waiting and not waiting.done():
                (waiting.set_exception if isinstance(value, Exception) else waiting.set_result)(
                    value
                )
