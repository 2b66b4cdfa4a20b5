"""Tight schemas for a small model's grammar. Given room, it invents options and runs on."""

from datetime import date

from toolwalk.records import Schema, Tool
from toolwalk.records.schemas import closed_object, inlined, properties_of, type_of

_MOST_FIELDS = 6
_LONGEST_TEXT = 60
_KEPT = {"enum", "const", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems"}


def arguments_form(tool: Tool, today: date | None = None) -> Schema:
    """The required parameters only. With `today`, dates fall soon after it."""
    schema = inlined(tool.parameters)
    fields = properties_of(schema)
    required = schema.get("required", ())
    return closed_object(**{name: _form(fields.get(name, {}), today, 1) for name in required})


def result_form(returns: Schema, today: date | None) -> Schema:
    return _form(returns, today, _MOST_FIELDS)


def _form(schema: Schema, today: date | None, optional_fields: int) -> Schema:
    kind = type_of(schema) or "string"
    kept = {key: value for key, value in schema.items() if key in _KEPT}
    if kept.keys() & {"enum", "const"}:
        return kept
    if kind == "object":
        fields = properties_of(schema)
        names = schema.get("required") or list(fields)[:optional_fields] or ["details"]
        return closed_object(**{n: _form(fields.get(n, {}), today, optional_fields) for n in names})
    if kind == "array":
        items = schema.get("items")
        form = _form(items if isinstance(items, dict) else {}, today, optional_fields)
        count = max(1, kept.get("minItems", 1))
        return {"type": "array", "items": form, "minItems": count, "maxItems": count}
    if kind == "string":
        if schema.get("format") == "date":
            return {"type": "string", "pattern": _date_pattern(today)}
        if "HH:MM" in schema.get("description", ""):
            return {"type": "string", "pattern": "^(0[6-9]|1[0-9]|2[0-2]):[0-5][05]$"}
        longest = max(_LONGEST_TEXT, kept.get("minLength", 0))
        return {"type": "string"} | (kept if "pattern" in kept else {"maxLength": longest} | kept)
    if kind == "integer" and not kept:
        return {"type": "integer", "minimum": 0, "maximum": 99_999}
    return {"type": kind} | kept


def _date_pattern(today: date | None) -> str:
    if today is None:
        return "^20[0-9]{2}-[01][0-9]-[0-3][0-9]$"
    year, month = divmod(today.year * 12 + today.month, 12)
    return f"^{year}-{month + 1:02}-(0[1-9]|1[0-9]|2[0-8])$"
