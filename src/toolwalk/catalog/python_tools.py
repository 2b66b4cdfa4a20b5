"""Python functions and LangChain tools as definitions."""

import inspect
import typing
from types import ModuleType
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PydanticUserError, TypeAdapter

from toolwalk.records import Schema
from toolwalk.records.schemas import inlined


def tools_of(module: ModuleType) -> list[Any]:
    """Its LangChain tools and its own public functions, or those in `__all__`."""
    names = getattr(module, "__all__", None)
    found = [getattr(module, n) for n in names or vars(module) if not n.startswith("_")]
    return [
        value
        for value in found
        if isinstance(value, BaseTool)
        or (inspect.isfunction(value) and (names or value.__module__ == module.__name__))
    ]


def definition_of(source: Any) -> dict[str, Any]:
    """Raise ValueError unless `source` is a function or a LangChain tool."""
    if not isinstance(source, BaseTool) and not inspect.isroutine(source):
        raise ValueError(f"A {type(source).__name__} is not a source of tools")
    try:
        definition: dict[str, Any] = convert_to_openai_tool(source)["function"]
    except (PydanticUserError, TypeError, NameError, ValueError) as error:
        name = source.name if isinstance(source, BaseTool) else source.__name__
        problem = str(error).partition("\n")[0]
        raise ValueError(f"tool '{name}': its signature has no JSON Schema ({problem})") from None
    function = source.func or source.coroutine if isinstance(source, StructuredTool) else source
    metadata = (source.metadata or {}) if isinstance(source, BaseTool) else {}
    read_only = metadata.get("read_only", getattr(function, "read_only", None))
    return definition | {"returns": _returns_of(function), "read_only": read_only}


def _returns_of(function: Any) -> Schema | None:
    try:
        annotation = typing.get_type_hints(function)["return"]
        schema = inlined(TypeAdapter(annotation).json_schema(mode="serialization"))
    except (KeyError, NameError, TypeError, PydanticUserError):
        return None
    says_nothing = schema.get("type") in ("object", "null") and not schema.get("properties")
    return None if says_nothing else schema
