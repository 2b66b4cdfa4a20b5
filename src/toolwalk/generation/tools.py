"""Tools for each subfield, until it has nothing more to give."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from toolwalk.orchestration.batch import Batch, Result
from toolwalk.records import ReplyError, Schema, jsontext
from toolwalk.records.schemas import closed_object

SealTool = dict[str, Any]

TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}

_PER_REPLY = 4
_IDLE_REPLIES = 2
_SAME_NAME = 0.8
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
# A forced opening keeps a small model from writing one tool over and over.
_VERBS = ("get", "add", "find", "cancel", "book", "update", "list", "check", "submit", "order")


async def tools_for(
    subjects: Sequence[str], wanted: int, batch: Batch, refused: Counter[str]
) -> list[SealTool]:
    """Rounds of one reply for each of several subjects, taken in order so that timing is moot."""
    assert batch.cast
    small = batch.cast.models["planner"].small
    tools: list[SealTool] = []
    asked, idle = Counter[str](), Counter[str]()

    async def write(name: str, item: Any) -> Result:
        subject, known = item
        model = batch.model("planner", name)
        verb = _VERBS[jsontext.seed_from(name) % len(_VERBS)]
        prompt = model.prompt(
            "generate_tools", subject=subject, known=known, count=_PER_REPLY, verb=verb
        )
        try:
            return dict(
                await model.ask(prompt, _schema(small, verb), name="tools", temperature=0.5)
            )
        except ReplyError:  # kept, so that a second run gives the same tools
            return {}

    while len(tools) < wanted and not batch.stopped_short:
        active = sorted((s for s in subjects if idle[s] < _IDLE_REPLIES), key=asked.__getitem__)
        if not active:
            break
        replies = -(-(wanted - len(tools)) // (1 if small else _PER_REPLY))
        items = {
            f"tools {asked[s]} {s}": (s, [t["api_name"] for t in tools if t["field"] == s])
            for s in active[:replies]
        }
        for name, result in (await batch.results(items, write)).items():
            subject, before = items[name][0], len(tools)
            refused.update(["no usable reply"] * ("tools" not in result))
            for written in result.get("tools", ()):
                if fault := _fault(written, tools):
                    refused[fault] += 1
                else:
                    tools.append(_in_their_format(written, subject))
            asked[subject] += 1
            idle[subject] += len(tools) == before
    return tools[:wanted]


def _schema(small: bool, verb: str) -> Schema:
    text: Schema = {"type": "string"}
    name = text | {"pattern": "^[a-z]{2,14}(_[a-z]{2,12})?$"} if small else text
    field = {"name": name, "type": {"type": "string", "enum": list(TYPES)}, "description": text}
    tool = closed_object(
        api_name=text | {"pattern": f"^{verb}([A-Z][a-z]{{2,12}}){{1,2}}$"} if small else text,
        api_description=text,
        parameters={"type": "array", "items": closed_object(**field, required={"type": "boolean"})},
        responses={"type": "array", "items": closed_object(**field)},
    )
    return closed_object(
        tools={"type": "array", "items": tool} | ({"maxItems": 1} if small else {})
    )


def _fault(written: dict[str, Any], tools: Sequence[SealTool]) -> str | None:
    fields = [*written["parameters"], *written["responses"]]
    if not all(map(_NAME.fullmatch, [written["api_name"], *(field["name"] for field in fields)])):
        return "unusable name"
    if not written["responses"]:
        return "no responses"
    if not all(
        text.strip() for text in (written["api_description"], *(f["description"] for f in fields))
    ):
        return "missing description"
    matcher = SequenceMatcher(b=written["api_name"])
    for tool in tools:
        matcher.set_seq1(tool["api_name"])
        if matcher.real_quick_ratio() >= _SAME_NAME and matcher.quick_ratio() >= _SAME_NAME:
            return "duplicate"
    return None


def _in_their_format(written: dict[str, Any], subject: str) -> SealTool:
    def by_name(fields: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            f["name"]: {"type": f["type"], "description": f["description"].strip()} for f in fields
        }

    return {
        "api_name": written["api_name"],
        "api_description": written["api_description"].strip(),
        "field": subject,
        "parameters": by_name(written["parameters"]),
        "required": list(dict.fromkeys(p["name"] for p in written["parameters"] if p["required"])),
        "responses": by_name(written["responses"]),
    }
