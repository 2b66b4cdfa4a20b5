"""Schemas as people write them, made valid. A valid JSON Schema comes through unchanged."""

import re
from typing import Any

from toolwalk.catalog.references import References
from toolwalk.catalog.type_names import JSON_TYPES, says_optional, schema_for, union
from toolwalk.records import Schema, jsontext
from toolwalk.records.schemas import map_children, resolve_pointer, schema_problem

_COMBINERS = ("anyOf", "oneOf", "allOf")
_RENAMED = {"allowed_values": "enum", "possible_values": "enum", "default_value": "default"}
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_KINDS: dict[str, Any] = {
    **dict.fromkeys(("description", "title", "format", "pattern", "$ref", "$id"), str),
    **dict.fromkeys(("enum", "examples", "required", "prefixItems", *_COMBINERS), list),
    **dict.fromkeys(("properties", "patternProperties", "$defs", "definitions"), dict),
    **dict.fromkeys(("items", "additionalProperties", "not"), (dict, bool)),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly", "uniqueItems"), bool),
    **dict.fromkeys(_COUNTS + _BOUNDS, (int, float)),
}
_PYTHON_TYPE = re.compile(r"(str|int|float|bool|list|dict|set|tuple|List|Dict|Set|Tuple|Union)\b")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")


def parameters_schema(written: Any, required: Any = None) -> Schema:
    """From a schema, a map of names to fields, or a list of named fields."""
    if written is None:
        written = {}
    if isinstance(written, list):
        written = _by_name(written)
    if not isinstance(written, dict):
        raise ValueError("its parameters are not an object")
    if not _is_schema(written):
        written = _from_fields(written, infer_required=required is None)
    if isinstance(required, list) and required and not written.get("required"):
        written = written | {"required": required}
    schema = valid_schema(written)
    kinds = schema.get("type", "object")
    if "object" not in kinds:
        raise ValueError(f"its parameters have type {kinds}, and must be an object")
    return schema if "type" in schema else {"type": "object"} | schema


def returns_schema(written: Any) -> Schema | None:
    if isinstance(written, list) and all(isinstance(f, dict) and "name" in f for f in written):
        written = _by_name(written)
    if not written or not isinstance(written, dict):
        return None
    if not _is_schema(written):
        written = _from_fields(written, infer_required=False)
    return valid_schema(written)


def valid_schema(written: Schema) -> Schema:
    """Raise ValueError if it cannot be mended."""
    schema = _without_dead_references(_mended(written))
    if b'"$ref"' in jsontext.encode(schema):  # a validator would follow a blow-up too
        References(schema, "A schema").expanded(schema)
    if problem := schema_problem(schema):
        raise ValueError(f"not a valid JSON Schema: {problem}")
    return schema


def _by_name(fields: list[Any]) -> dict[str, Any]:
    named = {}
    for field in fields:
        if isinstance(field, str):
            field = {"name": field}
        if not isinstance(field, dict) or not isinstance(field.get("name"), str):
            raise ValueError("a parameter has no name")
        named[field["name"]] = {key: value for key, value in field.items() if key != "name"}
    return named


def _is_schema(written: dict[str, Any]) -> bool:
    # A flat map may have a field called `type` or `properties`, whose value is then a field.
    properties = written.get("properties")
    return (
        isinstance(written.get("type"), str | list)
        or isinstance(written.get("$ref"), str)
        or any(isinstance(written.get(key), list) for key in (*_COMBINERS, "required"))
        or isinstance(written.get("additionalProperties"), bool)
        or (isinstance(properties, dict) and all(isinstance(p, dict) for p in properties.values()))
    )


def _from_fields(fields: dict[str, Any], *, infer_required: bool) -> Schema:
    properties = {name: _as_field(field) for name, field in fields.items()}
    schema: Schema = {"type": "object", "properties": properties}
    if infer_required and not any("required" in field for field in properties.values()):
        # As in a Python signature, whose type names these are.
        schema["required"] = [
            name
            for name, field in properties.items()
            if _PYTHON_TYPE.match(kind := str(field.get("type")))
            and not says_optional(kind)
            and "default" not in field
        ]
    return schema if schema.get("required") else {"type": "object", "properties": properties}


def _as_field(field: Any) -> Schema:
    if isinstance(field, str):
        return {"type": field} if schema_for(field) and " " not in field else {"description": field}
    return field if isinstance(field, dict) else {}


def _is_true(flag: Any) -> bool:
    return flag is True or (isinstance(flag, str) and flag.lower() in ("true", "yes"))


def _mended(written: Schema) -> Schema:
    schema = {_RENAMED.get(key, key): value for key, value in written.items()}
    if isinstance(items := schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    elif isinstance(items, str):
        schema["items"] = _as_field(items)
    for bound in ("minimum", "maximum"):  # Draft 4 made these flags
        flag = f"exclusive{bound.title()}"
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    for key in _COUNTS + _BOUNDS:
        if isinstance(text := schema.get(key), str) and _NUMBER.fullmatch(text):
            schema[key] = float(text) if "." in text else int(text)
    schema = {key: value for key, value in schema.items() if _fits(key, value)}
    _mend_properties(schema)
    _mend_type(schema)
    return map_children(schema, _mended)


def _fits(key: str, value: Any) -> bool:
    if not isinstance(value, _KINDS.get(key, object)):
        return False
    if key == "pattern":
        return schema_problem({"pattern": value}) is None
    if key == "$schema":  # any other address would have to be fetched
        return isinstance(value, str) and "json-schema.org/" in value
    return bool(value) or key not in ("enum", "prefixItems", *_COMBINERS)


def _mend_properties(schema: Schema) -> None:
    required = [name for name in schema.get("required", ()) if isinstance(name, str)]
    if "properties" in schema:
        fields = dict(schema["properties"])
        if isinstance(fields.get("required"), list):  # put one level too deep
            required += fields.pop("required")
        fields = {n: f if isinstance(f, bool) else _as_field(f) for n, f in fields.items()}
        required += [n for n, f in fields.items() if f is not True and f and _is_required(f)]
        schema["properties"] = fields
    if required or "required" in schema:
        schema["required"] = list(dict.fromkeys(map(str, required)))


def _is_required(field: Schema) -> bool:
    return _is_true(field.get("required"))


def _mend_type(schema: Schema) -> None:
    if "type" in schema:
        names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        if not names or any(n not in JSON_TYPES or names.count(n) > 1 for n in names):
            meant = union([schema_for(str(name)) for name in names if name is not None])
            if "type" not in meant:
                del schema["type"]
            schema |= {k: v for k, v in meant.items() if k == "type" or k not in schema}
    if _is_true(schema.pop("nullable", None)):
        kinds = schema.get("type")
        if kinds and "null" not in kinds:
            schema["type"] = [*([kinds] if isinstance(kinds, str) else kinds), "null"]
        if None not in schema.get("enum", [None]):
            schema["enum"] = [*schema["enum"], None]


def _without_dead_references(root: Schema) -> Schema:
    """A reference to another file, or to nothing, allows any value: none is ever fetched."""

    def pruned(schema: Schema) -> Schema:
        if "$ref" in schema and not isinstance(resolve_pointer(root, schema["$ref"]), dict | bool):
            schema = {key: value for key, value in schema.items() if key != "$ref"}
        return map_children(schema, pruned)

    return pruned(root)
