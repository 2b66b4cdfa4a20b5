"""Notices when nearly every attempt is wasted."""

from collections import Counter, deque

from toolwalk.records import Attempt, Reason

_FEWEST = 40


class Breaker:
    """Counts attempts in the order in which they started, because rejected ones end sooner."""

    def __init__(self, least_share: float, useful: tuple[str, ...]) -> None:
        self.tripped: str | None = None
        self._least_share = least_share
        self._useful = useful
        self._order: deque[int] = deque()
        self._ended: dict[int, Reason | None] = {}
        # Long enough that a run at three times the least share all but never trips it.
        self._latest: deque[Reason | None] = deque(maxlen=round(8 / (least_share or 1)))

    def started(self, index: int) -> None:
        self._order.append(index)

    def ended(self, attempt: Attempt) -> None:
        self._ended[attempt.index] = None if attempt.status in self._useful else attempt.reasons[0]
        while self._order and self._order[0] in self._ended:
            self._latest.append(self._ended.pop(self._order.popleft()))
        total, useful = len(self._latest), self._latest.count(None)
        is_enough = total == self._latest.maxlen or (total >= _FEWEST and not useful)
        if is_enough and useful < self._least_share * total:
            self.tripped = self.tripped or self._explanation(useful, total)

    def _explanation(self, useful: int, total: int) -> str:
        faults = [reason for reason in self._latest if reason]
        [(code, count)] = Counter(reason.code for reason in faults).most_common(1)
        example = next(reason.detail for reason in faults if reason.code == code)[:300]
        return (
            f"Only {useful} of the last {total} attempts were {' or '.join(self._useful)}. "
            f"The main reason is {code} ({count} times), such as: {example}\n"
            "Read some with `toolwalk show`. To go on regardless, pass --min-acceptance 0."
        )
