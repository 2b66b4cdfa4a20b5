"""The Chat Completions wire format, and the ways in which servers bend it."""

import json
import re
from typing import Any

import orjson

from toolwalk.models.chat import ChatReply, Usage
from toolwalk.records import Message, Schema, ToolCall, jsontext

_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)
_STRICT_KEYWORDS = {
    "type",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "description",
}


def response_format(name: str, schema: Schema) -> dict[str, Any]:
    definition = {"name": name, "schema": schema, "strict": _is_strict(schema)}
    return {"type": "json_schema", "json_schema": definition}


def _is_strict(schema: Any) -> bool:
    """Whether strict mode is sure to take `schema`. Other schemas are sent as advice."""
    if not isinstance(schema, dict) or schema.keys() - _STRICT_KEYWORDS:
        return False
    match schema.get("type"):
        case "object":
            properties = schema.get("properties", {})
            return (
                schema.get("additionalProperties") is False
                and set(schema.get("required", ())) == set(properties)
                and all(map(_is_strict, properties.values()))
            )
        case "array":
            return _is_strict(schema.get("items"))
    return isinstance(schema.get("type"), str)


def wire_message(message: Message, *, reasoning: bool = False) -> dict[str, Any]:
    wire = message.as_openai(parsable=True)
    wire.pop("reasoning_content", None)
    if reasoning and message.role == "assistant":
        wire["reasoning_content"] = message.reasoning
    return wire


def parse_body(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:  # half a surrogate pair, NaN, or a token cut inside a character
        lenient = json.loads(body.decode(errors="replace"))
        return json.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))


def parse_reply(completion: Any) -> ChatReply:
    """Raise ValueError unless `completion` is a chat completion."""
    try:
        choice = completion["choices"][0]
        message = choice["message"]
        finish = choice.get("finish_reason")
        if finish == "error" or choice.get("error"):
            raise ValueError("the reply reports an error")
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        reply = assistant_message(
            _text_of(message.get("content")) or _text_of(message.get("refusal")),
            reasoning if isinstance(reasoning, str) else "",
            tuple(map(_parse_call, message.get("tool_calls") or ())),
            cut_off=finish in ("length", "content_filter"),
        )
        return ChatReply(reply, _parse_usage(completion.get("usage") or {}))
    except (LookupError, TypeError, AttributeError):
        raise ValueError("the reply is not a chat completion") from None


def assistant_message(
    content: str, reasoning: str, calls: tuple[ToolCall, ...], *, cut_off: bool
) -> Message:
    """Move reasoning that came inside the text to its own field."""
    is_json = content.lstrip().startswith("{")  # then a tag in it is data
    if thinking := _THINKING.match(content):
        reasoning, content = reasoning or thinking[1], content[thinking.end() :]
    elif "</think>" in content and "<think>" not in content and not (reasoning or is_json):
        reasoning, _, content = content.partition("</think>")
    return Message("assistant", content.strip(), reasoning.strip(), calls, cut_off=cut_off)


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    if not isinstance(content, str | None):
        raise TypeError
    return content or ""


def _parse_call(call: dict[str, Any]) -> ToolCall:
    function = call["function"]
    arguments = function.get("arguments")
    if arguments in (None, ""):  # how many servers write a call without arguments
        arguments = {}
    text = arguments if isinstance(arguments, str) else jsontext.dumps(arguments)
    return ToolCall(str(call.get("id") or ""), str(function.get("name") or ""), text)


def _parse_usage(usage: dict[str, Any]) -> Usage:
    return Usage(
        int(usage.get("prompt_tokens") or 0),
        int(usage.get("completion_tokens") or 0),
        int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
        int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0),
    )
