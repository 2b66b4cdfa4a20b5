"""Counts of values, as bars of a round width."""

from collections import Counter
from itertools import accumulate
from typing import Any

_BARS = 20
_TAIL = 0.99  # what lies past this share goes into the last bar


class Histogram:
    def __init__(self, step: int = 1) -> None:
        self._step = step
        self._counts: dict[bool, Counter[int]] = {True: Counter(), False: Counter()}

    def add(self, value: int, *, accepted: bool) -> None:
        self._counts[accepted][value - value % self._step] += 1

    def bars(self) -> dict[str, Any]:
        values = sorted((self._counts[True] + self._counts[False]).items())
        if not values:
            return {"width": 1, "accepted": [], "others": [], "open": False}
        totals = list(accumulate(count for _, count in values))
        high = next(v for (v, _), n in zip(values, totals, strict=True) if n >= _TAIL * totals[-1])
        widths = (self._step * factor * 10**power for power in range(12) for factor in (1, 2, 5))
        width = next(width for width in widths if high // width < _BARS)
        rows = {}
        for name, accepted in (("accepted", True), ("others", False)):
            rows[name] = [0] * (high // width + 1)
            for value, count in self._counts[accepted].items():
                rows[name][min(value, high) // width] += count
        return {"width": width, "open": values[-1][0] // width > high // width, **rows}
