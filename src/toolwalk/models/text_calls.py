"""Calls that come back as text, because the server's parser missed them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from toolwalk.records import Message, Tool, ToolCall, jsontext
from toolwalk.records.call_text import calls_in_json, split_tagged_calls
from toolwalk.records.schemas import properties_of, type_of

_FUNCTION = re.compile(
    r"(?:<tool_call>\s*)?<function=([^>\s]+)>(.*?)</function>(?:\s*</tool_call>)?", re.S
)
_PARAMETER = re.compile(r"<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>", re.S)
_BARE = re.compile(r"(?:\[TOOL_CALLS\]|<\|python_tag\|>|```json)?\s*([\[{].*?)(?:```)?", re.S)


def with_text_calls_read(message: Message, tools: Sequence[Tool]) -> Message:
    text = message.content
    if message.tool_calls or not tools or "`<" in text:  # markup in backticks is being quoted
        return message
    if tags := _FUNCTION.findall(text):
        calls = [_from_tags(name, inside, tools) for name, inside in tags]
        text = _FUNCTION.sub("", text).strip()
    elif "<tool_call>" in text:
        text, calls = split_tagged_calls(text)
    elif (bare := _BARE.fullmatch(text)) and re.search(r'"(arguments|parameters)"\s*:', text):
        text, calls = "", calls_in_json(bare[1])
        if not all(any(tool.name == call.name for tool in tools) for call in calls):
            return message  # an answer in JSON
    else:
        return message
    return replace(message, content=text, tool_calls=tuple(calls))


def _from_tags(name: str, inside: str, tools: Sequence[Tool]) -> ToolCall:
    if inside.strip().startswith("{"):
        return ToolCall("", name, inside.strip())
    fields = next((properties_of(tool.parameters) for tool in tools if tool.name == name), {})
    arguments = dict(_PARAMETER.findall(inside))
    for key, text in arguments.items():
        if type_of(fields.get(key, {})) not in ("string", ""):
            with suppress(ValueError):
                arguments[key] = jsontext.loads(text)
    return ToolCall("", name, jsontext.dumps(arguments))
