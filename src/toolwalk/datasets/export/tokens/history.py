"""Earlier turns in a shape that the template can show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from toolwalk.datasets.export.tokens.dialect import Dialect
from toolwalk.records import Message


def history_forms(
    messages: Sequence[Message], dialect: Dialect
) -> tuple[list[dict[str, Any]], dict[int, int]]:
    """The template's messages, and how many of them come before each assistant message."""
    forms: list[dict[str, Any]] = []
    starts = {}
    index = 0
    while index < len(messages):
        message = messages[index]
        results = []
        if message.role == "assistant":
            starts[index] = len(forms)
            results = list(takewhile(lambda m: m.role == "tool", messages[index + 1 :]))
        names = {call.id: call.name for call in message.tool_calls}
        for shown in _reshaped(message, results, dialect):
            forms.append(dialect.written(shown, names.get(shown.tool_call_id or "")))
        index += 1 + len(results)
    return forms, starts


def _reshaped(turn: Message, results: list[Message], dialect: Dialect) -> Iterator[Message]:
    """One turn that a template refuses would otherwise cost all the turns after it."""
    if turn.tool_calls and turn.reasoning and not dialect.text_with_reasoned_call:
        turn = replace(turn, content="")
    if dialect.parallel_calls or len(turn.tool_calls) < 2:
        yield turn
        yield from results
        return
    waiting = list(results)
    for call in turn.tool_calls:
        yield replace(turn, tool_calls=(call,))
        turn = Message("assistant")
        if result := next((r for r in waiting if r.tool_call_id == call.id), None):
            waiting.remove(result)
            yield result
    yield from waiting
