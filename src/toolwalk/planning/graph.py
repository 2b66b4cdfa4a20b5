"""The function graph: an edge where one tool's output looks like another's input.

Only the inputs are indexed ahead. A tool's edges are worked out when a walk reaches it.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from toolwalk.models.embeddings import Vectors
from toolwalk.models.waiting import Locks
from toolwalk.planning.fields import Field, inputs_of, outputs_of, subject_of
from toolwalk.planning.scoring import PaperScores, Scores
from toolwalk.planning.vectors import CachedVectors
from toolwalk.records import Tool

Describe = Callable[[Tool], Awaitable[Tool]]
Formula = Literal["toolwalk", "toolmind"]

_TOOLS_AT_ONCE = 128


@dataclass(frozen=True, slots=True)
class Edge:
    source: str
    target: str
    output: str
    input: str
    score: float


@dataclass(frozen=True, slots=True)
class EdgeSettings:
    top_k: int
    min_score: float = -1
    formula: Formula = "toolwalk"


@dataclass(frozen=True, slots=True)
class _Index:
    subjects: Vectors  # a row per tool
    inputs: list[Field]  # of all tools, in order
    owners: NDArray[np.int64]
    scores: PaperScores | None  # None: no tool has an input


class FunctionGraph:
    def __init__(
        self,
        tools: Sequence[Tool],
        vectors: CachedVectors,
        describe: Describe,
        settings: EdgeSettings,
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.top_k = settings.top_k
        self._names = list(self.tools)
        self._rows = {name: row for row, name in enumerate(self._names)}
        self._vectors = vectors
        self._describe = describe
        self._settings = settings
        self._locks = Locks()
        self._index: _Index | None = None
        self._edges: dict[str, list[Edge]] = {}

    async def edges_from(self, name: str) -> list[Edge]:
        """The best edge to each of at most `top_k` other tools, best first."""
        if name not in self._edges:
            async with self._locks[name]:
                if name not in self._edges:
                    await self._work_out([name])
        return self._edges[name]

    async def work_out_all(self) -> None:
        """In batches, for a caller who wants every edge."""
        for start in range(0, len(self._names), _TOOLS_AT_ONCE):
            await self._work_out(self._names[start : start + _TOOLS_AT_ONCE])

    async def by_likeness(self, name: str) -> list[str]:
        """All tools, starting with those on the same subject as this one."""
        if len(self._names) == 1:
            return self._names
        subjects = (await self._indexed()).subjects
        likeness = (subjects @ subjects[self._rows[name]]).round(4)
        return [self._names[row] for row in np.argsort(-likeness, kind="stable").tolist()]

    async def likeness(self, name: str, others: Sequence[str]) -> list[float]:
        subjects = (await self._indexed()).subjects
        rows = subjects[[self._rows[other] for other in others]]
        return [round(value, 4) for value in (rows @ subjects[self._rows[name]]).tolist()]

    async def _work_out(self, names: Sequence[str]) -> None:
        if len(self._names) == 1 or not (scores := (index := await self._indexed()).scores):
            self._edges |= {name: [] for name in names}
            return
        by_tool = [outputs_of(await self._describe(self.tools[name])) for name in names]
        outputs = [field for fields in by_tool for field in fields]
        matches = scores.of_outputs(outputs, await self._vectors.of([f.text for f in outputs]))
        added = scores.of_sources(index.subjects[[self._rows[name] for name in names]])
        ends = accumulate(map(len, by_tool))
        for name, fields, end, own in zip(names, by_tool, ends, added, strict=True):
            self._edges[name] = self._best(
                name, fields, matches[end - len(fields) : end], own, index
            )

    def _best(
        self, name: str, outputs: list[Field], matches: Vectors, added: Vectors, index: _Index
    ) -> list[Edge]:
        scores = (matches.max(axis=0) + added).round(4)
        edges: dict[str, Edge] = {}
        for column in _descending(scores, 4 * self._settings.top_k):
            score = round(float(scores[column]), 4)
            if len(edges) == self._settings.top_k or score < self._settings.min_score:
                break
            target = self._names[index.owners[column]]
            if target != name and target not in edges:
                pair = outputs[matches[:, column].argmax()].path, index.inputs[column].path
                edges[target] = Edge(name, target, *pair, score)
        return list(edges.values())

    async def _indexed(self) -> _Index:
        if self._index is None:
            async with self._locks[None]:
                self._index = self._index or await self._new_index()
        return self._index

    async def _new_index(self) -> _Index:
        by_tool = [inputs_of(tool) for tool in self.tools.values()]
        inputs = [field for fields in by_tool for field in fields]
        subjects = await self._vectors.of([subject_of(tool) for tool in self.tools.values()])
        owners = np.repeat(np.arange(len(by_tool)), [len(fields) for fields in by_tool])
        if not inputs:
            return _Index(subjects, inputs, owners, None)
        formula = PaperScores if self._settings.formula == "toolmind" else Scores
        vectors = await self._vectors.of([field.text for field in inputs])
        return _Index(subjects, inputs, owners, formula(inputs, vectors, subjects[owners]))


def _descending(scores: Vectors, likely: int) -> Iterator[int]:
    """Places from the best score down. Those past the `likely` first are sorted only if needed."""
    cut = np.partition(scores, -likely)[-likely] if likely < len(scores) else -np.inf
    for keep in (np.greater_equal, np.less):
        places = np.flatnonzero(keep(scores, cut))
        yield from places[np.argsort(-scores[places], kind="stable")].tolist()
