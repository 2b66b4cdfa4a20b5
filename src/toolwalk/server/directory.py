"""From the names in a request to a tool."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from toolwalk.catalog import Catalog, toolbench
from toolwalk.catalog.definitions import tool_from
from toolwalk.environments.cache import file_under
from toolwalk.environments.toolbench import ApiName, name_of, standardized
from toolwalk.files.rows import read_rows
from toolwalk.records import InputError, Tool, ToolwalkWarning

_FILES_SAMPLED = 5


class Directory:
    """StableToolBench's `tools/` holds thousands of files, so each is read when it is asked for."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._folders = [Path(source) for source in sources if _is_their_folder(Path(source))]
        others = [source for source in sources if Path(source) not in self._folders]
        self.catalog = Catalog.load(*others) if others else None
        self.is_empty = not sources
        self._by_name: dict[object, Tool] = {}
        for tool in self.catalog or ():
            self._by_name.setdefault(name_of(tool) or standardized(tool.name), tool)
        self._in_file = lru_cache(maxsize=1024)(_tools_in)

    def find(self, name: ApiName) -> Tool | None:
        """A tool that is not ToolBench's goes by its `api_name` alone."""
        for folder in self._folders:
            path = file_under(folder, name.category, f"{name.bare_tool}.json")
            if path and (tool := self._in_file(path, name.category, name.tool).get(name)):
                return tool
        return self._by_name.get(name) or self._by_name.get(name.api)


def undescribed(name: ApiName) -> Tool:
    """The cache needs no more than the name."""
    description = f"The API {name.api} of the tool {name.bare_tool}."
    return Tool(name.function, description, {"type": "object"}, route={"toolbench": list(name)})


def _is_their_folder(path: Path) -> bool:
    for file in islice(path.glob("*/*.json"), _FILES_SAMPLED) if os.path.isdir(path) else ():  # noqa: PTH112 - never raises
        with suppress(InputError):
            row = next(read_rows(file), None)
            if row and row.position is None and isinstance(row.value, dict):
                return "api_list" in row.value and "query" not in row.value
    return False


def _tools_in(path: Path, category: str, owner: str) -> dict[ApiName | None, Tool]:
    tools = {}
    try:
        for row in read_rows(path):
            written = row.value | {"category_name": category, "tool_name": owner}
            for definition in toolbench.definitions_of(written):
                with suppress(ValueError):
                    tool = tool_from(definition)
                    about = f"{tool.description} {written.get('tool_description') or ''}".strip()
                    tools[name_of(tool)] = replace(tool, description=about)
    except (InputError, LookupError, TypeError) as error:
        warnings.warn(f"Skipped {path}: {error}", ToolwalkWarning, stacklevel=2)
    return tools
