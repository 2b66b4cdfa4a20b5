"""A set of tools with distinct names."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from toolwalk.catalog import mcp_server
from toolwalk.catalog.definitions import tool_from
from toolwalk.catalog.dialects import parameters_schema, returns_schema
from toolwalk.catalog.names import content_key, distinctly_named
from toolwalk.catalog.sources import definitions_of, tools_at, tools_from
from toolwalk.files.python_files import is_python_reference, load_reference
from toolwalk.files.rows import SetAside, refuse
from toolwalk.records import InputError, Tool, ToolwalkWarning

_STARTER = Path(__file__).with_name("starter.jsonl")


class Catalog:
    """Iterate over it for its tools, or look one up by name."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.name: tool for tool in distinctly_named(tools)}
        self._origins: dict[str, Any] = {}
        if not self._tools:
            raise InputError("A catalog needs at least one tool")

    @classmethod
    def load(cls, *sources: Any, strict: bool = False) -> Self:
        """A source is a file, folder, `mcp:` server, definition, function, tool or list of these.

        A broken tool is left out with a warning, or is an InputError if `strict`.
        """
        problems: list[str] = []
        found = list(_tools_from(sources, refuse if strict else problems.append))
        for problem in problems:
            warnings.warn(f"Set aside {problem}", ToolwalkWarning, stacklevel=2)
        catalog = cls(tool for tool, _ in found)
        catalog._origins = {_as_loaded(tool): origin for tool, origin in found if origin}
        return catalog

    @classmethod
    def starter(cls) -> Self:
        """The packaged travel tools."""
        return cls.load(_STARTER)

    def origin_of(self, tool: Tool) -> Any:
        """The function, LangChain tool or `mcp:` server that it came from, or None."""
        return self._origins.get(_as_loaded(tool)) if self._origins else None

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __repr__(self) -> str:
        return f"<Catalog of {len(self)} tools>"


def _as_loaded(tool: Tool) -> str:
    return content_key(replace(tool, name=tool.original_name or tool.name))


def _tools_from(source: Any, set_aside: SetAside) -> Iterator[tuple[Tool, Any]]:
    """Each with its origin."""
    if isinstance(source, Catalog):
        yield from ((tool, source.origin_of(tool)) for tool in source)
    elif isinstance(source, list | tuple):
        for item in source:
            yield from _tools_from(item, set_aside)
    elif isinstance(source, str) and source.startswith(mcp_server.PREFIX):
        listed = tools_from(mcp_server.listed_tools(source), "MCP server", set_aside)
        yield from ((tool, source) for tool in listed)
    elif isinstance(source, str) and source.startswith(("http://", "https://")):
        raise InputError("Nothing is fetched: save the file first. An MCP server is named mcp:URL.")
    elif isinstance(source, str | os.PathLike) and is_python_reference(str(source)):
        yield from _tools_from(load_reference(str(source)), set_aside)
    elif isinstance(source, str | os.PathLike):
        yield from ((tool, None) for tool in tools_at(Path(source).expanduser(), set_aside))
    else:
        try:
            yield from _tools_from_object(source, set_aside)
        except ValueError as error:
            raise InputError(str(error)) from None


def _tools_from_object(source: Any, set_aside: SetAside) -> Iterator[tuple[Tool, Any]]:
    if isinstance(source, Tool):
        parameters, returns = parameters_schema(source.parameters), returns_schema(source.returns)
        yield replace(source, parameters=parameters, returns=returns), None
    elif isinstance(source, dict):
        yield from ((tool_from(d), None) for d in definitions_of(source, "The document", set_aside))
    else:
        from toolwalk.catalog import python_tools

        if not isinstance(source, ModuleType):
            yield tool_from(python_tools.definition_of(source)), source
            return
        for member in python_tools.tools_of(source):
            try:
                yield tool_from(python_tools.definition_of(member)), member
            except ValueError as error:
                set_aside(f"{source.__file__}: {error}")
