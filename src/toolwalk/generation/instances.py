"""Queries with their calls: single, multiple, and nested, where one call takes another's output."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any

from toolwalk.datasets.imports.seal_instances import REFERENCE, references_in
from toolwalk.generation.tools import TYPES, SealTool
from toolwalk.generation.values import value_for
from toolwalk.orchestration.batch import Batch, Result
from toolwalk.records import ReplyError, Schema, jsontext
from toolwalk.records.schemas import closed_object
from toolwalk.records.wording import tokens_of
from toolwalk.store.journal import JournalledModel

Call = dict[str, Any]


_CANDIDATES, _SMALL_CANDIDATES = 100, 8
_MOST_CALLS = 5
_SAME_TOOLS = 0.8
_ATTEMPTS_EACH = 3
_QUERY = {"type": "string", "maxLength": 600}


async def instances_of(
    kind: str,
    wanted: int,
    tools: Sequence[SealTool],
    batch: Batch,
    seed: int,
    refused: Counter[str],
) -> list[Result]:
    async def make(name: str, item: Any) -> Result:
        model, rng = batch.model("planner", name), random.Random(jsontext.seed_from(seed, name))
        try:
            if kind == "single":
                return await _single(tools[item[0] % len(tools)], model, rng)
            return await _several(await _related(tools, model, rng), kind == "nested", model)
        except ReplyError as error:
            if error.code != "unusable_reply":
                raise
            return {"refused": "failed its checks"}

    made: list[Result] = []
    digest, started = jsontext.digest(tools).hex(), 0
    while (
        room := min(wanted - len(made), _ATTEMPTS_EACH * wanted - started)
    ) and not batch.stopped_short:
        items = {f"{kind} {n}": (n, digest) for n in range(started, started + room)}
        started += room
        for result in (await batch.results(items, make)).values():
            if "query" not in result:
                refused[result.get("refused", "no usable reply")] += 1
            elif any(_are_alike(result, other) for other in made):
                refused["duplicate"] += 1
            else:
                made.append(result)
    return made


def _are_alike(first: Result, second: Result) -> bool:
    a, b = ({call["api"] for call in each["calling"]} for each in (first, second))
    return first == second or (len(a) > 1 and len(a & b) / len(a | b) >= _SAME_TOOLS)


async def _single(tool: SealTool, model: JournalledModel, rng: random.Random) -> Result:
    drawn = {name: value_for(name, field, rng) for name, field in tool["parameters"].items()}
    given = {
        name: value
        for name, value in drawn.items()
        if value is not None and (name in tool["required"] or rng.random() < 0.5)
    }
    form = {name: {"const": value} for name, value in given.items()} if model.small else {}
    form |= {name: {"type": "string"} for name in tool["required"] if name not in given}
    return await _filled([tool], [closed_object(**form)], [given], False, model)


async def _related(
    tools: Sequence[SealTool], model: JournalledModel, rng: random.Random
) -> list[SealTool]:
    size = min(len(tools), _SMALL_CANDIDATES if model.small else _CANDIDATES)
    offered = {tool["api_name"]: tool for tool in rng.sample(tools, size)}
    names = {"type": "array", "items": {"type": "string", "enum": list(offered)}, "minItems": 2}
    reply = await model.ask(
        model.prompt("generate_selection", tools=list(offered.values())),
        closed_object(apis=names),
        name="selection",
        check=lambda reply: None if len(set(reply["apis"])) > 1 else "it named one tool twice",
    )
    return [offered[name] for name in dict.fromkeys(reply["apis"])][:_MOST_CALLS]


async def _several(tools: list[SealTool], nested: bool, model: JournalledModel) -> Result:
    forms, earlier = [], list[str]()
    for tool, call in zip(tools, _skeleton(tools), strict=True):
        form: dict[str, Schema] = {}
        for name in tool["required"]:
            typed = {"type": TYPES[tool["parameters"][name]["type"]]}
            form[name] = {"anyOf": [typed, {"enum": earlier}]} if nested and earlier else typed
        forms.append(closed_object(**form))
        earlier = [*earlier, *call["responses"]]
    return await _filled(tools, forms, [{} for _ in tools], nested, model)


def _skeleton(tools: Sequence[SealTool]) -> list[Call]:
    numbers = count()
    return [
        {
            "api": t["api_name"],
            "parameters": {},
            "responses": [f"{REFERENCE}{next(numbers)}" for _ in t["responses"]],
        }
        for t in tools
    ]


async def _filled(
    tools: list[SealTool],
    forms: list[Schema],
    given: list[dict[str, Any]],
    nested: bool,
    model: JournalledModel,
) -> Result:
    """The model fills in what `forms` leave open, and writes the query."""
    skeleton = [call | {"parameters": g} for call, g in zip(_skeleton(tools), given, strict=True)]
    keys = [f"call_{number}" for number in range(1, len(tools) + 1)]

    def instance(reply: dict[str, Any]) -> Result:
        pairs = zip(keys, skeleton, strict=True)
        calls = [call | {"parameters": reply[key] | call["parameters"]} for key, call in pairs]
        return {"query": reply["query"].strip(), "calling": calls}

    steps = list(zip(keys, tools, skeleton, strict=True))
    reply = await model.ask(
        model.prompt("generate_instance", steps=steps, nested=nested),
        closed_object(
            **dict(zip(keys, forms, strict=True)),
            query=_QUERY if model.small else {"type": "string"},
        ),
        name="instance",
        temperature=0.4,
        check=lambda reply: _fault(instance(reply), nested),
    )
    return instance(reply)


def _fault(instance: Result, nested: bool) -> str | None:
    query, earlier = instance["query"], set[str]()
    if not query or REFERENCE in query or any(call["api"] in query for call in instance["calling"]):
        return "the query was empty, or named an API or an output"
    said = " ".join(tokens_of(query))
    for call in instance["calling"]:
        if not earlier.issuperset(references := list(references_in(call))):
            return f"{call['api']} used an output that no earlier call has"
        for value in call["parameters"].values():
            is_literal = value not in references and not isinstance(value, bool)
            if is_literal and " ".join(tokens_of(str(value).removesuffix(".0"))) not in said:
                return f"the query did not state the value {value}"
        earlier.update(call["responses"])
    if nested != any(any(references_in(call)) for call in instance["calling"]):
        return "no call took an earlier output" if nested else "a call took an earlier output"
    return None
