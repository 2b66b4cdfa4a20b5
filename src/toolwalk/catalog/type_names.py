"""Type names of Python, Java and API hubs as JSON Schema."""

import re

from toolwalk.records import Schema

JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")

_SYNONYMS = {
    "string": "str char character text enum date time datetime date-time uuid url uri email file "
    "binary bytes path varchar",
    "integer": "int long short byte bigint biginteger int32 int64 uint",
    "number": "float double decimal bigdecimal numeric float32 float64",
    "boolean": "bool",
    "array": "list arraylist linkedlist tuple set hashset frozenset sequence iterable vector "
    "queue stack collection",
    "object": "dict dictionary map hashmap hashtable treemap mapping json record",
    "null": "none nonetype nil void",
}
_JSON_TYPE = {word: kind for kind, words in _SYNONYMS.items() for word in (kind, *words.split())}
_OPTIONAL_NOTE = re.compile(r"\s*(,\s*optional\b.*|,\s*default\b.*|\(optional\))$", re.I | re.S)
_GENERIC = re.compile(r"([\w.]+)\s*[\[<](.*)[\]>]", re.S)
_LONGEST_NAME = 200


def says_optional(name: str) -> bool:
    return "optional" in name.lower()


def schema_for(name: str) -> Schema:
    """A name that means nothing here allows any value."""
    name = _OPTIONAL_NOTE.sub("", name[:_LONGEST_NAME].strip())
    if len(options := _split(name.replace(" or ", "|"), "|")) > 1:
        return union([schema_for(option) for option in options])
    if name.endswith("[]"):
        return _array_of(schema_for(name[:-2]))
    if generic := _GENERIC.fullmatch(name):
        outer = generic[1].rpartition(".")[2].lower()
        inner = [schema_for(part) for part in _split(generic[2], ",") if part != "..."]
        if outer in ("optional", "union"):
            return union([*inner, {"type": "null"}] if outer == "optional" else inner)
        if _JSON_TYPE.get(outer) == "array":
            return _array_of(union(inner))
        name = outer
    first_word = re.split(r"[\s(]", name.lower())[0]
    return {"type": _JSON_TYPE[first_word]} if first_word in _JSON_TYPE else {}


def union(options: list[Schema]) -> Schema:
    distinct = [option for i, option in enumerate(options) if option not in options[:i]]
    if not distinct or {} in distinct:
        return {}
    if len(distinct) == 1:
        return distinct[0]
    if all(option.keys() == {"type"} and isinstance(option["type"], str) for option in distinct):
        return {"type": [option["type"] for option in distinct]}
    return {"anyOf": distinct}


def _array_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _split(text: str, separator: str) -> list[str]:
    """Split outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[<(") - (character in "]>)")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]
