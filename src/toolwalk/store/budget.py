"""Caps on a run's cost and tokens. A request reserves its worst case before it is sent."""

import asyncio
import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from toolwalk.models.chat import Usage
from toolwalk.models.settings import Price
from toolwalk.records import BudgetSpent

# What a conversation is taken to use until one has been seen to its end.
_FIRST_GUESS = Usage(80_000, 8_000)


@dataclass(frozen=True, slots=True)
class Amount:
    tokens: float = 0
    cost: float = 0

    def plus(self, other: "Amount", times: float = 1) -> "Amount":
        return Amount(self.tokens + times * other.tokens, self.cost + times * other.cost)


def amount_of(usage: Usage, price: Price | None) -> Amount:
    tokens = usage.input_tokens + usage.output_tokens
    if price is None:
        return Amount(tokens)
    cached = min(usage.cached_tokens, usage.input_tokens)
    cost = (usage.input_tokens - cached) * price.input + usage.output_tokens * price.output
    return Amount(
        tokens, (cost + cached * (price.input if price.cached is None else price.cached)) / 1e6
    )


class Budget:
    def __init__(
        self,
        max_tokens: int | None,
        max_cost: float | None,
        spent: Amount,
        prices: Mapping[str, Price],
    ) -> None:
        self.spent = spent
        self.prices = prices
        self._cap = Amount(max_tokens or math.inf, max_cost or math.inf)
        self._reserved = Amount()
        self._holders = 0
        self._waiting: list[tuple[int, int, Amount, asyncio.Future[None]]] = []
        self._arrivals = count()

    async def reserve(self, worst: Amount, priority: int) -> None:
        """Waits for others to give theirs back. The oldest conversation is served first."""
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), worst, turn))
        self._serve()
        await turn

    def settle(self, worst: Amount, used: Amount) -> None:
        self.spent = self.spent.plus(used)
        self._holders -= 1
        self._reserved = self._reserved.plus(worst, -1) if self._holders else Amount()
        # The conversation that was just served gets to ask again before a younger one.
        asyncio.get_running_loop().call_later(0.01, self._serve)

    def has_room_for(self, conversations: int, finished: int) -> bool:
        """Whether that many can be expected to run to their end, going by the `finished` ones."""
        if finished:
            return self._fits(self.spent.plus(self.spent, conversations / finished))
        guesses = [amount_of(_FIRST_GUESS, price) for price in (None, *self.prices.values())]
        return self._fits(self.spent.plus(max(guesses, key=lambda g: g.cost), conversations))

    def _fits(self, amount: Amount) -> bool:
        return amount.tokens <= self._cap.tokens and amount.cost <= self._cap.cost

    def _serve(self) -> None:
        while self._waiting:
            _, _, worst, turn = self._waiting[0]
            fits = self._fits(self.spent.plus(self._reserved).plus(worst))
            if not (fits or turn.done()) and self._holders:
                return
            heapq.heappop(self._waiting)
            if turn.done():
                continue
            if not fits:
                turn.set_exception(BudgetSpent(self._explanation(worst)))
                continue
            self._reserved, self._holders = self._reserved.plus(worst), self._holders + 1
            turn.set_result(None)

    def _explanation(self, worst: Amount) -> str:
        if self.spent.tokens + worst.tokens > self._cap.tokens:
            used = f"{self.spent.tokens:,.0f} of {self._cap.tokens:,.0f} tokens are used"
            return f"{used}, and the next request could pass the cap. Raise --max-tokens to go on."
        used = f"{self.spent.cost:,.4f} of {self._cap.cost:,.4f} is spent"
        return f"{used}, and the next request could pass the cap. Raise --max-cost to go on."
