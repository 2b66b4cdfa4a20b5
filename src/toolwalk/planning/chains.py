"""Seeded random walks over the function graph.

Chains are planned in waves. A walk sees the visits of earlier waves only, so the walks of one
wave can wait on the validator together and the order in which they finish decides nothing. In a
large catalog it does not see the last few waves either, so that those are planned side by side.
"""

import math
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from toolwalk.models.waiting import Locks, gather_all
from toolwalk.planning.graph import Edge, FunctionGraph
from toolwalk.records import Chain, Link, Step, jsontext
from toolwalk.store.run_database import RunDatabase

_STARTS_TRIED = 4
_EDGE_TEMPERATURE = 0.05  # an edge that scores this much more is e times as likely
_UNVISITED_BONUS = 0.12
_SUBJECT_BONUS = 0.25  # times the likeness to the walk's first tool
_MOST_OPEN_WAVES = 3
_LONG_QUEUE = 32  # walks that wait for their wave
_JOINED_STEPS = 3  # how far back a second source is looked for


@dataclass(frozen=True, slots=True)
class WalkSettings:
    seed: int
    shortest: int
    longest: int
    visit_cap: int
    random_edges: float
    branching: float  # the chance of a fan-out at each step; 0 also turns joins off
    stay_on_subject: bool


@dataclass(frozen=True, slots=True)
class _Wave:
    starts: list[str]  # least visited first
    full: frozenset[str]
    visited: frozenset[str]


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
        self._open_waves = min(1 + len(self._names) // 64, _MOST_OPEN_WAVES)
        self._visits: Counter[str] = Counter()
        self._newest = 0
        self._waves: dict[int, _Wave] = {}
        self._waves[0] = self._open_wave(0)
        self._waiting = 0
        self._edges_ahead = ((name, rank) for rank in range(graph.top_k) for name in self._names)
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
        self._waiting += 1
        try:
            while self._newest < number:
                if not await self._validated_ahead(number):
                    await self._open_next_wave()
        finally:
            self._waiting -= 1
        return self._waves[number]

    async def _validated_ahead(self, number: int) -> bool:
        """A walk that must wait validates an edge, if the run is long enough to need most."""
        steps = number * self._wave_size * (self._settings.shortest + self._settings.longest)
        is_idle = self._waiting > _LONG_QUEUE and self._locks["wave", self._newest].locked()
        if not is_idle or steps < len(self._names) * self._graph.top_k:
            return False
        if (ahead := next(self._edges_ahead, None)) is None:
            return False
        name, rank = ahead
        for edge in (await self._graph.edges_from(name))[rank : rank + 1]:
            await self._is_sound(edge)
        return True

    async def _open_next_wave(self) -> None:
        newest = self._newest
        async with self._locks["wave", newest]:
            if self._newest != newest:
                return
            if (closing := newest + 1 - self._open_waves) >= 0:
                indexes = range(closing * self._wave_size, (closing + 1) * self._wave_size)
                chains = await gather_all(map(self.chain, indexes))
                self._visits.update(step.tool for chain in chains for step in chain)
                del self._waves[closing]
            self._newest += 1
            self._waves[self._newest] = self._open_wave(self._newest)

    def _open_wave(self, number: int) -> _Wave:
        visits = self._visits.copy()
        visits.update(
            name for wave in self._waves.values() for name in wave.starts[: self._wave_size]
        )
        names = list(self._names)
        random.Random(jsontext.seed_from(self._settings.seed, "wave", number)).shuffle(names)
        names.sort(key=visits.__getitem__)
        cap = self._settings.visit_cap * max(1, math.ceil(visits.total() / len(names)))
        return _Wave(names, frozenset(n for n in names if visits[n] >= cap), frozenset(visits))

    async def _linked_walk(self, index: int, wave: _Wave, place: int) -> Chain:
        """A walk in which data flows, if one of the first few starts gives that."""
        rng = random.Random(jsontext.seed_from(self._settings.seed, "chain", index))
        length = rng.randint(self._settings.shortest, self._settings.longest)
        length = min(length, 2 * len(self._names))
        walks = []
        for turn in range(_STARTS_TRIED):
            start = wave.starts[(place + turn * self._wave_size) % len(wave.starts)]
            walks.append(await self._walk(start, length, wave, rng))
            if length == 1 or any(step.links for step in walks[-1]):
                return walks[-1]
        return walks[0]

    async def _walk(self, start: str, length: int, wave: _Wave, rng: random.Random) -> Chain:
        steps = [Step(start)]
        closed = {start, *wave.full}
        while len(steps) < length:
            if len(closed) == len(self._names):  # a small catalog goes round again
                closed = {steps[-1].tool} if len(self._names) > 1 else set()
            if rng.random() < self._settings.random_edges:
                step = Step(rng.choice([name for name in self._names if name not in closed]))
            elif edge := await self._next_edge(steps, closed, wave, rng):
                edges = [edge, *await self._joining(edge, steps)]
                step = Step(edge.target, tuple(Link(e.source, e.output, e.input) for e in edges))
            else:
                alike = await self._graph.by_likeness(steps[-1].tool)
                step = Step(next(name for name in alike if name not in closed))
            steps.append(step)
            closed.add(step.tool)
        return tuple(steps)

    async def _next_edge(
        self, steps: list[Step], closed: set[str], wave: _Wave, rng: random.Random
    ) -> Edge | None:
        """From the last step or, if that is a dead end, from the latest one that is not."""
        sources = [step.tool for step in reversed(steps)]
        if steps[-1].links and rng.random() < self._settings.branching:
            sources.insert(0, steps[-1].links[0].source)
        for source in dict.fromkeys(sources):
            edges = [e for e in await self._graph.edges_from(source) if e.target not in closed]
            for edge in await self._drawn(edges, steps[0].tool, wave, rng):
                if await self._is_sound(edge):
                    return edge
        return None

    async def _drawn(
        self, edges: list[Edge], first: str, wave: _Wave, rng: random.Random
    ) -> list[Edge]:
        """A random order in which better edges tend to come first."""
        merits = {e: e.score + _UNVISITED_BONUS * (e.target not in wave.visited) for e in edges}
        if edges and self._settings.stay_on_subject:
            likeness = await self._graph.likeness(first, [edge.target for edge in edges])
            for edge, alike in zip(edges, likeness, strict=True):
                merits[edge] += _SUBJECT_BONUS * alike
        return sorted(
            edges, key=lambda e: rng.expovariate(1) * math.exp(-merits[e] / _EDGE_TEMPERATURE)
        )

    async def _joining(self, taken: Edge, steps: list[Step]) -> list[Edge]:
        """An edge from another recent step into another input of the same tool."""
        for step in reversed(steps[-_JOINED_STEPS:] if self._settings.branching else []):
            for edge in await self._graph.edges_from(step.tool):
                joins = edge.target == taken.target and edge.input != taken.input
                if joins and await self._is_sound(edge):
                    return [edge]
        return []
