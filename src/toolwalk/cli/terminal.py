"""Results go to stdout and everything else to stderr. Outside text stays text."""

import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from toolwalk.records import BudgetSpent, InputError, ToolwalkError, ToolwalkWarning, jsontext

FAILED, WRONG_CALL, STOPPED_SHORT, INTERRUPTED = 1, 2, 3, 130

# Control characters can move the cursor, set the clipboard or reorder what is read.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MOST_WARNINGS = 20


def harmless(text: object) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: str = "") -> None:
    print(harmless(text))


def note(text: str = "") -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    line = jsontext.encode(value).decode()
    sys.stdout.buffer.write(_CONTROLS.sub(lambda m: f"\\u{ord(m[0]):04x}", line).encode() + b"\n")


def command(*words: object) -> str:
    """A line that the user can paste."""
    return shlex.join(["toolwalk", *map(str, words)])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.4f}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s"


@contextmanager
def report_errors() -> Iterator[None]:
    with _plain_warnings():
        try:
            try:
                yield
            finally:
                sys.stdout.flush()
        except ToolwalkError as error:
            note(f"Error: {error}")
            if isinstance(error, BudgetSpent):
                sys.exit(STOPPED_SHORT)
            sys.exit(WRONG_CALL if isinstance(error, InputError) else FAILED)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            note(f"Error: {error}")
            sys.exit(FAILED)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    seen = 0

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        nonlocal seen
        is_set_aside = str(message).startswith("Set aside")
        seen += is_set_aside
        if not is_set_aside or seen <= _MOST_WARNINGS:
            note(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", ToolwalkWarning)
        warnings.showwarning = show
        try:
            yield
        finally:
            if seen > _MOST_WARNINGS:
                note(f"Warning: {seen - _MOST_WARNINGS:,} more were set aside.")
