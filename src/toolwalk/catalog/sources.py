"""The tools in a file or folder. The format is recognised by content."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from toolwalk.catalog import openapi
from toolwalk.catalog.definitions import definitions_in, tool_from
from toolwalk.catalog.names import content_key
from toolwalk.catalog.prompt_text import split_off_tools, system_texts
from toolwalk.files.data import JSON_KINDS, YAML_KINDS, data_rows
from toolwalk.files.folders import files_at
from toolwalk.files.rows import Row, SetAside
from toolwalk.records import InputError, Tool, jsontext

_KINDS = (*JSON_KINDS, *YAML_KINDS, ".parquet")
_CONVERSATION_KEYS = {"messages", "conversations", "chat", "traj", "prompt", "input"}
_EXPECTED = (
    "Expected tool definitions (OpenAI, Anthropic, MCP, OpenAPI, BFCL, Seal-Tools, NESTFUL or "
    "ToolBench), or conversations that list theirs, in JSON, JSON Lines, YAML or Parquet."
)


def tools_at(path: Path, set_aside: SetAside) -> list[Tool]:
    """A file or folder that yields no tool at all is an error."""
    problems: list[str] = []
    tools: dict[str, Tool] = {}
    files = files_at(path, _KINDS)
    for file in files:
        try:
            for tool in _tools_in(file, problems.append):
                tools.setdefault(content_key(tool), tool)
        except InputError as error:
            if len(files) == 1:
                raise
            problems.append(str(error))
    if not tools:
        first = problems[0] if problems else f"{path}: no tools"
        raise InputError(f"{first.rstrip('.?')}. {_EXPECTED}")
    for problem in problems:
        set_aside(problem)
    return list(tools.values())


def tools_from(definitions: Iterable[Any], where: str, set_aside: SetAside) -> Iterator[Tool]:
    for definition in definitions:
        try:
            yield tool_from(definition)
        except ValueError as error:
            set_aside(f"{where}: {error}")


def definitions_of(value: Any, where: str, set_aside: SetAside) -> Iterable[Any]:
    """Raise ValueError if they cannot be read."""
    if openapi.is_openapi(value):
        return openapi.operations(value, where, set_aside)
    if _is_name_map(value):
        return [{"name": name, "description": text} for name, text in value.items()]
    if isinstance(value, dict) and isinstance(value.get("request"), dict):
        value = value["request"]
    found = definitions_in(value)
    if isinstance(value, dict) and value.keys() & _CONVERSATION_KEYS and found in ([], [value]):
        listed = filter(None, map(split_off_tools, system_texts(value)))
        return [definition for tools, _ in listed for definition in definitions_in(tools)]
    return found


def _tools_in(path: Path, set_aside: SetAside) -> Iterator[Tool]:
    seen: set[bytes] = set()  # a dataset lists the same tools in row after row
    for row in data_rows(path, set_aside, _EXPECTED):
        yield from tools_from(_new_definitions(row, seen, set_aside), row.where, set_aside)


def _new_definitions(row: Row, seen: set[bytes], set_aside: SetAside) -> Iterator[Any]:
    try:
        definitions = definitions_of(row.value, row.where, set_aside)
    except ValueError as error:
        set_aside(f"{row.where}: its tools cannot be read: {error}")
        return
    for definition in definitions:
        if (digest := jsontext.digest(definition)) not in seen:
            seen.add(digest)
            yield definition


def _is_name_map(value: Any) -> bool:
    """MetaTool's `{name: description}`."""
    if not isinstance(value, dict) or value.keys() & {"name", "description", *_CONVERSATION_KEYS}:
        return False
    if len(value) < 2 or value.keys() & {"tools", "query"}:
        return False
    sentences = sum(isinstance(text, str) and text.count(" ") > 1 for text in value.values())
    return all(isinstance(text, str) for text in value.values()) and sentences > 0.8 * len(value)
