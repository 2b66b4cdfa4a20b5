"""OpenAPI 2.0, 3.0 and 3.1: a tool definition for each operation."""

from collections.abc import Iterator
from typing import Any

from toolwalk.catalog.references import References
from toolwalk.files.rows import SetAside
from toolwalk.records import Schema
from toolwalk.records.schemas import map_children
from toolwalk.records.tool import ROUTE

_METHODS = ("get", "put", "post", "delete", "patch", "head", "options", "trace")
_TRANSPORT_HEADERS = ("accept", "content-type", "authorization")
_NOT_SCHEMA = ("name", "in", "required", "collectionFormat", "allowEmptyValue")
_NOT_FOR_MODELS = ("xml", "externalDocs", "discriminator", "readOnly", "writeOnly")


def is_openapi(value: Any) -> bool:
    return isinstance(value, dict) and ("openapi" in value or "swagger" in value)


def operations(document: dict[str, Any], where: str, set_aside: SetAside) -> Iterator[Any]:
    """Webhooks and callbacks are requests that the API makes, so they are not tools."""
    references = References(document, where)
    for path, item in _mapping(document.get("paths")).items():
        try:
            item = references.followed(item)
        except ValueError as error:
            set_aside(f"{where}: {path}: {error}")
            continue
        for method, operation in item.items():
            if method.lower() in _METHODS and not path.startswith("x-"):
                try:
                    yield _definition(method, path, item, _mapping(operation), document, references)
                except ValueError as error:
                    set_aside(f"{where}: {method.upper()} {path}: {error}")


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _definition(
    method: str,
    path: str,
    item: dict[str, Any],
    operation: dict[str, Any],
    document: dict[str, Any],
    references: References,
) -> dict[str, Any]:
    listed = map(
        references.followed, _list(item.get("parameters")) + _list(operation.get("parameters"))
    )
    parameters = {(str(p.get("name", "")), str(p.get("in"))): p for p in listed}
    body = references.followed(operation.get("requestBody"))
    credentials = _credentials(document)
    fields: dict[str, Schema] = {}
    places: dict[str, list[str]] = {}  # where each field goes, and under which name
    required = []
    for (name, place), parameter in parameters.items():
        is_transport = place == "header" and name.lower() in _TRANSPORT_HEADERS
        if place == "body":
            body = parameter
        elif name and not is_transport and (name.lower(), place) not in credentials:
            sent_as, name = name, f"{name}_{place}" if name in fields else name
            places[name] = [_place_of(parameter), sent_as]
            fields[name] = _field(parameter, references)
            required += [name] * (place == "path" or parameter.get("required") in (True, "true"))
    if body:
        whole = _add_body(_field(body, references), bool(body.get("required")), fields, required)
        media = list(_mapping(body.get("content")))
        is_form = bool(media) and all("form" in kind for kind in media)
        place = "formData" if is_form else "body"
        places |= {name: [place, "" if whole else name] for name in fields if name not in places}
    texts = (str(operation.get(key) or "").strip() for key in ("summary", "description"))
    return {
        "name": str(operation.get("operationId") or f"{method.lower()} {path}"),
        "description": "\n".join(dict.fromkeys(filter(None, texts))),
        "parameters": {"type": "object", "properties": fields, "required": required},
        "returns": _returns(operation, references),
        "read_only": method.lower() in ("get", "head"),
        ROUTE: {"method": method.upper(), "path": path, "places": places},
    }


def _place_of(parameter: dict[str, Any]) -> str:
    """A list in a query is repeated by default in 3.x, and joined with commas in 2.0."""
    is_joined = parameter.get("explode") is False or (
        parameter.get("type") == "array" and parameter.get("collectionFormat") != "multi"
    )
    place = str(parameter.get("in"))
    return "joined query" if place == "query" and is_joined else place


def _credentials(document: dict[str, Any]) -> set[tuple[str, str]]:
    """A key is the client's business, and no argument for a model to write."""
    schemes = _mapping(_mapping(document.get("components")).get("securitySchemes"))
    schemes = schemes or _mapping(document.get("securityDefinitions"))
    return {(str(s.get("name")).lower(), str(s.get("in"))) for s in map(_mapping, schemes.values())}


def _schema_in(holder: dict[str, Any]) -> Any:
    media = _mapping(holder.get("content"))
    preferred = sorted(media, key=lambda kind: "json" not in kind.lower())
    return _mapping(media[preferred[0]]).get("schema") if preferred else holder.get("schema")


def _field(parameter: dict[str, Any], references: References) -> Schema:
    written = _schema_in(parameter)
    if written is None and "type" in parameter:  # 2.0 puts the schema on the parameter itself
        written = {key: value for key, value in parameter.items() if key not in _NOT_SCHEMA}
    schema = _tidied(references.expanded(written), hidden="readOnly")
    description = parameter.get("description")
    return schema | {"description": description} if description else schema


def _add_body(body: Schema, needed: bool, fields: dict[str, Schema], required: list[str]) -> bool:
    """Its properties become parameters. True if it stays whole, for want of them or of a name."""
    properties = _mapping(body.get("properties"))
    is_plain = not body.keys() & {"anyOf", "oneOf", "allOf"} and not body.get(
        "additionalProperties"
    )
    if properties and is_plain and not properties.keys() & fields.keys():
        fields |= properties
        required += _list(body.get("required"))
        return False
    name = "request_body" if "body" in fields else "body"
    fields[name] = body
    required += [name] * needed
    return True


def _returns(operation: dict[str, Any], references: References) -> Schema | None:
    responses = _mapping(operation.get("responses"))
    successes = sorted(code for code in responses if code.startswith("2")) or ["default"]
    for code in successes:
        try:
            written = _schema_in(references.followed(responses.get(code)))
        except ValueError:  # it is in another file, and the tool is usable without it
            continue
        if schema := _tidied(references.outline(written), hidden="writeOnly"):
            return schema if "type" in schema else {"anyOf": [schema]}
    return None


def _tidied(schema: Schema, hidden: str) -> Schema:
    """Without `allOf` where it only joins objects, and without what a model has no use for."""
    unwanted = {n for n, p in _mapping(schema.get("properties")).items() if _mapping(p).get(hidden)}
    schema = map_children(schema, lambda child: _tidied(child, hidden))
    if unwanted:
        schema["properties"] = {n: p for n, p in schema["properties"].items() if n not in unwanted}
        schema["required"] = [n for n in _list(schema.get("required")) if str(n) not in unwanted]
    if "discriminator" in schema and "oneOf" in schema:  # without it, several options may fit
        schema["anyOf"] = schema.pop("oneOf")
    parts = [_mapping(part) for part in _list(schema.get("allOf"))]
    if len(parts) == 1 or (
        parts and not any(p.keys() & {"anyOf", "oneOf", "allOf"} for p in parts)
    ):
        schema = _joined([*parts, {k: v for k, v in schema.items() if k != "allOf"}])
    if "properties" in schema:
        schema = {"type": "object"} | schema
    return {k: v for k, v in schema.items() if k not in _NOT_FOR_MODELS and not k.startswith("x-")}


def _joined(parts: list[Schema]) -> Schema:
    joined = {key: value for part in parts for key, value in part.items()}
    if "properties" in joined:
        fields = (field for part in parts for field in _mapping(part.get("properties")).items())
        joined["properties"] = dict(fields)
    if "required" in joined:
        joined["required"] = [name for part in parts for name in _list(part.get("required"))]
    return joined
