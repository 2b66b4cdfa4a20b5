"""Calls whose error shows that their arguments were wrong. Other failures are the judge's."""

import re
from collections.abc import Iterator, Sequence

from toolwalk.filters.checks.values import mentions, named_values, searchable
from toolwalk.records import Finding, Message, ToolCall, Trajectory
from toolwalk.records.calls import results_of

_PASSING = re.compile(
    r"time.?out|timed out|rate.?limit|too many requests|unavailable|try again later|temporar"
    r"|internal (server )?error|connection|\b(429|50[0234])\b",
    re.I,
)
_ACCESS = re.compile(
    r"api.?key|token|credential|authori[sz]|authenticat|permission|log(ged)? ?in", re.I
)
_MALFORMED = re.compile(
    r"\bmissing\b|\b(is|are) required|required (\w+ )?(parameter|argument|field|property)"
    r"|unexpected (keyword|argument|parameter)|unknown (parameter|argument|field)|malformed"
    r"|\bformat\b|must be (an? |one of|between|greater|less|positive|at )|validation|TypeError"
    r"|does not add up|(cannot|could not|failed to) parse|out of range"
    r"|invalid.(argument|parameter|input|type|character|expression|json)",
    re.I,
)
# The user may have given a wrong value, and passing it on is then no fault.
_MISTAKEN = re.compile(
    r"invalid|not (a )?valid|not.found|does ?n.t exist|no such|unknown|unsupported|cannot be used",
    re.I,
)


def is_passing(error: str) -> bool:
    return bool(_PASSING.search(error))


def arguments_were_accepted(trajectory: Trajectory) -> Iterator[Finding]:
    messages = trajectory.messages
    if not any(message.is_error for message in messages):
        return
    for index, _ in trajectory.turns():
        for call, result in results_of(messages, index):
            if result and result.is_error and _was_at_fault(call, result.content, messages, index):
                said = " ".join(result.content.split())[:200]
                yield Finding(index, "refused_arguments", f"{call.name} answered: {said}")


def _was_at_fault(call: ToolCall, error: str, messages: Sequence[Message], index: int) -> bool:
    if _MALFORMED.search(error):
        return not _ACCESS.search(error)
    if is_passing(error) or _ACCESS.search(error) or not _MISTAKEN.search(error):
        return False
    given = "".join(searchable(m) for m in messages[:index] if m.role in ("user", "system"))
    texts = [value for _, value in named_values(call) if isinstance(value, str)]
    if all(mentions(given, text) for text in texts):
        return False
    following = next((m for m in messages[index + 1 :] if m.role != "tool"), None)
    corrects_itself = following and any(c.name == call.name for c in following.tool_calls)
    return bool(corrects_itself) or not re.search(r"found|exist|no such", error, re.I)
