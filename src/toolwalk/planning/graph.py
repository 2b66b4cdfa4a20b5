"""The function graph: an edge where one tool's output looks like another's input.

Only the inputs are indexed ahead. A tool's edges are worked out when a walk reaches it.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from toolwalk.models.embeddings import Vectors
from toolwalk.models.waiting import Locks
from toolwalk.planning.vectors import CachedVectors
from toolwalk.planning.wording import field_name, summary, words
from toolwalk.records import Schema, Tool
from toolwalk.records.schemas import inlined, leaves, type_of

Describe = Callable[[Tool], Awaitable[Tool]]

_SUBJECT_WEIGHT = 0.25
_TYPE_CLASH = 0.15
_KINDS = {"string": 1, "integer": 2, "number": 2, "boolean": 3, "object": 4}  # 0 fits any
_MOST_FIELDS = 64
_LONGEST_TEXT = 300


@dataclass(frozen=True, slots=True)
class Edge:
    source: str
    target: str
    output: str
    input: str
    score: float


@dataclass(frozen=True, slots=True)
class EdgeLimits:
    top_k: int
    min_score: float


@dataclass(frozen=True, slots=True)
class _Field:
    path: str
    text: str
    kind: int


@dataclass(frozen=True, slots=True)
class _Index:
    subjects: Vectors  # a row per tool
    inputs: list[_Field]  # of all tools, in order
    vectors: Vectors
    kinds: NDArray[np.int64]
    owners: NDArray[np.int64]


class FunctionGraph:
    def __init__(
        self, tools: Sequence[Tool], vectors: CachedVectors, describe: Describe, limits: EdgeLimits
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self._names = list(self.tools)
        self._rows = {name: row for row, name in enumerate(self._names)}
        self._vectors = vectors
        self._describe = describe
        self._limits = limits
        self._locks = Locks()
        self._index: _Index | None = None
        self._edges: dict[str, list[Edge]] = {}

    async def edges_from(self, name: str) -> list[Edge]:
        """The best edge to each of at most `top_k` other tools, best first."""
        async with self._locks[name]:
            if name not in self._edges:
                self._edges[name] = await self._best_edges(name)
        return self._edges[name]

    async def by_likeness(self, name: str) -> list[str]:
        """All tools, starting with those on the same subject as this one."""
        if len(self._names) == 1:
            return self._names
        subjects = (await self._indexed()).subjects
        likeness = (subjects @ subjects[self._rows[name]]).round(4)
        return [self._names[row] for row in np.argsort(-likeness, kind="stable").tolist()]

    async def embed_outputs(self) -> None:
        """Batch the work ahead, for a caller who wants every edge."""
        await self._vectors.of([f.text for tool in self.tools.values() for f in _outputs(tool)])

    async def _best_edges(self, name: str) -> list[Edge]:
        if len(self._names) == 1 or not (index := await self._indexed()).inputs:
            return []
        outputs = _outputs(await self._describe(self.tools[name]))
        matches = index.vectors @ (await self._vectors.of([f.text for f in outputs])).T
        kinds = np.array([field.kind for field in outputs])
        clashes = (index.kinds[:, None] != kinds) & (index.kinds[:, None] * kinds > 0)
        matches -= _TYPE_CLASH * clashes
        subject = (index.subjects @ index.subjects[self._rows[name]])[index.owners]
        scores = ((1 - _SUBJECT_WEIGHT) * matches.max(axis=1) + _SUBJECT_WEIGHT * subject).round(4)
        candidates = np.flatnonzero(scores >= self._limits.min_score)
        edges: dict[str, Edge] = {}
        for row in candidates[np.argsort(-scores[candidates], kind="stable")]:
            target = self._names[index.owners[row]]
            if target != name and target not in edges:
                pair = outputs[matches[row].argmax()].path, index.inputs[row].path
                edges[target] = Edge(name, target, *pair, round(float(scores[row]), 4))
                if len(edges) == self._limits.top_k:
                    break
        return list(edges.values())

    async def _indexed(self) -> _Index:
        async with self._locks[None]:
            if self._index is None:
                by_tool = [_fields(tool.parameters) for tool in self.tools.values()]
                inputs = [field for fields in by_tool for field in fields]
                subjects = [f"{words(t.name)}: {summary(t)}" for t in self.tools.values()]
                vectors = await self._vectors.of(subjects + [field.text for field in inputs])
                self._index = _Index(
                    subjects=vectors[: len(subjects)],
                    inputs=inputs,
                    vectors=vectors[len(subjects) :],
                    kinds=np.array([field.kind for field in inputs]),
                    owners=np.repeat(np.arange(len(by_tool)), [len(f) for f in by_tool]),
                )
            return self._index


def _outputs(tool: Tool) -> list[_Field]:
    return _fields(tool.returns or {}) or [_Field("result", summary(tool), 0)]


def _fields(schema: Schema) -> list[_Field]:
    fields = []
    for path, field in list(leaves(inlined(schema)))[:_MOST_FIELDS]:
        items = field.get("items")
        kind = type_of(items if isinstance(items, dict) else field)
        text = f"{words(field_name(path))}: {field.get('description', '')}".strip(": ")
        fields.append(_Field(path, text[:_LONGEST_TEXT] or "value", _KINDS.get(kind, 0)))
    return fields
