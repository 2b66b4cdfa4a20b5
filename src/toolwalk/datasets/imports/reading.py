"""Stream the conversations in files, folders and lists of rows."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolwalk.datasets.imports.conversation import Imported, NoTools, conversation_from
from toolwalk.datasets.imports.entries import is_entry
from toolwalk.datasets.imports.layouts import EXPECTED
from toolwalk.files.data import JSON_KINDS, data_rows
from toolwalk.files.folders import files_at
from toolwalk.files.rows import Row, SetAside
from toolwalk.records import InputError, Tool

Mapper = Callable[[Any], Any]

_KINDS = (*JSON_KINDS, ".parquet")
_WRAPPERS = ("data", "rows", "examples")
_COMPANIONS = (".tools.json", "dataset_info.json")


@dataclass(slots=True)
class Reading:
    tools: tuple[Tool, ...] = ()
    mapping: Mapper | None = None
    last_turn_only: bool = False
    strict: bool = False
    problems: list[str] = field(default_factory=list)

    def conversations(self, source: Any) -> Iterator[Imported]:
        """A source of which nothing can be read is an error, as is one that mostly lacks tools."""
        first_problem = len(self.problems)
        count = without_tools = 0
        for row, last_turn_only in self._rows(source):
            try:
                made = self._conversation(row)
            except ValueError as error:
                without_tools += isinstance(error, NoTools)
                self._set_aside(f"{row.where}: {error}")
                continue
            if made:
                made.last_turn_only |= last_turn_only
                count += 1
                yield made
        problems = self.problems[first_problem:]
        if without_tools > count:
            raise InputError(next(problem for problem in problems if "--tools" in problem))
        if not count:
            name = source if isinstance(source, str | os.PathLike) else "The list"
            first = problems[0] if problems else f"{name}: no conversations"
            raise InputError(f"{first.rstrip('.?')}. {EXPECTED}")

    def _set_aside(self, problem: str) -> None:
        if self.strict:
            raise InputError(problem)
        self.problems.append(problem)

    def _rows(self, source: Any) -> Iterator[tuple[Row, bool]]:
        if not isinstance(source, str | os.PathLike):
            if not isinstance(source, Iterable) or isinstance(source, dict):
                raise InputError("A dataset is a file, a folder or a list of rows")
            for number, value in enumerate(source, 1):
                yield Row(value, Path("row"), number), self.last_turn_only
            return
        path = Path(source).expanduser()
        for file in files_at(path, _KINDS):
            if file == path or not file.name.endswith(_COMPANIONS):
                last_turn_only = self.last_turn_only or _is_our_per_turn_export(file)
                for row in _conversation_rows(file, self._set_aside):
                    yield row, last_turn_only

    def _conversation(self, row: Row) -> Imported | None:
        value = row.value
        if self.mapping:
            try:
                value = self.mapping(value)
            except Exception as error:  # the user's code can raise anything
                raise ValueError(f"the mapping raised {type(error).__name__}: {error}") from error
            if value is None:
                return None
        place = row.line if row.position is None else f"#{row.position + 1}"
        try:
            return conversation_from(value, f"{row.path.name}:{place}", self.tools)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


def _is_our_per_turn_export(file: Path) -> bool:
    """Such rows look like whole conversations, and only the card beside them says otherwise."""
    card = file.with_name(f"{file.stem.removesuffix('.validation')}.card.md")
    text = card.read_text("utf-8", "replace") if card.is_file() else ""
    return "in the `llamafactory` format" in text or "in the `toolmind` format" in text


def _conversation_rows(path: Path, set_aside: SetAside) -> Iterator[Row]:
    """A bare list of messages is one conversation, and `{"data": [...]}` is many."""
    messages: list[Row] = []
    for row in data_rows(path, set_aside, EXPECTED):
        value = row.value
        is_message = row.position is not None and is_entry(value) and "messages" not in value
        if messages and not (is_message and row.position):
            yield Row([m.value for m in messages], path, messages[0].line)
            messages = []
        wrapped = isinstance(value, dict) and [
            k for k in _WRAPPERS if isinstance(value.get(k), list)
        ]
        if is_message:
            messages.append(row)
        elif wrapped and not any(key in value for key in ("messages", "conversations")):
            for position, item in enumerate(value[wrapped[0]]):
                yield Row(item, path, row.line, position)
        else:
            yield row
    if messages:
        yield Row([m.value for m in messages], path, messages[0].line)
