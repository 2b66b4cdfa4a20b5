"""Whether all of a turn is in its rendering. Templates drop things without a word."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from toolwalk.records import Message, Reason


def loss_in(rendered: str, turn: Message) -> Reason | None:
    names = Counter(call.name for call in turn.tool_calls)
    if any(rendered.count(name) < count for name, count in names.items()):
        return Reason("call_dropped", "The template does not render the turn's calls.")
    for call in turn.tool_calls:
        values = _scalars(call.parse_arguments())
        if call.arguments not in rendered and not all(_shows(rendered, v) for v in values):
            return Reason("argument_dropped", "The template does not render every argument.")
    if not _shows(rendered, turn.content):
        where = "text beside a call" if turn.tool_calls else "the turn's text"
        return Reason("text_dropped", f"The template does not render {where}.")
    return None


def _scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _scalars(child)
    else:
        yield value


def _shows(rendered: str, value: Any) -> bool:
    if not isinstance(value, str):
        return json.dumps(value) in rendered or str(value) in rendered
    return (
        value.strip() in rendered
        or json.dumps(value, ensure_ascii=False)[1:-1] in rendered
        or json.dumps(value)[1:-1] in rendered
    )
