"""The tools in a file."""

from collections.abc import Iterator
from pathlib import Path

from toolwalk.catalog.definitions import definitions_in, tool_from
from toolwalk.files.folders import files_at
from toolwalk.files.rows import SetAside, read_rows
from toolwalk.records import InputError, Tool

_KINDS = (".json", ".jsonl", ".ndjson")
_EXPECTED = "Expected tool definitions in JSON or JSON Lines: OpenAI, Seal-Tools or BFCL."


def tools_at(path: Path, set_aside: SetAside) -> list[Tool]:
    """A file or folder that yields no tool at all is an error."""
    problems: list[str] = []
    tools = [tool for file in files_at(path, _KINDS) for tool in _tools_in(file, problems.append)]
    if not tools:
        raise InputError(f"{problems[0] if problems else f'{path}: no tools'}. {_EXPECTED}")
    for problem in problems:
        set_aside(problem)
    return tools


def _tools_in(path: Path, set_aside: SetAside) -> Iterator[Tool]:
    for row in read_rows(path, set_aside):
        try:
            definitions = definitions_in(row.value)
        except ValueError as error:
            set_aside(f"{row.where}: its tools are not valid JSON ({error})")
            continue
        for definition in definitions:
            try:
                yield tool_from(definition)
            except ValueError as error:
                set_aside(f"{row.where}: {error}")
