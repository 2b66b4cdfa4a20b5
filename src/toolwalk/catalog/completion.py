"""A model fills in what a definition leaves out. Only planning and simulation see the result."""

from dataclasses import replace
from typing import Any

from toolwalk.records import Schema, Tool
from toolwalk.records.schemas import closed_object, inlined, properties_of, type_of
from toolwalk.store.journal import SharedModel

_TEXT = {"type": "string"}
_TYPE = {"type": "string", "enum": ["string", "integer", "number", "boolean", "array", "object"]}
_FIELDS = {"type": "array", "items": closed_object(name=_TEXT, type=_TYPE, description=_TEXT)}


async def completed(tool: Tool, model: SharedModel) -> Tool:
    """`tool` with inlined schemas and no gaps, unless the model had no answer."""
    tool = replace(
        tool, parameters=inlined(tool.parameters), returns=tool.returns and inlined(tool.returns)
    )
    parameters = properties_of(tool.parameters)
    vague = [n for n, field in parameters.items() if not (type_of(field) and _is_described(field))]
    wanted: dict[str, Schema] = {}
    if not tool.description.strip():
        wanted["description"] = _TEXT
    if vague:
        wanted["parameters"] = _FIELDS
    if tool.returns is None:
        wanted["returns"] = _FIELDS
    if not wanted:
        return tool
    schema = closed_object(**wanted)
    answer = await model.answer("completion", schema, tool=tool, wanted=list(wanted), vague=vague)
    return _filled(tool, answer) if answer else tool


def _is_described(field: Schema) -> bool:
    return bool(field.get("description", "").strip() or field.get("properties"))


def _filled(tool: Tool, answer: dict[str, Any]) -> Tool:
    parameters = properties_of(tool.parameters)
    for name, guess in _by_name(answer.get("parameters", ())).items():
        if (field := parameters.get(name)) is not None:
            known = {key: value for key, value in field.items() if value or key not in guess}
            if type_of(field) or "enum" in field:
                del guess["type"]
            parameters[name] = guess | known
    outputs = _by_name(answer.get("returns", ()))
    return replace(
        tool,
        description=answer.get("description", tool.description),
        parameters=tool.parameters | {"properties": parameters},
        returns={"type": "object", "properties": outputs} if outputs else tool.returns,
    )


def _by_name(fields: Any) -> dict[str, Schema]:
    return {f["name"]: {"type": f["type"], "description": f["description"]} for f in fields}
