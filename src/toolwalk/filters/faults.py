"""Known faults to plant in a good turn. Each gives None where the turn has no room for it."""

import random
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from toolwalk.records import Message, Tool, Trajectory, jsontext
from toolwalk.records.schemas import properties_of, type_of

Fault = Callable[[Trajectory, int, random.Random], Message | None]
_CallFault = Callable[[dict[str, Any], Tool, Trajectory, random.Random], tuple[str, Any] | None]

_IDENTIFIER = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w#-]{5,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
_FIGURE = re.compile(r"(?<![\w.,-])\d{2,}(?![\w,-])")
_USER_LINES = (
    "Thanks, that works for me. Could you also check my other one while you are at it?",
    "Hi, I need some help with my account. Can you look into it for me?",
    "Yes, please go ahead. I would like to use the card that I have on file.",
)


def _in_a_call(change: _CallFault) -> Fault:
    def plant(trajectory: Trajectory, index: int, rng: random.Random) -> Message | None:
        turn = trajectory.messages[index]
        if not turn.tool_calls:
            return None
        calls = list(turn.tool_calls)
        call = calls[place := rng.randrange(len(calls))]
        tool = next((tool for tool in trajectory.tools if tool.name == call.name), None)
        if not (tool and call.arguments_parse()):
            return None
        if not (changed := change(call.parse_arguments(), tool, trajectory, rng)):
            return None
        name, arguments = changed
        text = arguments if isinstance(arguments, str) else jsontext.dumps(arguments)
        calls[place] = replace(call, name=name, arguments=text)
        return replace(turn, tool_calls=tuple(calls))

    return plant


def _slots(value: Any) -> Iterator[tuple[Any, Any]]:
    """The container and key of each innermost value."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(child, dict | list):
            yield from _slots(child)
        else:
            yield value, key


def _redrawn(text: str, rng: random.Random) -> str:
    """With each digit changed."""
    return re.sub(r"\d", lambda d: rng.choice(string.digits[1:].replace(d[0], "")), text)


def _wrong_tool(arguments: Any, tool: Tool, trajectory: Trajectory, rng: random.Random) -> Any:
    """One that takes the same arguments if there is one, since that is the hard case."""
    others = [other for other in trajectory.tools if other.name != tool.name]
    alike = [
        other for other in others if properties_of(other.parameters).keys() == arguments.keys()
    ]
    return (rng.choice(alike or others).name, arguments) if others else None


def _wrong_value(arguments: Any, tool: Tool, _: Trajectory, rng: random.Random) -> Any:
    slots = list(_slots(arguments))
    rng.shuffle(slots)
    for holder, key in slots:
        value = holder[key]
        choices = properties_of(tool.parameters).get(key, {}).get("enum", ())
        if isinstance(value, bool):
            holder[key] = not value
        elif others := [choice for choice in choices if choice != value]:
            holder[key] = rng.choice(others)
        elif isinstance(value, int | float):
            holder[key] = value + rng.randint(2, 9)
        elif isinstance(value, str) and _DATE.fullmatch(value):
            holder[key] = f"{value[:8]}{(int(value[8:10]) + 6) % 28 + 1:02}{value[10:]}"
        else:
            continue
        return tool.name, arguments
    return None


def _invented_value(arguments: Any, tool: Tool, _: Trajectory, rng: random.Random) -> Any:
    texts = [(h, k) for h, k in _slots(arguments) if isinstance(h[k], str)]
    slots = [(h, k) for h, k in texts if _IDENTIFIER.fullmatch(h[k]) and not _DATE.match(h[k])]
    if not slots:
        return None
    holder, key = rng.choice(slots)
    holder[key] = _redrawn(holder[key], rng)
    return tool.name, arguments


def _missing_argument(arguments: Any, tool: Tool, _: Trajectory, rng: random.Random) -> Any:
    if not (needed := [name for name in tool.parameters.get("required", ()) if name in arguments]):
        return None
    del arguments[rng.choice(needed)]
    return tool.name, arguments


def _wrong_type(arguments: Any, tool: Tool, _: Trajectory, rng: random.Random) -> Any:
    typed = [n for n, f in properties_of(tool.parameters).items() if n in arguments and type_of(f)]
    if not typed:
        return None
    name = rng.choice(typed)
    value = arguments[name]
    return tool.name, arguments | {
        name: [value] if isinstance(value, str) else jsontext.dumps(value)
    }


def _contradicting_answer(trajectory: Trajectory, index: int, rng: random.Random) -> Message | None:
    turn, before = trajectory.messages[index], trajectory.messages[index - 1]
    if turn.tool_calls or before.role != "tool":
        return None
    reported = set(_FIGURE.findall(before.content))
    if not (figures := [figure for figure in _FIGURE.findall(turn.content) if figure in reported]):
        return None
    right = rng.choice(figures)
    wrong = _redrawn(right, rng)
    return replace(
        turn, content=_FIGURE.sub(lambda f: wrong if f[0] == right else f[0], turn.content)
    )


def _role_drift(trajectory: Trajectory, index: int, rng: random.Random) -> Message | None:
    turn = trajectory.messages[index]
    return None if turn.tool_calls else Message("assistant", rng.choice(_USER_LINES))


FAULTS: dict[str, Fault] = {
    "wrong_tool": _in_a_call(_wrong_tool),
    "wrong_value": _in_a_call(_wrong_value),
    "invented_value": _in_a_call(_invented_value),
    "missing_argument": _in_a_call(_missing_argument),
    "contradicting_answer": _contradicting_answer,
    "role_drift": _role_drift,
    "unknown_tool": _in_a_call(lambda arguments, tool, *_: (f"{tool.name}_v2", arguments)),
    "wrong_type": _in_a_call(_wrong_type),
    "unknown_parameter": _in_a_call(lambda given, tool, *_: (tool.name, given | {"verbose": True})),
    "broken_json": _in_a_call(lambda given, tool, *_: (tool.name, jsontext.dumps(given)[:-1])),
}
