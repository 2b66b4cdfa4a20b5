"""Where each format keeps a row's messages, system prompt and tools."""

import re
from dataclasses import dataclass
from typing import Any

from toolwalk.catalog.definitions import parsed_if_text
from toolwalk.datasets.imports.entries import is_entry

EXPECTED = (
    "Expected conversations: OpenAI messages or Responses items, Anthropic messages, ShareGPT, "
    "Hermes, glaive-v2, xLAM, ToolACE, ToolMind, tau-bench, Seal-Tools or a toolwalk export. "
    "For any other format, give a mapping function (--map)."
)

_LISTS = ("messages", "conversations", "conversation", "traj", "prompt", "input", "items")
_GLAIVE_SPEAKER = re.compile(
    r"(?:\A|\n\n+|(?<=<\|endoftext\|>))\s*(USER|ASSISTANT|FUNCTION RESPONSE): ?"
)
_GLAIVE_ROLES = {"USER": "user", "ASSISTANT": "assistant", "FUNCTION RESPONSE": "tool"}


@dataclass(slots=True)
class Layout:
    entries: list[Any]
    system: Any = None
    tools: Any = None  # None: the row does not say
    calls_in_text: bool = False
    is_logged: bool = False  # a request with its response
    last_turn_only: bool = False


def layout_of(row: Any) -> Layout:
    """Raise ValueError if the row is in no known format."""
    if isinstance(row, list):
        return Layout(row)
    if not isinstance(row, dict):
        raise ValueError("not a conversation")
    request = _unwrapped(row.get("request") or row.get("body")) or row
    if request.get("previous_response_id"):
        raise ValueError("its history is on the provider's server (previous_response_id)")
    layout = _flat_layout(request) or _listed_layout(request)
    layout.system = layout.system or request.get("system") or request.get("instructions")
    listed = (place.get(key) for place in (request, row) for key in ("tools", "functions"))
    layout.tools = next((tools for tools in listed if tools is not None), None)
    if reply := _reply_in(row):
        layout.entries = layout.entries + reply
        layout.is_logged = True
    return layout


def _unwrapped(value: Any) -> dict[str, Any]:
    """Logs keep a body as JSON text, or under `body`."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = parsed_if_text(value)
        except ValueError:
            return {}
    if not isinstance(value, dict):
        return {}
    return _unwrapped(value.get("body")) or value


def _flat_layout(row: dict[str, Any]) -> Layout | None:
    if isinstance(row.get("chat"), str):
        _, *parts = _GLAIVE_SPEAKER.split(row["chat"])
        entries = [
            {"role": _GLAIVE_ROLES[speaker], "content": text.replace("<|endoftext|>", "").strip()}
            for speaker, text in zip(parts[::2], parts[1::2], strict=True)
        ]
        system = str(row.get("system") or "").removeprefix("SYSTEM:").strip()
        return Layout(entries, system, calls_in_text=True)
    if "query" in row and "answers" in row:
        turn = {"role": "assistant", "tool_calls": parsed_if_text(row["answers"])}
        return Layout([{"role": "user", "content": row["query"]}, turn])
    return None


def _listed_layout(row: dict[str, Any]) -> Layout:
    for key in _LISTS:
        entries = row.get(key)
        if isinstance(entries, str) and entries.lstrip().startswith("[{"):
            entries = parsed_if_text(entries)
        if key == "input" and isinstance(entries, str) and "model" in row:
            entries = [{"role": "user", "content": entries}]
        if isinstance(entries, list):
            is_sharegpt = any(isinstance(entry, dict) and "from" in entry for entry in entries)
            last_only = key == "prompt" or (key == "conversations" and _is_toolmind(entries))
            return Layout(entries, calls_in_text=is_sharegpt, last_turn_only=last_only)
    keys = ", ".join(list(row)[:6]) or "none"
    raise ValueError(f"not a conversation (its keys are {keys})")


def _is_toolmind(entries: list[Any]) -> bool:
    """Its rows train the last turn only, which alone has reasoning; its calls have no ids."""
    turns = [e for e in entries if isinstance(e, dict) and e.get("role") == "assistant"]
    if not turns or turns[-1] is not entries[-1]:
        return False
    thinks = [str(turn.get("content")).lstrip().startswith("<think>") for turn in turns]
    calls = [c for t in turns if isinstance(t.get("tool_calls"), list) for c in t["tool_calls"]]
    bare_calls = calls and all(isinstance(c, dict) and c.keys() == {"function"} for c in calls)
    return not any(thinks[:-1]) and (thinks[-1] or bool(bare_calls))


def _reply_in(row: dict[str, Any]) -> list[Any]:
    """The entries of a logged response."""
    written = row.get("response") or row.get("completion")
    response = _unwrapped(written) or row
    choices, output = response.get("choices"), response.get("output")
    if isinstance(choices, list) and choices and isinstance(choice := choices[0], dict):
        message = _unwrapped(choice.get("message"))
        return [{"role": "assistant", "finish_reason": choice.get("finish_reason"), **message}]
    if isinstance(output, list):
        return output
    for reply in (response if response is not row else None, output, response.get("message")):
        if is_entry(reply):
            return [reply]
    if isinstance(written, str) and response is row:
        return [{"role": "assistant", "content": written}]
    if isinstance(written, dict) and "content" in written:
        return [{"role": "assistant", **written}]
    return written if isinstance(written, list) else []
