"""Formats with a row per conversation, and the trainer's own flag on each turn.

Arguments stay strings, and so do tools where the trainer allows: Arrow rewrites objects.
"""

from collections.abc import Collection
from typing import Any

from toolwalk.datasets.export.tokens.dialect import THINK_CLOSE, THINK_OPEN
from toolwalk.records import Message, ToolCall, Trajectory, jsontext

Row = dict[str, Any]


def tool_list(trajectory: Trajectory) -> list[Row]:
    return [tool.as_openai() for tool in trajectory.tools]


def with_thought(message: Message) -> str:
    thought = THINK_OPEN + message.reasoning + THINK_CLOSE if message.reasoning else ""
    return thought + message.content


def call_object(call: ToolCall) -> Row:
    return {"name": call.name, "arguments": call.arguments_object()}


def messages_row(trajectory: Trajectory, trained: Collection[int]) -> Row:
    messages = [message.as_openai(parsable=True) for message in trajectory.messages]
    for index, _ in trajectory.turns():
        messages[index]["weight"] = int(index in trained)
    return {"messages": messages, "tools": tool_list(trajectory)}


def axolotl_row(trajectory: Trajectory, trained: Collection[int]) -> Row:
    messages = [message.as_openai(parsable=True) for message in trajectory.messages]
    for index, _ in trajectory.turns():
        messages[index]["train"] = index in trained
    return {"messages": messages, "tools": jsontext.dumps(tool_list(trajectory))}


def swift_row(trajectory: Trajectory, trained: Collection[int]) -> Row:
    messages: list[Row] = []
    for index, message in enumerate(trajectory.messages):
        if message.role != "assistant":
            role = "tool_response" if message.role == "tool" else message.role
            messages.append({"role": role, "content": message.content})
            continue
        parts = [("tool_call", jsontext.dumps(call_object(call))) for call in message.tool_calls]
        if (text := with_thought(message)) or not parts:
            parts.insert(0, ("assistant", text))
        messages += [{"role": r, "content": c, "loss": index in trained} for r, c in parts]
    return {"messages": messages, "tools": jsontext.dumps(tool_list(trajectory))}
