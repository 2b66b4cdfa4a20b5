"""One tool definition, in whichever format, as a `Tool`."""

from typing import Any

from toolwalk.catalog import toolbench
from toolwalk.catalog.dialects import parameters_schema, returns_schema
from toolwalk.files.rows import TOO_DEEP, is_too_deep
from toolwalk.records import Tool
from toolwalk.records.literals import loose_loads
from toolwalk.records.tool import ROUTE

_NAME = ("name", "api_name")
_DESCRIPTION = ("description", "api_description", "title")
_INPUTS = ("parameters", "input_schema", "inputSchema", "arguments")
_INPUT_PARTS = ("path_parameters", "query_parameters")
_OUTPUTS = ("returns", "outputSchema", "output_schema", "response", "responses", "results")
_LISTS = ("tools", "functions", "function", "function_declarations", "functionDeclarations")


def _first(definition: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((definition[key] for key in keys if definition.get(key) is not None), None)


def _unwrapped(definition: Any) -> Any:
    while isinstance(definition, dict) and isinstance(definition.get("function"), dict):
        beside = {key: definition[key] for key in (*_OUTPUTS, "required") if key in definition}
        definition = beside | definition["function"]
    return definition


def parsed_if_text(value: Any) -> Any:
    """Datasets often hold JSON inside a string."""
    if not isinstance(value, str):
        return value
    parsed = loose_loads(value) if value.strip() else None
    if is_too_deep(parsed):
        raise ValueError(TOO_DEEP)
    return parsed


def definitions_in(value: Any) -> list[Any]:
    """The definitions in a row that lists some, or else the row as one definition."""
    if isinstance(value, dict):
        if "name" in value and value.keys() & set(_INPUTS):
            return [value]
        if isinstance(value.get("result"), dict):  # a JSON-RPC reply
            return definitions_in(value["result"])
        if isinstance(value.get("api_list"), list):
            return toolbench.definitions_of(value)
        for key in _LISTS:
            if isinstance(value.get(key), list | str):
                return definitions_in(parsed_if_text(value[key]) or [])
    if isinstance(value, list):
        items = (parsed_if_text(v) if isinstance(v, str) and v[:1] == "{" else v for v in value)
        return [definition for item in items for definition in definitions_in(item)]
    return [value]


def tool_from(definition: Any) -> Tool:
    """The name stays as written. Raise ValueError if this is no usable definition."""
    definition = _unwrapped(definition)
    name = _first(definition, _NAME) if isinstance(definition, dict) else None
    if not isinstance(name, str) or not name.strip():
        raise ValueError("not a tool definition: it has no name")
    if not definition.keys() & {"type", *_DESCRIPTION, *_INPUTS, *_INPUT_PARTS, *_OUTPUTS}:
        raise ValueError(f"'{name}' is not a tool definition: it has no description or parameters")
    description = _first(definition, _DESCRIPTION) or ""
    try:
        if not isinstance(description, str):
            raise ValueError("its description is not text")
        inputs = parsed_if_text(_first(definition, _INPUTS))
        for part in _INPUT_PARTS:
            if isinstance(definition.get(part), dict) and isinstance(inputs, dict | None):
                inputs = (inputs or {}) | definition[part]
        parameters = parameters_schema(inputs, definition.get("required"))
        returns = returns_schema(_first(definition, (*_OUTPUTS, "output_parameters")))
    except ValueError as error:
        raise ValueError(f"tool '{name}': {error}") from None
    route = definition.get(ROUTE) if isinstance(definition.get(ROUTE), dict) else None
    return Tool(name, description, parameters, returns, None, _read_only(definition), route)


def _read_only(definition: dict[str, Any]) -> bool | None:
    hints = definition.get("annotations")
    stated = hints.get("readOnlyHint") if isinstance(hints, dict) else definition.get("read_only")
    return stated if isinstance(stated, bool) else None
