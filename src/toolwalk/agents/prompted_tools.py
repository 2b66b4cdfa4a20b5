"""Tool use for a model without native calls: tools go in the prompt, and calls come as JSON."""

from collections.abc import Sequence
from typing import Any

from toolwalk.records import Message, Tool, ToolCall, jsontext
from toolwalk.records.schemas import closed_object
from toolwalk.store.journal import JournalledModel

_TEXT = {"type": "string"}


async def prompted_turn(
    messages: Sequence[Message], tools: Sequence[Tool], model: JournalledModel
) -> Message:
    call = closed_object(name=_TEXT, arguments={"type": "object"})
    schema = closed_object(reasoning=_TEXT, calls={"type": "array", "items": call}, message=_TEXT)
    rules = "\n\n".join(message.content for message in messages if message.role == "system")
    prompt = model.prompt("assistant_tools", rules=rules, tools=tools)
    turn = await model.ask([*prompt, *_as_text(messages)], schema, name="assistant_turn")
    calls = tuple(ToolCall("", c["name"], jsontext.dumps(c["arguments"])) for c in turn["calls"])
    return Message("assistant", turn["message"].strip(), turn["reasoning"].strip(), calls)


def _as_text(messages: Sequence[Message]) -> list[Message]:
    """Strictly alternating user and assistant messages, as some templates demand."""
    history: list[Message] = []
    for message in messages:
        if message.role == "assistant":
            calls = [{"name": c.name, "arguments": _arguments(c)} for c in message.tool_calls]
            turn = {"reasoning": message.reasoning, "calls": calls, "message": message.content}
            history.append(Message("assistant", jsontext.dumps(turn)))
        elif message.role != "system":
            text = f"Result: {message.content}" if message.role == "tool" else message.content
            if history and history[-1].role == "user":
                text = f"{history.pop().content}\n{text}"
            history.append(Message("user", text))
    return history


def _arguments(call: ToolCall) -> Any:
    return call.parse_arguments() if call.arguments_parse() else call.arguments
