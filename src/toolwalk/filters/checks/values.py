"""The values in a call, and whether a text holds one."""

import re
from collections.abc import Iterator
from typing import Any

from toolwalk.records import Message, ToolCall

_LONGEST_LOOSE_MATCH = 80


def named_values(call: ToolCall) -> Iterator[tuple[str, str | int | float]]:
    """Each string and number in the arguments, with the nearest key above it."""
    stack: list[tuple[str, Any]] = [("", call.parse_arguments() if call.arguments_parse() else {})]
    while stack:
        name, value = stack.pop()
        if isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += ((name, item) for item in reversed(value))
        elif value is not None and not isinstance(value, bool):
            yield name, value


def searchable(message: Message) -> str:
    return message.content.replace("\\n", " ").replace("\\t", " ").lower() + "\n"


def holds(text: str, value: object) -> bool:
    """Whether lower-case `text` holds `value` whole."""
    wanted = str(value).lower()
    at = text.find(wanted)
    while at >= 0 and wanted:
        end = at + len(wanted)
        if not (_joins(text[at - 1 : at], wanted[0]) or _joins(text[end : end + 1], wanted[-1])):
            return True
        at = text.find(wanted, at + 1)
    return False


def mentions(text: str, value: object) -> bool:
    """As `holds`, and also with other spaces or punctuation."""
    if holds(text, value):
        return True
    kept = [character for character in str(value).lower() if character.isalnum()]
    if not 3 <= len(kept) <= _LONGEST_LOOSE_MATCH:
        return False
    return bool(re.search(rf"(?<![a-z0-9]){'[^a-z0-9]{0,2}'.join(kept)}(?![a-z0-9])", text))


def _joins(neighbour: str, edge: str) -> bool:
    """`4821` is in `TK4821`, and not in `48210`."""
    if not (neighbour.isascii() and neighbour.isalnum() and edge.isalnum()):
        return False
    return neighbour.isdigit() or not edge.isdigit()
