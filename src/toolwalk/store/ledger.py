"""Where every model call is looked up, allowed and written down."""

import asyncio
from dataclasses import dataclass
from typing import Protocol

from toolwalk.models.chat import ChatReply, Usage
from toolwalk.records import Message
from toolwalk.store.budget import Amount, Budget, amount_of
from toolwalk.store.run_database import UNANSWERED, RunDatabase


@dataclass(frozen=True, slots=True)
class Entry:
    sample: int
    request: bytes
    try_number: int
    role: str
    model: str
    worst: Usage


class Ledger(Protocol):
    """A worker on another machine has one that forwards to the run's own."""

    capped: bool

    async def begin(self, entry: Entry) -> Message | None:
        """The journalled reply, or None once the request may be sent."""

    async def end(self, entry: Entry, reply: ChatReply | None) -> None:
        """`reply` is None where the server refused the request, which costs nothing."""

    async def lost(self, entry: Entry) -> None:
        """No reply came, and it may have been billed. Returns once it may be sent again."""


class RunLedger:
    """Under a cap, the worst case is on disk before a request leaves, so a kill cannot hide it."""

    def __init__(self, database: RunDatabase, budget: Budget | None = None) -> None:
        self.database = database
        self.budget = budget
        self.capped = budget is not None
        self._open: set[Entry] = set()
        self._ended: list[tuple[Entry, ChatReply | None]] = []

    async def begin(self, entry: Entry) -> Message | None:
        if message := self.database.reply(entry.sample, entry.request, entry.try_number):
            return message
        await self._reserve(entry)
        return None

    async def end(self, entry: Entry, reply: ChatReply | None) -> None:
        """Replies that come in one turn of the event loop share a commit."""
        self._ended.append((entry, reply))
        try:
            await asyncio.sleep(0)
        finally:  # it is paid for, so a cancelled caller writes it too
            self._write_ended()

    async def lost(self, entry: Entry) -> None:
        self._settle(entry, entry.worst)
        await self._reserve(entry)

    def forfeit(self, sample: int) -> None:
        """Its open requests will never be answered."""
        for entry in [entry for entry in self._open if entry.sample == sample]:
            self._settle(entry, entry.worst)

    def _write_ended(self) -> None:
        if not self._ended:
            return
        with self.database.transaction():
            for entry, reply in self._ended:
                if reply:
                    key = (entry.sample, entry.request, entry.try_number)
                    self.database.add_reply(*key, entry.role, reply.message)
                    self.database.add_usage(entry.role, entry.model, reply.usage)
                if entry in self._open:
                    self.database.add_usage(UNANSWERED, entry.model, entry.worst, times=-1)
        written, self._ended = self._ended, []
        for entry, reply in written:
            self._settle(entry, reply.usage if reply else Usage())

    async def _reserve(self, entry: Entry) -> None:
        if self.budget:
            await self.budget.reserve(self._amount(entry, entry.worst), entry.sample)
            self._open.add(entry)
            self.database.add_usage(UNANSWERED, entry.model, entry.worst)

    def _settle(self, entry: Entry, used: Usage) -> None:
        if self.budget and entry in self._open:
            self._open.remove(entry)
            self.budget.settle(self._amount(entry, entry.worst), self._amount(entry, used))

    def _amount(self, entry: Entry, usage: Usage) -> Amount:
        return amount_of(usage, self.budget.prices.get(entry.model) if self.budget else None)
