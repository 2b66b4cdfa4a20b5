"""Messages, and the trajectory that holds them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from toolwalk.records import jsontext
from toolwalk.records.scenario import Scenario
from toolwalk.records.tool import Tool

# A fallback is simulated because the real tool failed. A check refused the call as malformed.
Source = Literal["simulated", "real", "cache", "fallback", "planned_failure", "check"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is the text that the model wrote, which need not be valid JSON."""

    id: str
    name: str
    arguments: str

    def parse_arguments(self) -> dict[str, Any]:
        """Raise ValueError unless the arguments are a JSON object."""
        arguments = jsontext.loads(self.arguments)
        if not isinstance(arguments, dict):
            raise ValueError("not a JSON object")
        return arguments

    def arguments_object(self) -> dict[str, Any]:
        """For a reader that takes nothing but an object: broken arguments are wrapped in one."""
        try:
            return self.parse_arguments()
        except ValueError:
            return {"unparsable": self.arguments}

    def _text(self, parsable: bool) -> str:
        broken = parsable and not self.arguments_parse()
        return jsontext.dumps(self.arguments_object()) if broken else self.arguments

    def arguments_parse(self) -> bool:
        try:
            self.parse_arguments()
        except ValueError:
            return False
        return True


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None  # on a tool's result
    cut_off: bool = False  # the model was stopped before it finished
    is_error: bool = False  # on a tool's result
    source: Source | None = None  # on a synthesized result

    def as_openai(self, *, parsable: bool = False) -> dict[str, Any]:
        """Servers and trainers parse every call, so `parsable` wraps broken arguments."""
        message: dict[str, Any] = {"role": self.role, "content": self.content}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call._text(parsable)},
                }
                for call in self.tool_calls
            ]
        if self.tool_call_id is not None:
            message["tool_call_id"] = self.tool_call_id
        return message


@dataclass(frozen=True, slots=True)
class Trajectory:
    id: str
    tools: tuple[Tool, ...]
    messages: tuple[Message, ...]
    scenario: Scenario | None = None
    stop_reason: str | None = None

    def turns(self) -> Iterator[tuple[int, Message]]:
        """Each assistant message with its index in `messages`."""
        return ((i, m) for i, m in enumerate(self.messages) if m.role == "assistant")

    def calls(self) -> Iterator[tuple[int, ToolCall]]:
        """Each call with the index of the message that makes it."""
        return ((i, call) for i, message in self.turns() for call in message.tool_calls)
