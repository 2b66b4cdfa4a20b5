"""What a tool does to the world, as far as its definition shows.

This guides planning and simulation. Permission to run a tool never rests on a guess.
"""

from toolwalk.records.tool import Tool
from toolwalk.records.wording import singular, words

_READS = frozenset(
    "analyze browse calculate check compare compute convert count describe display estimate "
    "fetch find get has is list load look lookup predict query read recommend retrieve search "
    "show track translate validate verify view".split()
)
_DELETES = frozenset("delete destroy drop erase purge remove".split())
_CREATES = frozenset("add create insert new post put register restore save upload".split())
_WRITES = _DELETES | _CREATES | {"book", "cancel", "edit", "modify", "send", "set", "update"}
_VERBS = _READS | _WRITES
_PREPOSITIONS = ("by", "for", "from", "in", "of", "on", "to", "with")


def _verb(tool: Tool) -> str:
    return next((word for word in words(tool.name).split() if word in _VERBS), "")


def reads(tool: Tool) -> bool:
    if tool.read_only is not None:
        return tool.read_only
    return _verb(tool) in _READS and not words(tool.name).startswith(("check in", "check out"))


def deletes(tool: Tool) -> bool:
    return not tool.read_only and _verb(tool) in _DELETES


def creates(tool: Tool) -> bool:
    return not tool.read_only and _verb(tool) in _CREATES


def object_of(tool: Tool) -> list[str]:
    """`item` from `remove_items_from_cart`."""
    named = words(tool.name).split()
    if verb := _verb(tool):
        named = named[named.index(verb) + 1 :] or named[:-1]
    end = next((n for n, word in enumerate(named) if word in _PREPOSITIONS), len(named))
    return [singular(word) for word in named[:end] if word not in ("detail", "details", "info")]
