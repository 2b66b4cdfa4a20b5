"""Whether a call obeys its tool's definition. The tool agent and the checks share this."""

from collections.abc import Sequence

from toolwalk.records.conversation import Message, ToolCall
from toolwalk.records.schemas import violations
from toolwalk.records.tool import Tool
from toolwalk.records.verdict import Reason


def call_fault(call: ToolCall, tools: Sequence[Tool]) -> Reason | None:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return Reason("unknown_tool", f"There is no tool named '{call.name}'.")
    try:
        arguments = call.parse_arguments()
    except ValueError as error:
        return Reason("unparsable_arguments", f"Cannot parse arguments of {call.name}: {error}.")
    if broken := violations(arguments, tool.parameters):
        detail = "; ".join(broken[:5])
        return Reason("invalid_arguments", f"Invalid arguments for {call.name}: {detail}.")
    return None


def answered_calls(messages: Sequence[Message]) -> list[tuple[ToolCall, Message]]:
    """Each call with its result. An id is looked up in the latest turn, as logs reuse ids."""
    answered = []
    open_calls: list[ToolCall] = []
    for message in messages:
        if message.role == "assistant":
            open_calls = list(message.tool_calls)
        elif message.role == "tool":
            call = next((call for call in open_calls if call.id == message.tool_call_id), None)
            if call:
                open_calls.remove(call)
                answered.append((call, message))
    return answered


def tools_used(messages: Sequence[Message]) -> set[str]:
    """Names of the tools that gave a result other than an error."""
    return {call.name for call, result in answered_calls(messages) if not result.is_error}
