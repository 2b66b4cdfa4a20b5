"""Results by tool and arguments: our own in SQLite, and StableToolBench's files as they are."""

import json
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from toolwalk.environments.toolbench import ApiName, name_of
from toolwalk.files.rows import read_rows
from toolwalk.records import InputError, Tool, ToolwalkWarning, jsontext
from toolwalk.records.calls import Example
from toolwalk.records.literals import loose_loads
from toolwalk.store.sqlite import Database

FORMAT_VERSION = 1
FILE = "responses.sqlite"
THEIR_FOLDER = "tool_response_cache"

_TABLES = """CREATE TABLE IF NOT EXISTS responses (
    tool TEXT NOT NULL, arguments TEXT NOT NULL, response TEXT NOT NULL, source TEXT NOT NULL,
    UNIQUE (tool, arguments))"""
_EXAMPLES = 5


def key_of(arguments: Any) -> str:
    return json.dumps(arguments, sort_keys=True, ensure_ascii=True)


def file_under(folder: Path, *parts: str) -> Path | None:
    """The file, if there is one and each of `parts` is a plain name."""
    if any(part in ("", ".", "..") or set(part) & set("/\\:\0") for part in parts):
        return None
    with suppress(OSError, ValueError):  # a name that is too long, or is not Unicode
        if (path := folder.joinpath(*parts)).is_file():
            return path
    return None


class ResponseCache:
    """Without a folder, it lasts as long as the process."""

    def __init__(self, folder: Path | None) -> None:
        self._theirs = folder
        if folder:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"Cannot use {folder} as a cache: {error.strerror}") from None
            if (folder / THEIR_FOLDER).is_dir():
                self._theirs = folder / THEIR_FOLDER
        self._database = Database(folder and folder / FILE, _TABLES, FORMAT_VERSION, writable=True)
        self._their_entries = lru_cache(maxsize=256)(self._read_their_entries)

    def get(self, tool: Tool, arguments: Any, *, simulated_too: bool) -> str | None:
        key = key_of(arguments)
        query = "SELECT response FROM responses WHERE tool = ? AND arguments = ?"
        query += " AND (? OR source = 'real')"
        ours: str | None = self._database.value(query, _name(tool), key, simulated_too)
        return self._their_entries(name_of(tool)).get(key, ours)

    def put(self, tool: Tool, arguments: Any, response: str, source: str) -> None:
        """The first stays, unless a real result follows a simulated one."""
        self._database.execute(
            "INSERT INTO responses VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "response = excluded.response, source = 'real' "
            "WHERE excluded.source = 'real' AND source != 'real'",
            *(_name(tool), key_of(arguments), response, source),
        )

    def examples(self, tool: Tool) -> tuple[Example, ...]:
        query = "SELECT arguments, response FROM responses WHERE tool = ? AND source = 'real'"
        ours = self._database.execute(f"{query} ORDER BY rowid LIMIT ?", _name(tool), _EXAMPLES)
        pairs = [*self._their_entries(name_of(tool)).items(), *ours]
        return tuple(Example(*pair) for pair in pairs[:_EXAMPLES])

    def close(self) -> None:
        self._database.close()

    def _read_their_entries(self, name: ApiName | None) -> dict[str, str]:
        """Their keys are Python's spelling of the arguments."""
        path = name and self._theirs and file_under(self._theirs, *name[:2], f"{name.api}.json")
        entries: dict[str, str] = {}
        try:
            for row in read_rows(path) if path else ():
                for written, reply in row.value.items() if isinstance(row.value, dict) else ():
                    with suppress(ValueError):
                        entries.setdefault(key_of(loose_loads(written)), jsontext.dumps(reply))
        except InputError as error:
            warnings.warn(f"Skipped a cache file: {error}", ToolwalkWarning, stacklevel=2)
        return entries


def _name(tool: Tool) -> str:
    """Unlike tools of one name do not share results."""
    if name := name_of(tool):
        return json.dumps(name)
    return f"{tool.name} {jsontext.digest(key_of(tool.parameters)).hex()[:12]}"
