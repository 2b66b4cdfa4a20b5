"""Seeded random walks over the function graph.

Chains are planned in waves. A walk sees the visits of earlier waves only, so the walks of one
wave can wait on the validator together and the order in which they finish decides nothing.
"""

import math
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from toolwalk.models.waiting import Locks, gather_all
from toolwalk.planning.graph import Edge, FunctionGraph
from toolwalk.records import Chain, Link, Step, jsontext
from toolwalk.store.run_database import RunDatabase

_STARTS_TRIED = 4
_EDGE_TEMPERATURE = 0.05  # an edge that scores this much more is e times as likely


@dataclass(frozen=True, slots=True)
class WalkSettings:
    seed: int
    shortest: int
    longest: int
    visit_cap: int
    random_edges: float


@dataclass(frozen=True, slots=True)
class _Wave:
    starts: list[str]  # least visited first
    full: frozenset[str]


class ChainSampler:
    def __init__(
        self,
        graph: FunctionGraph,
        is_sound: Callable[[Edge], Awaitable[bool]],
        database: RunDatabase,
        settings: WalkSettings,
    ) -> None:
        self._graph = graph
        self._is_sound = is_sound
        self._database = database
        self._settings = settings
        self._names = list(graph.tools)
        self._wave_size = min(max(len(self._names) // 32, 8), 256)
        self._visits: Counter[str] = Counter()
        self._newest = 0
        self._waves = {0: self._open_wave(0)}
        self._locks = Locks()

    async def chain(self, index: int) -> Chain:
        async with self._locks[index]:
            chain = self._database.chain(index)
            if chain is None:
                number, place = divmod(index, self._wave_size)
                chain = await self._linked_walk(index, await self._wave(number), place)
                self._database.add_chain(index, chain)
            return chain

    async def _wave(self, number: int) -> _Wave:
        while self._newest < number:
            closing = self._newest
            first = closing * self._wave_size
            async with self._locks["wave", closing]:
                if self._newest == closing:
                    chains = await gather_all(
                        map(self.chain, range(first, first + self._wave_size))
                    )
                    self._visits.update(step.tool for chain in chains for step in chain)
                    self._newest += 1
                    self._waves = {self._newest: self._open_wave(self._newest)}
        return self._waves[number]

    def _open_wave(self, number: int) -> _Wave:
        names = list(self._names)
        random.Random(jsontext.seed_from(self._settings.seed, "wave", number)).shuffle(names)
        names.sort(key=self._visits.__getitem__)
        cap = self._settings.visit_cap * max(1, math.ceil(self._visits.total() / len(names)))
        return _Wave(names, frozenset(name for name in names if self._visits[name] >= cap))

    async def _linked_walk(self, index: int, wave: _Wave, place: int) -> Chain:
        """A walk in which data flows, if one of the first few starts gives that."""
        rng = random.Random(jsontext.seed_from(self._settings.seed, "chain", index))
        length = rng.randint(self._settings.shortest, self._settings.longest)
        length = min(length, 2 * len(self._names))
        walks = []
        for turn in range(_STARTS_TRIED):
            start = wave.starts[(place + turn * self._wave_size) % len(wave.starts)]
            walks.append(await self._walk(start, length, wave.full, rng))
            if length == 1 or any(step.link for step in walks[-1]):
                return walks[-1]
        return walks[0]

    async def _walk(
        self, start: str, length: int, full: frozenset[str], rng: random.Random
    ) -> Chain:
        steps = [Step(start)]
        closed = {start, *full}
        while len(steps) < length:
            if len(closed) == len(self._names):  # a small catalog goes round again
                closed = {steps[-1].tool} if len(self._names) > 1 else set()
            if rng.random() < self._settings.random_edges:
                step = Step(rng.choice([name for name in self._names if name not in closed]))
            else:
                step = await self._follow_edge(steps, closed, rng) or await self._jump(
                    steps, closed
                )
            steps.append(step)
            closed.add(step.tool)
        return tuple(steps)

    async def _follow_edge(
        self, steps: list[Step], closed: set[str], rng: random.Random
    ) -> Step | None:
        """From the last step or, if that is a dead end, from the latest one that is not."""
        for step in reversed(steps):
            edges = await self._graph.edges_from(step.tool)
            for edge in _drawn((e for e in edges if e.target not in closed), rng):
                if await self._is_sound(edge):
                    return Step(edge.target, Link(edge.source, edge.output, edge.input))
        return None

    async def _jump(self, steps: list[Step], closed: set[str]) -> Step:
        alike = await self._graph.by_likeness(steps[-1].tool)
        return Step(next(name for name in alike if name not in closed))


def _drawn(edges: Iterable[Edge], rng: random.Random) -> list[Edge]:
    """A random order in which better edges tend to come first."""
    return sorted(edges, key=lambda e: rng.expovariate(1) * math.exp(-e.score / _EDGE_TEMPERATURE))
