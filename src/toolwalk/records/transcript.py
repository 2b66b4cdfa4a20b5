"""A conversation as text for a model to read. One line a message, so no text can forge a turn."""

from collections.abc import Sequence
from typing import Any

from toolwalk.records import jsontext
from toolwalk.records.conversation import Message


def json_line(message: Message, *, reasoning: bool = False) -> str:
    line: dict[str, Any] = {"role": message.role}
    if reasoning and message.reasoning:
        line["reasoning"] = message.reasoning
    if message.content or not message.tool_calls:
        line["content"] = message.content
    if message.tool_calls:
        line["calls"] = [f"{call.name}({call.arguments})" for call in message.tool_calls]
    return jsontext.encode(line).decode()


def spoken_lines(messages: Sequence[Message]) -> str:
    """What the user can see."""
    return "\n".join(
        json_line(Message(message.role, message.content))
        for message in messages
        if message.role in ("user", "assistant") and message.content
    )
