"""Calls made again with nothing changed in between."""

import re
from collections.abc import Iterator

from toolwalk.filters.checks.errors import is_passing
from toolwalk.records import Finding, Message, ToolCall, Trajectory
from toolwalk.records.calls import results_of

_UNDER_WAY = re.compile(r"pending|processing|in.progress|running|queued|not (yet )?ready", re.I)
_BY_CHANCE = re.compile(r"random|dice|shuffle|generate", re.I)


def calls_are_not_repeated(trajectory: Trajectory) -> Iterator[Finding]:
    """A user's message, or any other call that worked, may have changed something."""
    messages = trajectory.messages
    standing: list[tuple[ToolCall, Message | None]] = []
    for index, message in enumerate(messages):
        if message.role == "user":
            standing = []
        if not message.tool_calls:
            continue
        made = results_of(messages, index)
        for number, (call, result) in enumerate(made):
            earlier = next(
                (pair for pair in standing + made[:number] if _same(pair[0], call)), None
            )
            if (
                earlier
                and not _BY_CHANCE.search(call.name)
                and not _is_worth_repeating(earlier[1], result)
            ):
                yield Finding(index, "repeated_call", f"{call.name} was just called in this way.")
        worked = any(not (result and result.is_error) for _, result in made)
        standing = made if worked else standing + made


def _same(first: ToolCall, second: ToolCall) -> bool:
    return first.name == second.name and first.arguments_object() == second.arguments_object()


def _is_worth_repeating(before: Message | None, now: Message | None) -> bool:
    if before is None:
        return False
    if before.is_error and is_passing(before.content):
        return True
    changed = now is not None and now.content != before.content  # dice, clocks and prices
    return changed or bool(_UNDER_WAY.search(before.content))
