"""Which tools a run used, and the edges between them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from toolwalk.records import Attempt, Trajectory
from toolwalk.records.calls import answered_calls
from toolwalk.report.origins import Origins, flattened

_MOST_TOOLS = 20_000
_MOST_EDGES = 30_000
_LONGEST_FIELD = 40

Edge = tuple[str, str, str]  # source, target, and the fields that it joins


class Coverage:
    def __init__(self, catalog: Iterable[str]) -> None:
        self._offered = Counter(dict.fromkeys(catalog, 0))
        self._called = Counter[str]()
        self._trained = Counter[str]()
        self._edges = Counter[tuple[str, str]]()
        self._fields: dict[tuple[str, str], str] = {}

    def add(self, attempt: Attempt) -> None:
        trajectory, trained = attempt.trajectory, attempt.trained_turns()
        self._offered.update(tool.name for tool in trajectory.tools)
        for turn, call in trajectory.calls():
            if call.name in self._offered:
                self._called[call.name] += 1
                self._trained[call.name] += turn in trained
        edges = {(a, b): fields for a, b, fields in reversed(list(_edges_of(trajectory)))}
        self._edges.update(edges.keys())
        self._fields.update({pair: edges[pair] for pair in edges if pair not in self._fields})

    def figures(self) -> dict[str, Any]:
        """An edge has its tools' places in `rows`, the fields first seen on it, and its count."""
        names = sorted(self._offered, key=lambda n: (-self._trained[n], -self._called[n], n))
        places = {name: place for place, name in enumerate(names[:_MOST_TOOLS])}
        return {
            "count": len(names),
            "called": len(self._called),
            "trained": len(+self._trained),
            "rows": [[n, self._offered[n], self._called[n], self._trained[n]] for n in places],
            "edge_count": len(self._edges),
            "edges": [
                [places[source], places[target], self._fields[source, target], count]
                for (source, target), count in self._edges.most_common(_MOST_EDGES)
                if source in places and target in places
            ],
        }


def _edges_of(trajectory: Trajectory) -> Iterator[Edge]:
    """Those of its chain or, for an import, those along which a value was passed."""
    if trajectory.scenario:
        for step in trajectory.scenario.steps:
            for link in step.links:
                fields = f"{link.output[-_LONGEST_FIELD:]} → {link.input[-_LONGEST_FIELD:]}"
                yield link.source, step.tool, fields
        return
    origins, messages = Origins(trajectory), trajectory.messages
    makers = {id(result): call.name for call, result in answered_calls(messages)}
    for turn, call in trajectory.calls():
        for path, value in flattened(call.arguments_object()):
            origin = origins.of(value, turn)
            if origin is not None and (source := makers.get(id(messages[origin]))):
                yield source, call.name, re.sub(r"\[\d+\]", "[]", path)[-_LONGEST_FIELD:]
