"""The tools that the assistant is offered beside those that it needs."""

import random
from collections.abc import Sequence
from itertools import islice
from typing import Literal

from toolwalk.planning.graph import FunctionGraph

_NEAREST = 4
_STAND_INS = 5  # a missing tool's nearest, which might serve the request in its place


async def distractors_for(
    needed: Sequence[str],
    missing: Sequence[str],
    wanted: int | Literal["all"],
    graph: FunctionGraph,
    rng: random.Random,
) -> list[str]:
    taken = {*needed, *missing}
    if wanted == "all":
        return [name for name in graph.tools if name not in taken]
    for name in missing if wanted else ():
        taken.update((await graph.by_likeness(name))[: _STAND_INS + 1])
    chosen = []
    for _ in range(wanted):
        alike = await graph.by_likeness(rng.choice(needed))
        if nearest := list(islice((name for name in alike if name not in taken), _NEAREST)):
            chosen.append(rng.choice(nearest))
            taken.add(chosen[-1])
    return chosen
