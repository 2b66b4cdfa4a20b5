"""One entry of a conversation, in whichever dialect, as the messages that it stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from toolwalk.records import ToolCall
from toolwalk.records.call_text import (
    as_text,
    call_from,
    calls_in_json,
    split_tagged_calls,
)
from toolwalk.records.literals import loose_loads

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "ai", "model", "bot"), "assistant"),
    **dict.fromkeys(("function_call", "tool_call"), "calls"),
    **dict.fromkeys(("tool", "function", "observation", "ipython"), "tool"),
    **dict.fromkeys(("tool_response", "function_response", "function_call_output"), "tool"),
}
_TEXT_PARTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
_FLAGS = ("weight", "train", "loss", "loss_weight")
_THOUGHT = re.compile(r"\s*<think>(.*?)(</think>\s*|\Z)", re.S)


@dataclass(slots=True)
class Entry:
    role: str
    origin: int  # its index in the row's own list
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    call_id: str = ""
    tool: str = ""
    is_error: bool = False
    cut_off: bool = False
    masked: bool = False
    is_fragment: bool = False  # the format spreads one turn over several entries


def is_entry(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"role", "from"})


def entries_of(written: Any, origin: int) -> Iterator[Entry]:
    """Raise ValueError if it is not a message that toolwalk can hold."""
    if isinstance(written, str) and written.startswith("{"):
        written = loose_loads(written)
    if not isinstance(written, dict):
        raise ValueError("it is not an object")
    label = str(written.get("role") or written.get("from") or written.get("type")).strip().lower()
    if label == "reasoning":
        parts = written.get("content") or written.get("summary") or []
        yield Entry("assistant", origin, reasoning=_text_of(parts), is_fragment=True)
        return
    if label not in _ROLES:
        raise ValueError(f"its role is '{label}', and not system, user, assistant or tool")
    content = next(
        (written[k] for k in ("content", "value", "output", "text") if k in written), None
    )
    entry = Entry(_ROLES[label], origin, is_fragment=written.get("type") == "message")
    if entry.role == "tool":
        yield _result(written, content, origin)
        return
    if isinstance(content, list):
        yield from _read_parts(content, entry)
    elif content is not None:
        entry.text = as_text(content)
    if entry.role in ("assistant", "calls"):
        _finish_turn(entry, written)
    if entry.role != "user" or entry.text or not (isinstance(content, list) and content):
        yield entry


def _result(written: dict[str, Any], content: Any, origin: int) -> Entry:
    is_parts = isinstance(content, list) and content and all(map(_is_part, content))
    text = _text_of(content) if is_parts else "" if content is None else as_text(content)
    call_id = written.get("tool_call_id") or written.get("tool_use_id") or written.get("call_id")
    is_error = written.get("is_error") is True or written.get("status") == "error"
    name = str(written.get("name") or "")
    return Entry("tool", origin, text, call_id=str(call_id or ""), tool=name, is_error=is_error)


def _is_part(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_text = value.get("type") in _TEXT_PARTS and bool(value.keys() & {"text", "value"})
    return is_text or (value.get("type") in ("image", "image_url") and len(value) <= 3)


def _text_of(parts: Any) -> str:
    entry = Entry("", 0)
    for _ in _read_parts(parts if isinstance(parts, list) else [parts], entry):
        pass
    return entry.text


def _read_parts(parts: list[Any], entry: Entry) -> Iterator[Entry]:
    """Fill `entry`, and yield the results that Anthropic puts inside a user message."""
    texts, thoughts = [], []
    for part in parts:
        part = part if isinstance(part, dict) else {"text": part}
        kind = part.get("type", "text")
        value = next(
            (part[k] for k in ("text", "value", kind) if isinstance(k, str) and k in part), ""
        )
        if kind in _TEXT_PARTS:
            texts.append(as_text(value))
        elif kind in ("reasoning", "thinking"):
            thoughts.append(as_text(value))
        elif kind in ("tool_use", "tool_call"):
            entry.calls += [call_from(part)] if "name" in part else calls_in_json(as_text(value))
        elif kind == "tool_result":
            yield _result(part, part.get("content"), entry.origin)
        elif kind != "redacted_thinking":
            raise ValueError(f"it holds a part of type '{kind}', and only text can be judged")
    entry.text, entry.reasoning = "\n".join(texts), "\n".join(thoughts)


def _finish_turn(entry: Entry, written: dict[str, Any]) -> None:
    fields = (written.get(key) for key in ("reasoning_content", "reasoning", "thinking"))
    entry.reasoning = next((f for f in fields if f and isinstance(f, str)), entry.reasoning)
    if thought := _THOUGHT.match(entry.text):
        entry.reasoning = entry.reasoning or thought[1].strip()
        entry.text, entry.cut_off = entry.text[thought.end() :], not thought[2]
    entry.text = entry.text or as_text(written.get("refusal") or "")
    calls = written.get("tool_calls") or written.get("function_call") or []
    calls = loose_loads(calls) if isinstance(calls, str) else calls
    entry.calls += map(call_from, calls if isinstance(calls, list) else [calls])
    if entry.role == "calls":
        if "name" in written and not entry.text:
            entry.calls.append(call_from(written))
        elif entry.text.lstrip().startswith(("{", "[")) or "<tool_call>" not in entry.text:
            entry.text, entry.calls = "", entry.calls + calls_in_json(entry.text)
        else:
            entry.text, entry.calls = split_tagged_calls(entry.text)
        entry.role, entry.is_fragment = "assistant", True
    stop = written.get("finish_reason") or written.get("stop_reason") or written.get("status")
    entry.cut_off |= stop in ("length", "max_tokens", "content_filter", "incomplete")
    flags = (str(written[key]).lower() for key in _FLAGS if written.get(key) is not None)
    entry.masked = written.get("masked") is True or any(f in ("0", "0.0", "false") for f in flags)
