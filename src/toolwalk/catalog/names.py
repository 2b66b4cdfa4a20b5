"""Names that every provider accepts, one to a tool."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from toolwalk.records import Tool, jsontext

_LONGEST = 64
_ACCEPTED = re.compile(rf"[A-Za-z0-9_-]{{1,{_LONGEST}}}")


def accepted_name(name: str) -> str:
    if _ACCEPTED.fullmatch(name):
        return name
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_")
    lost_letters = any(c.isalnum() and not c.isascii() for c in plain)
    if safe and len(safe) <= _LONGEST and not lost_letters:
        return safe
    return f"{safe[: _LONGEST - 9] or 'tool'}_{jsontext.digest(name).hex()[:8]}"


def content_key(tool: Tool) -> str:
    return json.dumps((tool.name, tool.description, tool.parameters, tool.returns), sort_keys=True)


def distinctly_named(tools: Iterable[Tool]) -> tuple[Tool, ...]:
    """Merge exact duplicates. Of unlike tools with one name, the later get `_2`, `_3`."""
    distinct: dict[str, Tool] = {}
    for tool in tools:
        distinct.setdefault(content_key(tool), tool)
    # A name that is fine as written is never given to a tool that had to be renamed.
    reserved = {tool.name for tool in distinct.values()}
    taken: set[str] = set()
    numbers: dict[str, count[int]] = {}
    named = []
    for tool in distinct.values():
        name = stem = accepted_name(tool.name)
        while name in taken or (name != tool.name and name in reserved):
            suffix = f"_{next(numbers.setdefault(stem, count(2)))}"
            name = stem[: _LONGEST - len(suffix)] + suffix
        taken.add(name)
        original = tool.original_name or tool.name
        named.append(
            tool if name == tool.name else replace(tool, name=name, original_name=original)
        )
    return tuple(named)
