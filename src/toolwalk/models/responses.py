"""The Responses wire format, translated from and to that of Chat Completions."""

from typing import Any

from toolwalk.models import wire
from toolwalk.models.chat import ChatReply, Usage
from toolwalk.records import ToolCall


def request_body(chat: dict[str, Any], *, summary: bool) -> dict[str, Any]:
    body = {key: value for key, value in chat.items() if key != "seed"}
    body["input"] = [item for message in body.pop("messages") for item in _items(message)]
    body.setdefault("store", False)
    if "tools" in body:  # strict is the default here, and would make every parameter required
        body["tools"] = [
            {"type": "function", **t["function"], "strict": False} for t in body["tools"]
        ]
    if wanted := body.pop("response_format", None):
        body["text"] = {"format": {"type": wanted["type"], **wanted.get("json_schema", {})}}
    for name in ("max_tokens", "max_completion_tokens"):
        if name in body:
            body["max_output_tokens"] = body.pop(name)
    reasoning = {"effort": body.pop("reasoning_effort")} if "reasoning_effort" in body else {}
    if summary:
        reasoning["summary"] = "auto"
    return body | {"reasoning": reasoning | body.get("reasoning", {})} if reasoning else body


def _items(message: dict[str, Any]) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        output = {"call_id": message["tool_call_id"], "output": message["content"]}
        return [{"type": "function_call_output", **output}]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    text = [{"role": message["role"], "content": message["content"]}]
    return text + calls if message["content"] or not calls else calls


def parse_reply(response: Any) -> ChatReply:
    """Raise ValueError unless `response` is a finished or cut-off response."""
    try:
        if response.get("status") not in (None, "completed", "incomplete"):
            raise ValueError("the response did not finish")
        texts, thoughts, calls = [], [], []
        for item in response["output"]:
            if item["type"] == "message":
                texts += [part.get("text") or part.get("refusal", "") for part in item["content"]]
            elif item["type"] == "reasoning":
                thoughts += [
                    part["text"] for part in item.get("content") or item.get("summary") or ()
                ]
            elif item["type"] == "function_call":
                calls.append(
                    ToolCall(item.get("call_id", ""), item["name"], item["arguments"] or "{}")
                )
        cut_off = response.get("status") == "incomplete"
        message = wire.assistant_message(
            "".join(texts), "\n\n".join(thoughts), tuple(calls), cut_off=cut_off
        )
        usage = response.get("usage") or {}
        return ChatReply(
            message,
            Usage(
                int(usage.get("input_tokens") or 0),
                int(usage.get("output_tokens") or 0),
                int((usage.get("input_tokens_details") or {}).get("cached_tokens") or 0),
                int((usage.get("output_tokens_details") or {}).get("reasoning_tokens") or 0),
            ),
        )
    except (LookupError, TypeError, AttributeError):
        raise ValueError("the reply is not a response") from None
