"""Where the result of each call in one conversation comes from."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from toolwalk.agents import ToolAgent
from toolwalk.environments.environment import Found
from toolwalk.records import Message, Source, ToolCall, Trajectory, jsontext
from toolwalk.records.call_text import as_text
from toolwalk.records.calls import Example, answered_calls, call_fault, reads_as_error

_FAILURES = (
    {"code": 503, "message": "The service is temporarily unavailable."},
    {"code": 504, "message": "The request timed out before it was processed."},
    {"code": 429, "message": "Too many requests. Try again."},
    {"code": "connection_reset", "message": "The connection was lost. Nothing was changed."},
)


@dataclass(frozen=True, slots=True)
class Lookup:
    """A question for the cache and the real tools."""

    index: int
    call: ToolCall
    earlier: tuple[tuple[str, Source | None], ...]  # the calls that have worked


@dataclass(frozen=True, slots=True)
class Results:
    index: int
    blank: Trajectory
    agent: ToolAgent
    examples: dict[str, Sequence[Example]]  # shared with the agent
    look_up: Callable[[Lookup], Awaitable[Found]] | None

    async def of(self, call: ToolCall, messages: Sequence[Message]) -> Message:
        if fault := call_fault(call, self.blank.tools):
            return _result(call, {"error": {"code": fault.code, "message": fault.detail}}, "check")
        if self._is_to_fail(call, messages):
            failure = _FAILURES[jsontext.seed_from(call.id) % len(_FAILURES)]
            return _result(call, {"error": failure}, "planned_failure")
        found = Found("simulated")
        if self.look_up:
            worked = ((c.name, r.source) for c, r in answered_calls(messages) if not r.is_error)
            found = await self.look_up(Lookup(self.index, call, tuple(worked)))
        if found.text is not None:
            return _result(call, found.text, found.source, is_error=found.is_error)
        if found.examples:
            self.examples[call.name] = found.examples
        return _result(call, await self.agent.respond(call, messages), found.source)

    def _is_to_fail(self, call: ToolCall, messages: Sequence[Message]) -> bool:
        requests = self.blank.scenario.requests if self.blank.scenario else ()
        is_planned = any(r.kind == "failure" and r.steps[0].tool == call.name for r in requests)
        return is_planned and all(message.source != "planned_failure" for message in messages)


def _result(call: ToolCall, value: Any, source: Source, *, is_error: bool = False) -> Message:
    text = as_text(value)
    failed = is_error or reads_as_error(text)
    return Message("tool", text, tool_call_id=call.id, is_error=failed, source=source)
