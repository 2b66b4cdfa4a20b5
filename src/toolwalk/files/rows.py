"""Stream the values of a JSON or JSON Lines file, each with the line that it starts on."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from toolwalk.files.text import MAX_TEXT_CHARACTERS, open_text, undecoded_problem
from toolwalk.records import InputError, jsontext

MAX_NESTING = 64

_CHUNK = 2**20
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
# Joined files leave byte order marks between values.
_BLANK = re.compile(r"[\s\ufeff\x1a]*")


@dataclass(frozen=True, slots=True)
class Row:
    value: Any
    path: Path
    line: int
    position: int | None = None  # in its list, if the file holds lists

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}"


SetAside = Callable[[str], None]


def refuse(problem: str) -> None:
    """The SetAside that stops at the first problem."""
    raise InputError(problem)


def read_rows(path: Path, set_aside: SetAside = refuse) -> Iterator[Row]:
    """Each top-level value, or each item of one that is a list. The file's name plays no part.

    A broken line of JSON Lines goes to `set_aside`. A list that spans lines cannot be resumed
    after a break, so that is an error.
    """
    with open_text(path) as file:
        scanner = _Scanner(file, path)
        while first := scanner.peek():
            start = scanner.line
            try:
                if first == "[":
                    yield from scanner.items()
                else:
                    yield scanner.value()
            except InputError as error:
                if (first == "[" and scanner.line != start) or not scanner.skip_line():
                    raise
                set_aside(str(error))


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, (dict, list))
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True


class _Scanner:
    def __init__(self, file: TextIO, path: Path) -> None:
        self._file = file
        self._path = path
        self._text = ""
        self._at = 0
        self.line = 1
        self._had_a_row = False

    def peek(self) -> str:
        """Skip blanks and return the next character, or "" at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            assert blank
            self._advance_to(blank.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def items(self) -> Iterator[Row]:
        self._at += 1
        positions = count()
        while (following := self.peek()) != "]":
            if not following:
                raise self._error("the file ends inside a list. Was it cut off?")
            yield self.value(next(positions))
            if (following := self.peek()) == ",":
                self._at += 1
            elif following not in ("]", ""):
                raise self._error("not valid JSON: expected ',' or ']'")
        self._at += 1

    def value(self, position: int | None = None) -> Row:
        value, end = self._decode()
        if undecoded := undecoded_problem(self._text[self._at : end]):
            raise self._error(undecoded[1], lines_on=undecoded[0])
        if is_too_deep(value):
            raise self._error(TOO_DEEP)
        row = Row(value, self._path, self.line, position)
        self._advance_to(end)
        self._had_a_row |= position is None and self.line == row.line
        return row

    def skip_line(self) -> bool:
        """Move past a broken line. False unless the file is JSON Lines, as far as can be seen."""
        while (end := self._text.find("\n", self._at)) < 0:
            self._at = len(self._text)
            if not self._read_more():
                return self._had_a_row
        self._advance_to(end)
        following = self.peek()
        at_margin = self._text[self._at - 1 : self._at] in ("\n", "\ufeff", "")
        return self._had_a_row or (following in ("{", "[") and at_margin)

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                return jsontext.DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so more text can only mend a fault on the last one.
                if self._text.find("\n", error.pos) >= 0 or not self._read_more():
                    raise self._syntax_error(error) from None
            except RecursionError:
                raise self._error(TOO_DEEP) from None
            except ValueError as error:
                raise self._error(str(error)) from None

    def _syntax_error(self, error: json.JSONDecodeError) -> InputError:
        start = len(error.doc) - (len(self._text) - self._at)
        lines_on = error.doc.count("\n", start, error.pos)
        rest = error.doc[error.pos : error.pos + 30].partition("\n")[0]
        if lines_on and (self._had_a_row or error.doc.endswith("\n{", 0, error.pos + 1)):
            lines_on, rest = 0, ""  # a cut line of JSON Lines ran on into the next
        if rest.strip():
            what = error.msg.removesuffix(" at")
            return self._error(f"not valid JSON: {what} at {rest!r}", lines_on)
        return self._error("not valid JSON: it ends too early. Was it cut off?", lines_on)

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_TEXT_CHARACTERS:
            raise self._error(f"one value is over the limit of {MAX_TEXT_CHARACTERS >> 20} MB")
        more = self._file.read(max(_CHUNK, held))
        self._text = self._text[self._at :] + more
        self._at = 0
        return bool(more)

    def _advance_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _error(self, problem: str, lines_on: int = 0) -> InputError:
        return InputError(f"{self._path}:{self.line + lines_on}: {problem}")
