"""Limits for a small model's grammar, without which it runs on in digits and list items."""

from toolwalk.records import Schema
from toolwalk.records.schemas import inlined, map_children

_LONGEST_STRING = 80
_LARGEST_NUMBER = 99_999
_FIXED = {"enum", "const", "pattern", "format"}
_NUMBER_LIMITS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}


def bounded(schema: Schema) -> Schema:
    """A schema that allows only values which `schema` allows too."""
    return _bound(inlined(schema))


def _bound(schema: Schema) -> Schema:
    schema = map_children(schema, _bound)
    if _FIXED & schema.keys():
        return schema
    match schema.get("type"):
        case "string":
            longest = max(_LONGEST_STRING, schema.get("minLength", 0))
            return {"minLength": min(1, schema.get("maxLength", 1)), "maxLength": longest} | schema
        case "integer" if not _NUMBER_LIMITS & schema.keys():
            return {"minimum": -_LARGEST_NUMBER, "maximum": _LARGEST_NUMBER} | schema
        case "array":
            fewest = min(1, schema.get("maxItems", 1))
            return {"minItems": fewest, "maxItems": max(2, schema.get("minItems", 0))} | schema
        case "object" if "properties" in schema:
            return schema | {"additionalProperties": False}
    return schema
