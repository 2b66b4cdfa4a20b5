"""A small model as the assistant: one call at a time, under a grammar of the offered tools."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from toolwalk.planning.small_forms import arguments_form
from toolwalk.records import Message, Tool, ToolCall, jsontext
from toolwalk.records.schemas import closed_object
from toolwalk.records.wording import summary
from toolwalk.store.journal import JournalledModel

_ASKS_OR_DECLINES = re.compile(r"\?|\b(sorry|cannot|can't|unable|provide)\b", re.I)
_REASONING = {"type": "string", "maxLength": 200}
# Left free, it copies the example that cites a result, though there is none yet.
_FIRST_REASONING = {"type": "string", "pattern": r'^They want [^"\\\n]{1,190}$'}
_SAYING = closed_object(reasoning=_REASONING, message={"type": "string", "maxLength": 320})


async def small_turn(
    messages: Sequence[Message], tools: Sequence[Tool], model: JournalledModel
) -> Message:
    forms = {tool.name: arguments_form(tool) for tool in tools}
    calls = [closed_object(name={"const": name}, arguments=form) for name, form in forms.items()]
    has_results = any(message.role == "tool" for message in messages)
    reasoning = _REASONING if has_results else _FIRST_REASONING
    calling = closed_object(reasoning=reasoning, call={"anyOf": calls})
    listed = [f"{t.name}({', '.join(forms[t.name]['required'])}): {summary(t)}" for t in tools]
    rules = " ".join(message.content for message in messages if message.role == "system")
    *examples, opening = model.prompt("assistant_tools", rules=rules, tools=listed)
    first, *rest = (_as_text(message) for message in messages if message.role != "system")
    prompt = [*examples, Message("user", f"{opening.content}\n{first.content}"), *rest]
    ask = partial(model.ask, prompt, name="assistant_turn", temperature=0.1, check=_unfinished)
    if messages[-1].role == "tool":  # left free here, it calls tools that nobody asked for
        turn = await ask(_SAYING)
    else:
        turn = await ask({"anyOf": [calling, _SAYING]})
        # It tends to report the last result again, in place of acting on a new request.
        if tools and "message" in turn and not _ASKS_OR_DECLINES.search(turn["message"]):
            turn = await ask(calling)
    if call := turn.get("call"):
        made = ToolCall("", call["name"], jsontext.dumps(call["arguments"]))
        return Message("assistant", "", turn["reasoning"].strip(), (made,))
    return Message("assistant", turn["message"].strip(), turn["reasoning"].strip())


def _unfinished(turn: dict[str, Any]) -> str | None:
    """The grammar closes a string at its limit, in the middle of a word if need be."""
    limits = _SAYING["properties"]
    too_long = any(len(turn.get(key, "")) >= limits[key]["maxLength"] for key in limits)
    return "it ran on" if too_long else None


def _as_text(message: Message) -> Message:
    if message.role != "assistant":
        label = "Result" if message.role == "tool" else "Customer"
        return Message("user", f"{label}: {message.content}")
    turn: dict[str, Any] = {"reasoning": message.reasoning}
    for call in message.tool_calls[:1]:
        turn["call"] = {"name": call.name, "arguments": call.parse_arguments()}
    if "call" not in turn:
        turn["message"] = message.content
    return Message("assistant", jsontext.dumps(turn))
