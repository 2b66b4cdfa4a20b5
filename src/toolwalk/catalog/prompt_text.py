"""Tools that a dataset lists inside its system prompt: Hermes, glaive-v2 and ToolACE."""

import re
from typing import Any

from toolwalk.records import jsontext
from toolwalk.records.literals import loose_loads

_TAGGED = re.compile(r"<tools>\s*([\[{](?:(?!<tools>).)*?)\s*</tools>", re.S)
_FIRST_DEFINITION = re.compile(r'(?:\[\s*)?\{\s*"(?:name"\s*:|type"\s*:\s*"function")')
_BETWEEN = re.compile(r"[\s,]*")
# These teach the dataset's own call syntax, which the trained model's template replaces.
_SYNTAX_LESSON = re.compile(r"</?tools>|tool_call>|func(?:_name)?1\(|NO other text")
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+")


def split_off_tools(prompt: str) -> tuple[list[Any], str] | None:
    """The definitions and the rest of the prompt, or None if it lists no tools."""
    if tagged := _TAGGED.search(prompt):
        found = _values(tagged[1])
        start, end = tagged.span()
    elif '"description"' in prompt and (first := _FIRST_DEFINITION.search(prompt)):
        found, end = _json_run(prompt, first.start())
        start = first.start()
        flat = [d for value in found for d in (value if isinstance(value, list) else [value])]
        if not any(isinstance(d, dict) and d.keys() & {"parameters", "function"} for d in flat):
            return None
    else:
        return None
    before = prompt[:start].strip()
    if _SYNTAX_LESSON.search(before):
        before = " ".join(s for s in _SENTENCE_END.split(before) if not _SYNTAX_LESSON.search(s))
    after = (p for p in prompt[end:].lstrip(". \n").split("\n\n") if not _SYNTAX_LESSON.search(p))
    return found, "\n\n".join([before, *after]).strip()


def _values(text: str) -> list[Any]:
    try:
        return [loose_loads(text)]
    except ValueError:
        return [loose_loads(line) for line in text.splitlines() if line.strip()]


def _json_run(text: str, at: int) -> tuple[list[Any], int]:
    """The JSON values that follow each other from `at` on."""
    values: list[Any] = []
    while (gap := _BETWEEN.match(text, at)) and _FIRST_DEFINITION.match(text, gap.end()):
        try:
            value, at = jsontext.DECODER.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            break
        values.append(value)
    return values, at


def system_texts(row: dict[str, Any]) -> list[str]:
    turns = row.get("conversations") or row.get("messages")
    first = turns[0] if isinstance(turns, list) and turns and isinstance(turns[0], dict) else {}
    is_system = str(first.get("from") or first.get("role")).lower() == "system"
    texts = [row.get("system"), is_system and (first.get("value") or first.get("content"))]
    return [text for text in texts if isinstance(text, str)]
