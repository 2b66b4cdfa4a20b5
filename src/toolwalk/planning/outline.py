"""A chain as a series of requests, one of which may have a twist. No model is asked."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from toolwalk.records import Chain, Given, Kind, Request, Step, Tool
from toolwalk.records.effects import reads
from toolwalk.records.schemas import properties_of, type_of
from toolwalk.records.wording import summary

Tools = Mapping[str, Tool]

_STEPS_PER_REQUEST = (1, 1, 2, 2, 3)


@dataclass(frozen=True, slots=True)
class _Twist:
    before: Chain
    requests: tuple[Request, ...]
    after: Chain


def outline(
    chain: Chain, tools: Tools, mix: Mapping[Kind, float], rng: random.Random, *, short: bool
) -> tuple[Request, ...]:
    """Requests still without their text. A kind that the chain has no room for is drawn again."""
    sizes = (1,) if short else _STEPS_PER_REQUEST
    drawn = sorted((k for k in sorted(mix) if mix[k]), key=lambda k: rng.expovariate(mix[k]))
    for kind in drawn:
        if kind == "plain":
            break
        if options := _TWISTS[kind](chain, tools):
            twist = rng.choice(options)
            before, after = (_grouped(part, sizes, rng) for part in (twist.before, twist.after))
            return (*before, *twist.requests, *after)
    return _grouped(chain, sizes, rng)


def from_user(step: Step, tool: Tool) -> list[str]:
    """The required parameters that no earlier result feeds."""
    fed = {link.input.partition(".")[0].removesuffix("[]") for link in step.links}
    return [name for name in tool.parameters.get("required", ()) if name not in fed]


def _grouped(chain: Chain, sizes: tuple[int, ...], rng: random.Random) -> tuple[Request, ...]:
    """At least two where there are two steps, so that the user speaks more than once."""
    requests = []
    most = max(1, len(chain) - 1)
    while chain:
        size = min(rng.choice(sizes), most)
        requests.append(Request("", chain[:size]))
        chain = chain[size:]
    return tuple(requests)


def _at(chain: Chain, place: int, kind: Kind, size: int = 1, **more: Given) -> _Twist:
    request = Request("", chain[place : place + size], kind, (), **more)
    return _Twist(chain[:place], (request,), chain[place + size :])


def _feeds(step: Step, following: Step) -> bool:
    return any(link.source == step.tool for link in following.links)


def _without(chain: Chain, name: str) -> Chain:
    return tuple(
        Step(step.tool, tuple(link for link in step.links if link.source != name))
        for step in chain
        if step.tool != name
    )


def _withheld(chain: Chain, tools: Tools) -> list[_Twist]:
    """Only what no earlier step had, or the assistant would rightly not ask."""
    twists, known = [], set[str]()
    for place, step in enumerate(chain):
        tool = tools[step.tool]
        fields = properties_of(tool.parameters)
        twists += [
            _at(chain, place, "withheld", withheld=Given(step.tool, name, ""))
            for name in from_user(step, tool)
            if name not in known and type_of(fields.get(name, {})) not in ("boolean", "object")
        ]
        known |= {*fields, *properties_of(tool.returns or {})}
    return twists


def _prerequisite(chain: Chain, tools: Tools) -> list[_Twist]:
    """Only a read may go unmentioned: nobody should write unasked."""
    return [
        _at(chain, place, "prerequisite", 2)
        for place, (step, following) in enumerate(pairwise(chain))
        if _feeds(step, following) and reads(tools[step.tool])
    ]


def _parallel(chain: Chain, tools: Tools) -> list[_Twist]:
    """Two steps that need nothing of each other, or else one tool for two things."""
    return [
        _at(chain, place, "parallel", 2)
        for place, (step, following) in enumerate(pairwise(chain))
        if not _feeds(step, following)
    ] or [
        _at((*chain[: place + 1], *chain[place:]), place, "parallel", 2)
        for place in _open_to_change(chain, tools)
    ]


def _open_to_change(chain: Chain, tools: Tools) -> list[int]:
    places = [place for place, step in enumerate(chain) if from_user(step, tools[step.tool])]
    return [place for place in places if reads(tools[chain[place].tool])] or places


def _change_of_mind(chain: Chain, tools: Tools) -> list[_Twist]:
    return [
        _at((*chain[: place + 1], *chain[place:]), place + 1, "change_of_mind")
        for place in _open_to_change(chain, tools)
    ]


def _unavailable(chain: Chain, tools: Tools) -> list[_Twist]:
    """The last tool is taken away. What it would have done stays as a hint to the planner."""
    missing = chain[-1].tool
    request = Request(summary(tools[missing]), (), "unavailable")
    rest = _without(chain, missing)
    return [_Twist(rest[:n], (request,), rest[n:]) for n in range(len(rest) + 1) if rest]


def _first_uses(chain: Chain) -> list[int]:
    names = [step.tool for step in chain]
    return [names.index(name) for name in dict.fromkeys(names)]


def _first_writes(chain: Chain, tools: Tools) -> list[int]:
    return [place for place in _first_uses(chain) if not reads(tools[chain[place].tool])]


def _failure(chain: Chain, tools: Tools) -> list[_Twist]:
    return [_at(chain, place, "failure") for place in _first_uses(chain)]


def _confirmation(chain: Chain, tools: Tools) -> list[_Twist]:
    return [_at(chain, place, "confirmation") for place in _first_writes(chain, tools)]


def _refusal(chain: Chain, tools: Tools) -> list[_Twist]:
    return [
        _at((*chain[: n + 1], *_without(chain[n:], chain[n].tool)), n, "refusal")
        for n in _first_writes(chain, tools) or _first_uses(chain)
    ]


_TWISTS: dict[Kind, Callable[[Chain, Tools], list[_Twist]]] = {
    "withheld": _withheld,
    "prerequisite": _prerequisite,
    "parallel": _parallel,
    "unavailable": _unavailable,
    "change_of_mind": _change_of_mind,
    "failure": _failure,
    "refusal": _refusal,
    "confirmation": _confirmation,
}
