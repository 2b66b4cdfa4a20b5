"""A set of tools with distinct names."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from toolwalk.catalog.definitions import definitions_in, tool_from
from toolwalk.catalog.dialects import parameters_schema, returns_schema
from toolwalk.catalog.names import distinctly_named
from toolwalk.catalog.sources import tools_at
from toolwalk.files.rows import SetAside, refuse
from toolwalk.records import InputError, Tool, ToolwalkWarning

_STARTER = Path(__file__).with_name("starter.jsonl")


class Catalog:
    """Iterate over it for its tools, or look one up by name."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.name: tool for tool in distinctly_named(tools)}
        if not self._tools:
            raise InputError("A catalog needs at least one tool")

    @classmethod
    def load(cls, *sources: Any, strict: bool = False) -> Self:
        """Each source is a file, a folder, a definition, a `Tool`, or a list of these.

        A broken tool is left out with a warning, or is an InputError if `strict`.
        """
        problems: list[str] = []
        tools = list(_tools_from(sources, refuse if strict else problems.append))
        for problem in problems:
            warnings.warn(f"Set aside {problem}", ToolwalkWarning, stacklevel=2)
        return cls(tools)

    @classmethod
    def starter(cls) -> Self:
        """The packaged travel tools."""
        return cls.load(_STARTER)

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


def _tools_from(source: Any, set_aside: SetAside) -> Iterator[Tool]:
    if isinstance(source, str | os.PathLike):
        yield from tools_at(Path(source).expanduser(), set_aside)
    elif isinstance(source, list | tuple | Catalog):
        for item in source:
            yield from _tools_from(item, set_aside)
    else:
        try:
            yield from _tools_from_object(source)
        except ValueError as error:
            raise InputError(str(error)) from None


def _tools_from_object(source: Any) -> list[Tool]:
    if isinstance(source, Tool):
        parameters, returns = parameters_schema(source.parameters), returns_schema(source.returns)
        return [Tool(source.name, source.description, parameters, returns, source.original_name)]
    if isinstance(source, dict):
        return [tool_from(definition) for definition in definitions_in(source)]
    raise ValueError(f"A {type(source).__name__} is not a source of tools")
