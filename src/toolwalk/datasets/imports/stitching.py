"""Join rows that repeat a history into conversations, so that no turn is trained twice.

Rows may come in any order, so all are staged first, in a temporary file.
"""

import hashlib
import json
import marshal
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from toolwalk.datasets.imports.conversation import Imported
from toolwalk.records import Message, RunError, Tool, ToolCall, jsontext

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE rows (number INTEGER PRIMARY KEY, whole BLOB, toolset BLOB, content BLOB);
CREATE INDEX rows_by_whole ON rows (whole);
CREATE TABLE prefixes (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE toolsets (digest BLOB PRIMARY KEY, tools BLOB);
CREATE TABLE claimed (digest BLOB PRIMARY KEY) WITHOUT ROWID
"""


class Stitcher:
    def __init__(self) -> None:
        self._staged = sqlite3.connect("", check_same_thread=False)
        self._staged.executescript(_TABLES)
        self._content = hashlib.sha256()
        self._toolset = lru_cache(maxsize=64)(self._read_toolset)
        self._last_tools: tuple[tuple[Tool, ...], bytes] | None = None
        self.rows = 0

    @property
    def digest(self) -> str:
        """Of all that was staged."""
        return self._content.hexdigest()[:12]

    def add(self, row: Imported) -> None:
        packed = [
            (m.role, m.content, m.reasoning, _packed(m), m.tool_call_id, m.cut_off, m.is_error)
            for m in row.messages
        ]
        flags = (row.id, row.masks, row.labels, row.is_logged, row.last_turn_only)
        try:
            toolset = self._stage_tools(row.tools)
            # A logged agent may change its tools as it goes; in a dataset that is another sample.
            *prefixes, whole = _digests(row.messages, b"" if row.is_logged else toolset)
            content = marshal.dumps((packed, prefixes, *flags))
            self._staged.execute(
                "INSERT INTO rows VALUES (NULL, ?, ?, ?)", (whole, toolset, content)
            )
            self._staged.executemany("INSERT OR IGNORE INTO prefixes VALUES (?)", zip(prefixes))
        except sqlite3.OperationalError as error:
            raise RunError(f"Cannot stage the rows in the temporary folder: {error}") from None
        self._content.update(whole + toolset + repr(sorted(row.masks)).encode())
        self.rows += 1

    def count(self) -> int:
        """Conversations, at most: repeats of one logged request count here and merge later."""
        query = "SELECT count(*) FROM rows WHERE whole NOT IN prefixes"
        return int(self._staged.execute(query).fetchone()[0])

    def conversations(self) -> Iterator[Imported]:
        """Each row that no other continues, in order, with what its earlier rows knew."""
        self._staged.execute("DELETE FROM claimed")
        query = "SELECT number, whole FROM rows WHERE whole NOT IN prefixes ORDER BY number"
        for number, whole in self._staged.cursor().execute(query):
            row, prefixes = self._read(number)
            ending_at = "SELECT number FROM rows WHERE whole = ?"
            found = [n for p in prefixes for (n,) in self._staged.execute(ending_at, (p,))]
            if (found or row.is_logged or row.last_turn_only) and not self._claim(whole):
                continue  # the same request, logged again
            self._merge(row, found, [*prefixes, whole])
            yield row

    def close(self) -> None:
        self._staged.close()

    def _merge(self, row: Imported, earlier_rows: list[int], ids: list[bytes]) -> None:
        ends = {len(row.messages) - 1}
        for number in earlier_rows:
            earlier, _ = self._read(number)
            ends.add(len(earlier.messages) - 1)
            names = {tool.name for tool in row.tools}
            row.tools += tuple(tool for tool in earlier.tools if tool.name not in names)
            row.masks, row.labels = earlier.masks | row.masks, earlier.labels | row.labels
            for index, message in enumerate(earlier.messages):
                kept = row.messages[index]
                reasoning, cut_off = (
                    kept.reasoning or message.reasoning,
                    kept.cut_off or message.cut_off,
                )
                row.messages[index] = replace(kept, reasoning=reasoning, cut_off=cut_off)
        if not (earlier_rows or row.is_logged or row.last_turn_only):
            return
        for index, message in enumerate(row.messages):
            if message.role != "assistant":
                continue
            if row.last_turn_only and index not in ends:
                row.masks.setdefault(index, "masked_in_source")
            elif index < len(ids) - 1 and not self._claim(ids[index]):  # two branches share it
                row.masks.setdefault(index, "repeated_turn")

    def _claim(self, digest: bytes) -> bool:
        query = "INSERT OR IGNORE INTO claimed VALUES (?)"
        return bool(self._staged.execute(query, (digest,)).rowcount)

    def _read(self, number: int) -> tuple[Imported, list[bytes]]:
        query = "SELECT toolset, content FROM rows WHERE number = ?"
        toolset, content = self._staged.execute(query, (number,)).fetchone()
        packed, prefixes, identifier, *flags = marshal.loads(content)
        messages = [
            Message(role, text, reasoning, tuple(ToolCall(*call) for call in calls), *rest)
            for role, text, reasoning, calls, *rest in packed
        ]
        return Imported(identifier, self._toolset(toolset), messages, *flags), prefixes

    def _stage_tools(self, tools: tuple[Tool, ...]) -> bytes:
        if not self._last_tools or self._last_tools[0] is not tools:
            written = jsontext.encode(tools)
            self._last_tools = tools, hashlib.sha256(written).digest()[:16]
            query = "INSERT OR IGNORE INTO toolsets VALUES (?, ?)"
            self._staged.execute(query, (self._last_tools[1], written))
        return self._last_tools[1]

    def _read_toolset(self, digest: bytes) -> tuple[Tool, ...]:
        query = "SELECT tools FROM toolsets WHERE digest = ?"
        [written] = self._staged.execute(query, (digest,)).fetchone()
        return tuple(Tool(**tool) for tool in jsontext.loads(written.decode()))


def _packed(message: Message) -> list[tuple[str, str, str]]:
    return [(call.id, call.name, call.arguments) for call in message.tool_calls]


def _digests(messages: list[Message], start: bytes) -> list[bytes]:
    """Of the conversation up to each message. Clients change ids, reasoning and spacing."""
    running, digests = hashlib.sha256(start), []
    for message in messages:
        calls = "".join(f"\0{call.name}\0{_canonical(call)}" for call in message.tool_calls)
        running.update(
            f"\1{message.role}\0{message.content.strip()}{calls}".encode(errors="replace")
        )
        digests.append(running.digest()[:16])
    return digests


def _canonical(call: ToolCall) -> str:
    return json.dumps(call.arguments_object(), sort_keys=True)
