"""What a conversation's results have established, so that simulated ones cannot contradict it.

The rules act only where names make the meaning plain. The rest is left to the prompt.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from toolwalk.records import Tool
from toolwalk.records.effects import creates, deletes, object_of, reads
from toolwalk.records.wording import is_identifier, singular, words

Thing = tuple[str, str]  # such as ("order", "A-17")
Event = tuple[Tool, dict[str, Any], Any]  # a call that worked, with its result

_UNSETTLED = re.compile(r"pending|processing|in.progress|running|queued|random|dice|generate", re.I)
_ABOUT_THE_CALL = ("status", "success", "ok", "message", "result", "error")


class World:
    def __init__(self, events: Sequence[Event]) -> None:
        self._gone: set[Thing] = set()
        self._written: dict[Thing, dict[str, Any]] = {}
        self._read: dict[Thing, tuple[dict[str, Any], dict[str, Any]]] = {}  # terms, details
        self._answers: list[Event] = []  # since the last write
        for event in events:
            (self._note_read if reads(event[0]) else self._note_write)(*event)

    def settled_result(self, tool: Tool, arguments: dict[str, Any]) -> Any:
        """The result, where earlier ones leave no choice, or else None."""
        if not creates(tool):
            for noun, value in sorted(self._gone & set(_things_in(arguments, object_of(tool)))):
                return {"error": {"code": "not_found", "message": f"There is no {noun} {value}."}}
        for asked, given, result in self._answers:
            if (asked.name, given) == (tool.name, arguments):
                return None if _UNSETTLED.search(f"{tool.name} {result}") else result
        return None

    def reconciled(self, tool: Tool, arguments: dict[str, Any], result: Any) -> Any:
        """A read's `result`, with known details put right and deleted things left out."""
        if not reads(tool):
            return result
        if isinstance(result, dict):
            asked = {k: v for k, v in arguments.items() if k in result and is_identifier(k)}
            result = result | asked
        nouns = object_of(tool)
        return self._put_right(result, nouns, _terms(arguments), _own(arguments, nouns))

    def _put_right(
        self, value: Any, nouns: list[str], terms: dict[str, Any], asked: Thing | None = None
    ) -> Any:
        if isinstance(value, list):
            kept = (item for item in value if _own(item, nouns) not in self._gone)
            return [self._put_right(item, nouns, terms) for item in kept]
        if not isinstance(value, dict):
            return value
        thing = _own(value, nouns) or asked
        known = self._known(thing, terms) if thing else {}
        return {
            key: known.get(key, self._put_right(child, _nouns_under(key, nouns), terms))
            for key, child in value.items()
        }

    def _known(self, thing: Thing, terms: dict[str, Any]) -> dict[str, Any]:
        """A price or a date may rightly differ under other terms, such as another currency."""
        earlier, details = self._read.get(thing, ({}, {}))
        written = self._written.get(thing, {})
        if terms:
            written = {k: v for k, v in written.items() if isinstance(v, str) and k not in terms}
        return (details if terms in ({}, earlier) else {}) | written

    def _note_read(self, tool: Tool, arguments: dict[str, Any], result: Any) -> None:
        self._answers.append((tool, arguments, result))
        for value, nouns in _objects_in(result, object_of(tool)):
            if thing := _own(value, nouns):
                self._read[thing] = _terms(arguments), _details(value)

    def _note_write(self, tool: Tool, arguments: dict[str, Any], result: Any) -> None:
        # A write can change anything that was read, and any detail of what it names.
        self._answers, self._read = [], {}
        named = {str(v) for value, _ in _objects_in(arguments, []) for v in value.values()}
        self._written = {t: details for t, details in self._written.items() if t[1] not in named}
        own = _own(arguments, nouns := object_of(tool))
        if deletes(tool):
            # What is removed from a cart or a group still exists.
            self._gone |= {own} if own and "from" not in words(tool.name).split() else set()
            return
        made = [thing for thing in _things_in(result, nouns) if thing[1] not in named]
        if thing := (made[0] if made else own):
            self._gone.discard(thing)
            self._written[thing] = _details(result) | _details(arguments, keep_all=True)


def _terms(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if not is_identifier(name)}


def _things_in(value: Any, nouns: list[str]) -> Iterator[Thing]:
    """What an object's own fields identify. A bare `id` belongs to the last of `nouns`."""
    for key, child in value.items() if isinstance(value, dict) else ():
        named = words(key).split()[:-1] or nouns
        if is_identifier(key) and named and type(child) in (str, int):
            yield singular(named[-1]), str(child)


def _own(value: Any, nouns: list[str]) -> Thing | None:
    """What the object is, as against what it refers to."""
    return next((thing for thing in _things_in(value, nouns) if [thing[0]] == nouns[-1:]), None)


def _nouns_under(key: str, nouns: list[str]) -> list[str]:
    is_wrapper = key in ("data", "items", "result", "results")
    return nouns if is_wrapper else [singular(word) for word in words(key).split()]


def _objects_in(value: Any, nouns: list[str]) -> Iterator[tuple[dict[str, Any], list[str]]]:
    if isinstance(value, list):
        for item in value:
            yield from _objects_in(item, nouns)
    elif isinstance(value, dict):
        yield value, nouns
        for key, child in value.items():
            yield from _objects_in(child, _nouns_under(key, nouns))


def _details(value: Any, *, keep_all: bool = False) -> dict[str, Any]:
    fields = value.items() if isinstance(value, dict) else ()
    return {
        key: child
        for key, child in fields
        if isinstance(child, str | int | float) and (keep_all or key not in _ABOUT_THE_CALL)
    }
