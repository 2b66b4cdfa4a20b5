"""How fast to send: as many at once as the server takes, within the user's rates."""

import asyncio
import math
import time
from collections import deque

_BACK_OFF = 0.7


class Window:
    """Unlimited until the server pushes back; then it shrinks fast and grows slowly."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._shrunk_at = self._paused_until = 0.0
        self._refusals_in_a_row = 0

    async def enter(self) -> None:
        while True:
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._in_flight + 1 > self.limit:
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                await turn
            else:
                self._in_flight += 1
                return

    def leave(self) -> None:
        self._in_flight -= 1
        room = self.limit - self._in_flight
        while self._waiting and room >= 1:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                room -= 1

    def served(self) -> None:
        self._refusals_in_a_row = 0
        self.limit += 2 / self.limit

    def pushed_back(self, sent_at: float, retry_after: float) -> None:
        self._refusals_in_a_row += 1
        if sent_at > self._shrunk_at:  # those sent before the last shrinking tell nothing new
            self._shrunk_at = time.monotonic()
            self.limit = max(1, _BACK_OFF * min(self.limit, self._in_flight + 1))
        if self._refusals_in_a_row > 1:
            self._paused_until = max(self._paused_until, time.monotonic() + retry_after)


class Rate:
    """Spreads use evenly over the minute, as providers measure it over shorter spans."""

    def __init__(self, per_minute: float | None) -> None:
        self.per_minute = per_minute
        self._free_at = 0.0

    async def take(self, amount: float) -> None:
        if self.per_minute:
            now = time.monotonic()
            start = self._free_at = max(self._free_at, now)
            self.correct(amount)
            await asyncio.sleep(start - now)

    def correct(self, amount: float) -> None:
        """Add to what was taken, or give some back."""
        if self.per_minute:
            self._free_at += amount * 60 / self.per_minute
