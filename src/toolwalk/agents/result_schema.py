"""The schema that a simulated result has to fit."""

from collections.abc import Sequence
from typing import Any

from toolwalk.records import Schema
from toolwalk.records.schemas import properties_of


def result_schema(returns: Schema, needed: Sequence[str]) -> Schema:
    """`needed` has paths such as `hotels[].id`, which later steps take their values from."""
    if "required" not in returns and returns.get("properties"):  # or else `{}` would do
        returns = returns | {"required": list(returns["properties"])}
    for path in needed:
        returns = _requiring(returns, _parts(path))
    return returns


def left_empty(result: Any, returns: Schema, needed: Sequence[str]) -> str | None:
    empty = [path for path in needed if _is_empty(result, returns, _parts(path))]
    return f"it had no value for {', '.join(empty)}" if empty else None


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("[]", ".[]").split(".") if part]


def _inner(schema: Schema, part: str) -> Schema | None:
    inner = schema.get("items") if part == "[]" else properties_of(schema).get(part)
    return inner if isinstance(inner, dict) else None


def _requiring(schema: Schema, parts: list[str]) -> Schema:
    if not parts or (inner := _inner(schema, parts[0])) is None:
        return schema
    inner = _requiring(inner, parts[1:])
    if parts[0] == "[]":
        return schema | {"items": inner, "minItems": max(1, schema.get("minItems", 1))}
    required = dict.fromkeys([*(schema.get("required") or schema["properties"]), parts[0]])
    return schema | {
        "properties": schema["properties"] | {parts[0]: inner},
        "required": list(required),
    }


def _is_empty(value: Any, schema: Schema, parts: list[str]) -> bool:
    if value in (None, "", []):
        return True
    if not parts or (inner := _inner(schema, parts[0])) is None:
        return False
    if isinstance(value, list):
        return _is_empty(value[0], inner, parts[1:])
    return isinstance(value, dict) and _is_empty(value.get(parts[0]), inner, parts[1:])
