"""Seal-Tools' instances: a query, and calls whose results are only named."""

from collections.abc import Iterator, Sequence
from typing import Any

from toolwalk.records import Tool, jsontext
from toolwalk.records.schemas import properties_of

REFERENCE = "API_call_"

_OFFERED = 5


def is_instance(row: Any) -> bool:
    if not (isinstance(row, dict) and isinstance(row.get("query"), str)):
        return False
    calls = row.get("calling")
    return isinstance(calls, list) and all(
        isinstance(call, dict)
        and isinstance(call.get("api"), str)
        and isinstance(call.get("parameters", {}), dict)
        and isinstance(call.get("responses", []), list)
        for call in calls
    )


def references_in(call: dict[str, Any]) -> Iterator[str]:
    for value in call.get("parameters", {}).values():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str) and item.startswith(REFERENCE):
                yield item


def as_conversation(row: dict[str, Any], catalog: Sequence[Tool]) -> dict[str, Any]:
    """Calls share a turn until one needs a result, whose values are the names given to them."""
    wanted = {call["api"] for call in row["calling"]}
    places = {t.original_name or t.name: n for n, t in reversed(list(enumerate(catalog)))}
    called = {name: catalog[places[name]] for name in sorted(wanted & places.keys())}
    messages: list[dict[str, Any]] = [{"role": "user", "content": row["query"]}]
    calls: list[dict[str, Any]] = []
    results: list[dict[str, Any]] = []
    pending: set[str] = set()
    for number, call in enumerate(row["calling"]):
        if pending.intersection(references_in(call)):
            messages += [{"role": "assistant", "tool_calls": calls}, *results]
            calls, results, pending = [], [], set()
        tool, names = called.get(call["api"]), [str(name) for name in call.get("responses", ())]
        fields = properties_of(tool.returns or {}) if tool else {}
        content = dict(zip(fields, names, strict=True)) if len(fields) == len(names) else names
        name, arguments = tool.name if tool else call["api"], call.get("parameters", {})
        calls.append({"id": f"call_{number}", "name": name, "arguments": arguments})
        results.append(
            {"role": "tool", "tool_call_id": f"call_{number}", "content": jsontext.dumps(content)}
        )
        pending.update(names)
    messages.append({"role": "assistant", "tool_calls": calls})
    conversation = {"id": row.get("id"), "messages": messages}
    if called:  # with a few neighbours from the file, which are on the same subject
        first = min(places[name] for name in called)
        offered = {t.name: t for t in (*called.values(), *catalog[first : first + _OFFERED])}
        names = sorted(list(offered)[: max(_OFFERED, len(called))])
        conversation["tools"] = [offered[name].as_openai() for name in names]
    return conversation
