"""Calls and results that a dataset writes as text. An unreadable call stays a broken one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from toolwalk.records import jsontext
from toolwalk.records.conversation import ToolCall
from toolwalk.records.literals import loose_loads

_TAGGED_CALL = re.compile(r"<(tool_call|functioncall)>(.*?)(?:</\1>|(?=<\1>)|\Z)", re.S)
_TAGGED_RESULT = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.S)
_QUOTED_ARGUMENTS = re.compile(r"""(\{.*?"arguments"\s*:\s*)'(.*)'\s*\}""", re.S)
_NAME = re.compile(r"""["']name["']\s*:\s*["']([^"']*)""")
_BRACKETED = re.compile(r"\[[^\[\](){}\"'\n]+\(.*\)\s*\]", re.S)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.dumps(value)


def call_from(written: Any) -> ToolCall:
    """From an object in OpenAI's, Anthropic's or a dataset's form."""
    if not isinstance(written, dict):
        raise ValueError("a call is not an object")
    inner = written
    while isinstance(inner.get("function"), dict):
        inner = inner["function"]
    keys = ("arguments", "parameters", "input", "args")
    arguments: Any = next((inner[key] for key in keys if inner.get(key) not in (None, "")), {})
    if "name" not in inner and isinstance(arguments, dict) and "name" in arguments:
        arguments = dict(arguments)  # many Hermes rows close a brace too late
        inner = {"name": arguments.pop("name")}
    identifier = written.get("call_id") or written.get("id") or ""
    return ToolCall(str(identifier), str(inner.get("name") or ""), as_text(arguments))


def calls_in_json(text: str) -> list[ToolCall]:
    text = text.strip().removeprefix("\\n").removesuffix("\\n")
    if quoted := _QUOTED_ARGUMENTS.fullmatch(text):  # glaive: JSON inside single quotes
        text = f"{quoted[1]}{jsontext.dumps(quoted[2].replace(chr(92) + chr(39), chr(39)))}}}"
    try:
        written = loose_loads(text)
        return [call_from(call) for call in (written if isinstance(written, list) else [written])]
    except ValueError:
        name = _NAME.search(text)
        return [ToolCall("", name[1] if name else "unnamed", text)]


def split_tagged_calls(text: str) -> tuple[str, list[ToolCall]]:
    calls = [call for tag in _TAGGED_CALL.finditer(text) for call in calls_in_json(tag[2])]
    rest = _TAGGED_CALL.sub("", text).strip()
    return ("" if not rest.replace("\\n", "").strip() else rest, calls) if calls else (text, [])


def bracketed_calls(text: str, names: Sequence[str]) -> list[ToolCall]:
    """ToolACE's `[Tide Table(port="Brest"), Other()]`. Names may hold spaces and brackets."""
    text = text.strip()
    starts_with_name = text.endswith("]") and text.startswith(tuple(f"[{name}(" for name in names))
    if not (starts_with_name or _BRACKETED.fullmatch(text)):
        return []
    calls, rest = [], text[1:-1].strip()
    while rest:
        known = [name for name in names if rest.startswith(f"{name}(")]
        name = max(known, key=len) if known else rest.partition("(")[0]
        written, *_ = _split_outside_brackets(rest[len(name) :])
        rest = rest[len(name) + len(written) + 1 :].strip()
        calls.append(ToolCall("", name.strip(), _keyword_arguments(written.strip()[1:-1])))
    return calls


def _keyword_arguments(text: str) -> str:
    with suppress(ValueError):
        pairs = (part.split("=", 1) for part in _split_outside_brackets(text) if part.strip())
        return jsontext.dumps({name.strip(" \"'"): loose_loads(value) for name, value in pairs})
    return text


def _split_outside_brackets(text: str) -> Iterator[str]:
    depth = start = 0
    for token in re.finditer(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\[\](){},]""", text, re.S):
        depth += (token[0] in "[({") - (token[0] in "])}")
        if token[0] == "," and depth == 0:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]


def split_results(text: str, waiting: int) -> list[str]:
    """One message can hold the results of several calls."""
    if "</tool_response>" in text and (waiting > 1 or text.lstrip().startswith("<tool_response>")):
        tagged = text if text.lstrip().startswith("<tool_response>") else f"<tool_response>{text}"
        return [result.strip() for result in _TAGGED_RESULT.findall(tagged)]
    if waiting > 1:
        with suppress(ValueError):
            if isinstance(results := loose_loads(text), list) and len(results) == waiting:
                return [as_text(result) for result in results]
    return [text]
