"""Validating against JSON Schemas, and looking inside them."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from toolwalk.records import jsontext
from toolwalk.records.tool import Schema

_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SCHEMA_VALUES = ("items", "additionalProperties", "not", "contains", "if", "then", "else")
_MAX_INLINED_REFERENCES = 200
_MAX_REFERENCE_DEPTH = 6


@lru_cache(maxsize=2048)
def _validator(schema: bytes) -> jsonschema_rs.Validator:
    # offline: a `$ref` is never fetched.
    return jsonschema_rs.Draft202012Validator(
        jsontext.loads(schema.decode()), offline=True, validate_formats=False
    )


def _describe(error: jsonschema_rs.ValidationError) -> str:
    path = ".".join(map(str, error.instance_path))
    message = error.message if len(error.message) < 300 else f"...{error.message[-300:]}"
    return f"{path}: {message}" if path else message


def schema_problem(schema: Schema) -> str | None:
    """Why `schema` is not a usable JSON Schema, or None."""
    try:
        _validator(jsontext.encode(schema))
    except jsonschema_rs.ValidationError as error:
        return _describe(error)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return str(error)
    return None


def violations(value: Any, schema: Schema) -> list[str]:
    """Each way in which `value` breaks `schema`."""
    validator = _validator(jsontext.encode(schema))
    try:
        return [_describe(error) for error in validator.iter_errors(value)]
    except ValueError as error:  # too deep, or text that is not Unicode
        return [str(error)]


def closed_object(**properties: Schema) -> Schema:
    """An object with exactly these properties, as providers' strict mode wants it."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy of `schema` with `change` applied to each schema directly inside it."""

    def changed(child: Any) -> Any:
        return change(child) if isinstance(child, dict) else child

    copy = dict(schema)
    for key, value in schema.items():
        if key in _SCHEMA_MAPS and isinstance(value, dict):
            copy[key] = {name: changed(child) for name, child in value.items()}
        elif key in _SCHEMA_LISTS and isinstance(value, list):
            copy[key] = [changed(child) for child in value]
        elif key in _SCHEMA_VALUES:
            copy[key] = changed(value)
    return copy


def resolve_pointer(document: Any, reference: str) -> Any:
    """What a `#/a/b` reference names in `document`, or None."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    for part in reference.split("/")[1:]:
        key = unquote(part).replace("~1", "/").replace("~0", "~")
        if isinstance(document, list) and key.isdecimal() and int(key) < len(document):
            document = document[int(key)]
        elif isinstance(document, dict):
            document = document.get(key)
        else:
            return None
    return document


def inlined(schema: Schema) -> Schema:
    """`schema` without `$ref`, so that it can stand inside another. Recursion becomes "any"."""
    budget = _MAX_INLINED_REFERENCES

    def inline(node: Schema, open_references: tuple[str, ...]) -> Schema:
        nonlocal budget
        reference = node.get("$ref")
        node = {k: v for k, v in node.items() if k not in ("$ref", "$defs", "definitions")}
        node = map_children(node, lambda child: inline(child, open_references))
        if not isinstance(reference, str) or reference in open_references:
            return node
        target = resolve_pointer(schema, reference)
        if not isinstance(target, dict) or not budget:
            return node
        if len(open_references) >= _MAX_REFERENCE_DEPTH:
            return node
        budget -= 1
        return inline(target, (*open_references, reference)) | node

    return inline(schema, ())


def properties_of(schema: Schema) -> dict[str, Schema]:
    properties = schema.get("properties", {})
    return {name: child if isinstance(child, dict) else {} for name, child in properties.items()}


def type_of(schema: Schema) -> str:
    """The first type other than null that `schema` allows, or "" for any."""
    declared = schema.get("type", [])
    kinds = [declared] if isinstance(declared, str) else list(declared)
    kinds += [type_of(option) for option in _options(schema)]
    return next((kind for kind in kinds if kind and kind != "null"), "")


def _options(schema: Schema) -> list[Schema]:
    listed = (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ()))
    return [option for option in listed if isinstance(option, dict)]


def leaves(schema: Schema, path: str = "") -> Iterator[tuple[str, Schema]]:
    """The innermost fields of an inlined schema, with paths such as `hotels[].id`."""
    inner = next(
        (s for s in (schema, *_options(schema)) if s.get("properties") or s.get("items")), {}
    )
    items = inner.get("items")
    if inner.get("properties"):
        for name, child in properties_of(inner).items():
            yield from leaves(child, f"{path}.{name}" if path else name)
    elif isinstance(items, dict) and items.get("properties"):
        yield from leaves(items, f"{path}[]")
    elif path or type_of(schema) not in ("", "object"):
        yield path or "result", schema
