"""One attempt, in the form that the page's reader shows."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from toolwalk.filters.checks.grounding import offers
from toolwalk.records import Attempt, Message, Reason, Tool, ToolCall, Trajectory, jsontext
from toolwalk.records.calls import results_of
from toolwalk.records.wording import summary
from toolwalk.report.origins import Origins, flattened
from toolwalk.report.sample import reason_codes

_LONGEST_TEXT = 20_000
_MOST_ARGUMENTS = 200
_MOST_TOOLS = 40


def conversation_row(attempt: Attempt) -> dict[str, Any]:
    trajectory, origins = attempt.trajectory, Origins(attempt.trajectory)
    messages = [_message(m, n, trajectory, origins) for n, m in enumerate(trajectory.messages)]
    for verdict in attempt.verdicts:
        turn = messages[verdict.message]
        turn |= {"train": verdict.train, "by": verdict.by, "reasons": _reasons(verdict.reasons)}
        if verdict.repair:
            turn["repair"] = _message(verdict.repair, verdict.message, trajectory, origins)
    places = {id(message): place for place, message in enumerate(trajectory.messages)}
    for turn_index, _ in trajectory.turns():
        for call, result in results_of(trajectory.messages, turn_index):
            if result:
                messages[places[id(result)]]["tool"] = _cut(call.name)
    scenario = trajectory.scenario
    return {
        "index": attempt.index,
        "id": _cut(trajectory.id),
        "status": attempt.status,
        "reasons": _reasons(attempt.reasons),
        "codes": reason_codes(attempt),
        "scenario": scenario and scenario.kind,
        "goal": scenario and _cut(scenario.goal),
        "tools": [_signature(tool) for tool in trajectory.tools[:_MOST_TOOLS]],
        "tool_count": len(trajectory.tools),
        "messages": messages,
    }


def _message(
    message: Message, index: int, trajectory: Trajectory, origins: Origins
) -> dict[str, Any]:
    fields = {
        "role": message.role,
        "text": _cut(message.content),
        "reasoning": _cut(message.reasoning),
        "calls": [_call(call, index, trajectory, origins) for call in message.tool_calls],
        "source": message.source,
        "error": message.is_error,
    }
    return {name: value for name, value in fields.items() if value}


def _call(call: ToolCall, turn: int, trajectory: Trajectory, origins: Origins) -> dict[str, Any]:
    """An origin is a message's index, "definition", "none", or None where it cannot be told."""
    values = list(islice(flattened(call.arguments_object()), _MOST_ARGUMENTS + 1))
    if not call.arguments_parse() or len(values) > _MOST_ARGUMENTS:
        return {"name": _cut(call.name), "text": _cut(call.arguments)}
    tools = [tool for tool in trajectory.tools if tool.name == call.name]

    def origin_of(value: Any) -> int | str | None:
        if (found := origins.of(value, turn)) is not None:
            return found
        if isinstance(value, str) and value:
            return "definition" if any(offers(tool, value) for tool in tools) else "none"
        return "none" if isinstance(value, int | float) and abs(value) >= 100 else None

    rows = [[_cut(path), _cut(jsontext.dumps(value)), origin_of(value)] for path, value in values]
    return {"name": _cut(call.name), "arguments": rows}


def _signature(tool: Tool) -> list[str]:
    parameters = ", ".join(tool.parameters.get("properties", ()))
    return [f"{tool.name}({parameters[:200]})", summary(tool)]


def _reasons(reasons: Iterable[Reason]) -> list[list[str]]:
    return [[reason.code, _cut(reason.detail)] for reason in reasons]


def _cut(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}… [{len(text) - _LONGEST_TEXT:,} more characters in the run]"
