"""One row as a conversation in toolwalk's own records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from toolwalk.catalog.definitions import definitions_in, parsed_if_text, tool_from
from toolwalk.catalog.names import distinctly_named
from toolwalk.catalog.prompt_text import split_off_tools
from toolwalk.datasets.imports.entries import Entry, entries_of
from toolwalk.datasets.imports.layouts import Layout, layout_of
from toolwalk.datasets.imports.seal_instances import as_conversation, is_instance
from toolwalk.records import Message, Tool, ToolCall, jsontext
from toolwalk.records.call_text import bracketed_calls, split_results, split_tagged_calls
from toolwalk.records.calls import reads_as_error

_ID_KEYS = ("id", "uuid", "conversation_id", "sample_id", "task_id", "custom_id")


class NoTools(ValueError):
    """The row has calls, and nothing to check them against."""


@dataclass(slots=True)
class Imported:
    id: str
    tools: tuple[Tool, ...]
    messages: list[Message]
    masks: dict[int, str] = field(default_factory=dict)  # by message: the reason's code
    labels: dict[int, int] = field(default_factory=dict)  # for audits only
    is_logged: bool = False
    last_turn_only: bool = False


def conversation_from(row: Any, fallback_id: str, given_tools: tuple[Tool, ...]) -> Imported:
    """Raise ValueError with what is wrong with the row."""
    if is_instance(row):
        row, given_tools = as_conversation(row, given_tools), ()
    layout = layout_of(row)
    entries = _entries(layout)
    tools, from_prompt = _tools_of(layout, entries)
    tools = tools or given_tools
    if layout.calls_in_text or from_prompt or any(entry.role == "tool" for entry in entries):
        _read_calls_in_text(entries, tools, always=layout.calls_in_text or from_prompt)
    entries = _joined(entries)
    if not any(entry.role == "assistant" for entry in entries) and not _is_request(entries):
        raise ValueError("it has no user or assistant message")
    if not tools and layout.tools is None and any(entry.calls for entry in entries):
        raise NoTools("it has calls but no tool definitions. Give them with --tools")
    fields = row if isinstance(row, dict) else {}
    made = Imported(_id_of(fields) or fallback_id, tools, [])
    made.is_logged, made.last_turn_only = layout.is_logged, layout.last_turn_only
    _add_messages(made, entries, _labels_of(fields), _masks_of(fields))
    return made


def _is_request(entries: list[Entry]) -> bool:
    return any(entry.role == "user" for entry in entries)


def _entries(layout: Layout) -> list[Entry]:
    entries: list[Entry] = []
    if layout.system:
        entries += entries_of({"role": "system", "content": layout.system}, -1)
    for origin, written in enumerate(layout.entries):
        try:
            entries += entries_of(written, origin)
        except ValueError as error:
            raise ValueError(f"message {origin}: {error}") from None
    return entries


@lru_cache(maxsize=256)
def _read_tools(written: bytes) -> tuple[Tool, ...]:
    definitions = definitions_in(parsed_if_text(jsontext.loads(written.decode())) or [])
    # A provider's built-in tool, such as web search, has only a type.
    own = (d for d in definitions if not (isinstance(d, dict) and _is_built_in(d)))
    return distinctly_named(map(tool_from, own))


def _is_built_in(definition: dict[str, Any]) -> bool:
    named = definition.keys() & {"name", "api_name", "function"}
    return not named and definition.get("type", "function") != "function"


def _tools_of(layout: Layout, entries: list[Entry]) -> tuple[tuple[Tool, ...], bool]:
    """The tools, and whether the system prompt listed them, which it then no longer does."""
    tools = _read_tools(jsontext.encode(layout.tools)) if layout.tools else ()
    if (
        not entries
        or entries[0].role != "system"
        or not (listed := split_off_tools(entries[0].text))
    ):
        return tools, False
    if tools and not layout.calls_in_text and "<tools>" not in entries[0].text:
        return tools, False
    entries[0].text = listed[1]
    if not listed[1]:
        del entries[0]
    return tools or _read_tools(jsontext.encode(listed[0])), True


def _read_calls_in_text(entries: list[Entry], tools: Sequence[Tool], *, always: bool) -> None:
    """Where calls have a field of their own, such text is a call only if a result follows."""
    names = [tool.original_name or tool.name for tool in tools]
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        if entry.role == "user" and always and entry.text.lstrip().startswith("<tool_response>"):
            entry.role = "tool"
        answered = following is not None and following.role == "tool"
        if entry.role == "assistant" and not entry.calls and (always or answered):
            if tools and (calls := bracketed_calls(entry.text, names)):
                entry.text, entry.calls = "", calls
            else:
                entry.text, entry.calls = split_tagged_calls(entry.text)


def _joined(entries: list[Entry]) -> list[Entry]:
    joined: list[Entry] = []
    for entry in entries:
        last = joined[-1] if joined and joined[-1].role == entry.role == "assistant" else None
        if not (last and (entry.is_fragment or last.is_fragment)):
            joined.append(entry)
            continue
        last.text = "\n".join(filter(None, (last.text, entry.text)))
        last.reasoning = "\n".join(filter(None, (last.reasoning, entry.reasoning)))
        last.calls += entry.calls
        last.masked |= entry.masked
        last.cut_off |= entry.cut_off
    return joined


def _add_messages(
    made: Imported, entries: list[Entry], labels: dict[int, int], masks: set[int]
) -> None:
    renamed = {t.original_name: t.name for t in reversed(made.tools) if t.original_name}
    renamed = {old: new for old, new in renamed.items() if all(t.name != old for t in made.tools)}
    waiting: list[tuple[ToolCall, ToolCall]] = []  # as written, and as kept
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        index = len(made.messages)
        if entry.role == "tool":
            is_last = not (following and following.role == "tool")
            share = len(waiting) if is_last and not entry.call_id else 1
            for text in split_results(entry.text, share):
                made.messages.append(_result(entry, text, waiting))
        elif entry.role == "assistant":
            calls = _kept_calls(entry.calls, renamed, index)
            waiting = list(zip(entry.calls, calls, strict=True))
            turn = Message("assistant", entry.text, entry.reasoning, calls, cut_off=entry.cut_off)
            made.messages.append(turn)
            if entry.masked or entry.origin in masks:
                made.masks[index] = "masked_in_source"
            if entry.origin in labels:
                made.labels[index] = labels[entry.origin]
        else:
            made.messages.append(Message("user" if entry.role == "user" else "system", entry.text))


def _kept_calls(calls: list[ToolCall], renamed: dict[str, str], index: int) -> tuple[ToolCall, ...]:
    kept: dict[str, ToolCall] = {}
    for number, call in enumerate(calls):
        identifier = call.id if call.id and call.id not in kept else f"c{index:05}{number:03}"
        kept[identifier] = ToolCall(identifier, renamed.get(call.name, call.name), call.arguments)
    return tuple(kept.values())


def _result(entry: Entry, text: str, waiting: list[tuple[ToolCall, ToolCall]]) -> Message:
    if not waiting:
        raise ValueError(f"message {entry.origin} is a result that answers no call")
    by_id = (pair for pair in waiting if entry.call_id and pair[0].id == entry.call_id)
    by_name = (pair for pair in waiting if pair[0].name == entry.tool)
    pair = next(by_id, None) or next(by_name, waiting[0])
    waiting.remove(pair)
    return Message(
        "tool", text, "", (), pair[1].id, is_error=entry.is_error or reads_as_error(text)
    )


def _id_of(row: dict[str, Any]) -> str:
    found = next((str(row[key]) for key in _ID_KEYS if row.get(key) not in (None, "")), "")
    return f"{found}-{row['trial']}" if found and "trial" in row and "id" not in row else found


def _labels_of(row: dict[str, Any]) -> dict[int, int]:
    try:
        labels = parsed_if_text(row.get("step_labels")) or {}
        return {int(index): int(label) for index, label in labels.items() if label is not None}
    except (AttributeError, TypeError, ValueError):
        raise ValueError("step_labels should map message indexes to 1, 0 or -1") from None


def _masks_of(row: dict[str, Any]) -> set[int]:
    """From the `records` format."""
    verdicts = row.get("verdicts")
    listed = (v for v in verdicts if isinstance(v, dict)) if isinstance(verdicts, list) else ()
    return {
        v["message"] for v in listed if isinstance(v.get("message"), int) and not v.get("train")
    }
