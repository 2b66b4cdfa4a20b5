"""Turns that are malformed, whatever their context."""

import re
from collections.abc import Iterator

from toolwalk.records import Finding, Trajectory
from toolwalk.records.calls import call_fault

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_MARKUP = re.compile(
    r"</?(?:tool_call|tool_response|tool_use|function_?calls?|think|invoke)\b[^<>\n]{0,80}>"
    r"|<function=|<[|\uff5c][\w\u2581 ]{2,40}[|\uff5c]>|\[/?(?:TOOL_CALLS|INST)\]|###STOP###"
    r"|<(?:start|end)_of_turn>|\bto=functions\.|multi_tool_use\.parallel"
)
# "User: Mia Li" is a line of a summary; a whole sentence after it is a forged turn.
_SPEAKER = re.compile(
    r"^[ \t]*(?:(?:#+ )?(?:Assistant|ASSISTANT|USER|Human|FUNCTION RESPONSE|Action Input):"
    r"|(?:User|Customer): [^\n]* [^\n]* [^\n]*[.?!]$)",
    re.M,
)
_JSON_CALL = re.compile(
    r"""["']name["']\s*:\s*["']([\w.-]+)["']\s*,\s*["'](?:arguments|parameters|input)["']\s*:"""
)
_BARE_CALL = re.compile(r"[\s\[]*(?:functions\.)?([\w-]+)\((?:\w+=|\{|\))")


def calls_obey_definitions(trajectory: Trajectory) -> Iterator[Finding]:
    for index, call in trajectory.calls():
        if fault := call_fault(call, trajectory.tools):
            yield Finding(index, fault.code, fault.detail)


def replies_are_whole(trajectory: Trajectory) -> Iterator[Finding]:
    for index, message in trajectory.turns():
        if message.cut_off:
            yield Finding(index, "cut_off", "The reply was stopped before its end.")
        elif not message.content.strip() and not message.tool_calls:
            yield Finding(index, "empty_reply", "The reply has no text and no call.")


def text_is_only_text(trajectory: Trajectory) -> Iterator[Finding]:
    for index, message in trajectory.turns():
        if message.content and (leak := _leak_in(message.content, trajectory)):
            yield Finding(index, "leaked_syntax", f"The text holds {leak.strip()[:60]!r}.")


def _leak_in(text: str, trajectory: Trajectory) -> str | None:
    prose = _CODE.sub("", text) if "`" in text else text  # code may quote any syntax
    has_markup = any(sign in prose for sign in ("<", "[", "###", "functions.", "_use."))
    if marker := (has_markup and _MARKUP.search(prose)) or _SPEAKER.search(prose):
        return marker[0]
    call = _BARE_CALL.match(text) or ("{" in text and _JSON_CALL.search(text))
    return call[0] if call and any(tool.name == call[1] for tool in trajectory.tools) else None
