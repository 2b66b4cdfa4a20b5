"""ToolBench's API lists, from its query files and its tool files."""

import re
from typing import Any

from toolwalk.catalog.type_names import schema_for
from toolwalk.records import Schema
from toolwalk.records.tool import ROUTE

_LIST_OF = re.compile(r"list of (\w+) with length \d+")


def definitions_of(row: dict[str, Any]) -> list[Any]:
    return [_definition(api, row) if isinstance(api, dict) else api for api in row["api_list"]]


def _definition(api: dict[str, Any], row: dict[str, Any]) -> dict[str, Any]:
    name, owner = (
        api.get("api_name") or api.get("name"),
        api.get("tool_name") or row.get("tool_name"),
    )
    fields = [
        {key: value for key, value in field.items() if value not in ("", None)}
        | {"required": needed}
        for key, needed in (("required_parameters", True), ("optional_parameters", False))
        if isinstance(api.get(key), list)
        for field in api[key]
        if isinstance(field, dict) and field.get("name")
    ]
    category = api.get("category_name") or row.get("category_name")
    template = api.get("template_response")
    return {
        "name": f"{name} for {owner}" if name and owner else name,
        "description": str(api.get("api_description") or api.get("description") or "").strip(),
        "parameters": fields,
        "returns": _schema_of(template) if template and isinstance(template, dict) else None,
        "read_only": str(api["method"]).upper() == "GET" if api.get("method") else None,
        ROUTE: {"toolbench": [str(category), str(owner), str(name)]} if category else None,
    }


def _schema_of(template: Any) -> Schema:
    """A template is an example response with type names in place of values."""
    if isinstance(template, dict):
        fields = {k: _schema_of(v) for k, v in template.items() if k != "_list_length"}
        return {"type": "object", "properties": fields}
    if isinstance(template, list):
        return {"type": "array", "items": _schema_of(template[0]) if template else {}}
    if listed := _LIST_OF.fullmatch(str(template)):
        template = listed[1]
    return {} if template == "NoneType" else schema_for(str(template))
