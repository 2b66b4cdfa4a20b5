"""What a template wants and can do, found by rendering small conversations with it."""

import re
from dataclasses import dataclass, replace
from typing import Any

from toolwalk.datasets.export.tokens.template import ChatTemplate, TemplateRefusal
from toolwalk.records import InputError, Message, Tool, ToolCall

THINK_OPEN, THINK_CLOSE = "<think>\n", "\n</think>\n\n"

_MARKER = re.compile(r"<[^<>\s]+>|\[[^\[\]\s]+\]")
_REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_FIELD = {"type": "string", "description": "Any"}
_TOOL = Tool(
    "probe", "ProbeTool", {"type": "object", "properties": {"key": _FIELD}, "required": []}
)
_CALLS = tuple(ToolCall(f"probe000{n}", "probe", f'{{"key": "ProbeValue{n}"}}') for n in range(2))
_QUESTION = Message("user", "ProbeQuestion")
_ANSWER = Message("assistant", "ProbeAnswer")
_CALLING = Message("assistant", tool_calls=_CALLS[:1])
_RESULT = Message("tool", "ProbeResult", tool_call_id=_CALLS[0].id)


@dataclass(frozen=True, slots=True)
class Dialect:
    reasoning_field: str | None = None  # None: reasoning goes into the text, between think tags
    reasoning_wrapper: tuple[str, str] = (THINK_OPEN, THINK_CLOSE)
    string_arguments: bool = False
    null_content: bool = False  # calls are shown only where the text is null
    shows_tools: bool = True
    shows_calls: bool = True
    parallel_calls: bool = True
    text_with_reasoned_call: bool = True
    # In the generation prompt but not at the start of a stored turn, with thinking off and on.
    opening: tuple[str, str] = ("", "")
    after_stop: str = ""  # ends a whole conversation, and is not the turn's own
    missing_stops: tuple[str, str] = ("", "")  # for text and calls, where turns have no end token

    def written(self, message: Message, tool_name: str | None = None) -> dict[str, Any]:
        """`message` as this template takes it."""
        form = message.as_openai()
        if reasoning := form.pop("reasoning_content", None):
            if self.reasoning_field:
                form[self.reasoning_field] = reasoning
            else:
                form["content"] = THINK_OPEN + reasoning + THINK_CLOSE + message.content
        if message.tool_calls and not self.string_arguments:
            for call, written in zip(message.tool_calls, form["tool_calls"], strict=True):
                written["function"]["arguments"] = call.arguments_object()
        if message.tool_calls and self.null_content:
            form["content"] = None
        return form | {"name": tool_name} if tool_name else form


class _Probe:
    def __init__(self, template: ChatTemplate, *, thinking: bool = True) -> None:
        self._thinking = thinking
        self._template = template

    def text(self, dialect: Dialect, *messages: Message, prompt: bool = False) -> str:
        """The rendering of a question and `messages`, or "" if the template refuses them."""
        names = {"tool": _TOOL.name}
        forms = [dialect.written(m, names.get(m.role)) for m in (_QUESTION, *messages)]
        try:
            return self._template.render(
                forms, [_TOOL.as_openai()], prompt=prompt, thinking=self._thinking
            )
        except TemplateRefusal:
            return ""


def dialect_of(template: ChatTemplate, eos_token: str) -> Dialect:
    probe = _Probe(template)
    dialect = _with_call_form(probe)
    prompt, whole = probe.text(dialect, prompt=True), probe.text(dialect, _ANSWER)
    if _QUESTION.content not in prompt or _ANSWER.content not in whole:
        raise InputError(f"{template.name} is not a chat template: it renders no conversation")
    dialect = _with_reasoning_form(probe, dialect)
    parallel = probe.text(dialect, replace(_CALLING, tool_calls=_CALLS))
    wordy = replace(_CALLING, content="ProbeAnswer", reasoning="ProbeThought")
    dialect = replace(
        dialect,
        shows_tools=_TOOL.description in prompt,
        parallel_calls="ProbeValue0" in parallel and "ProbeValue1" in parallel,
        text_with_reasoned_call=bool(probe.text(dialect, wordy)),
        opening=(_opening(_Probe(template, thinking=False), dialect), _opening(probe, dialect)),
    )
    return _with_stops(probe, dialect, eos_token)


def _opening(probe: _Probe, dialect: Dialect) -> str:
    prompt, whole = probe.text(dialect, prompt=True), probe.text(dialect, _ANSWER)
    pairs = enumerate(zip(prompt, whole, strict=False))
    shared = next((n for n, (ours, theirs) in pairs if ours != theirs), len(prompt))
    for marker in _MARKER.finditer(prompt):
        if marker.start() < shared < marker.end():
            shared = marker.start()
    return prompt[shared:] if _QUESTION.content in prompt[:shared] else ""


def _with_call_form(probe: _Probe) -> Dialect:
    for null_content in (False, True):
        for string_arguments in (False, True):
            dialect = Dialect(string_arguments=string_arguments, null_content=null_content)
            text = probe.text(dialect, _CALLING)
            if "ProbeValue0" in text and "{'key'" not in text:  # not Python's own spelling
                return dialect
    return Dialect(shows_calls=False)


def _with_reasoning_form(probe: _Probe, dialect: Dialect) -> Dialect:
    for field in _REASONING_FIELDS:
        trial = replace(dialect, reasoning_field=field)
        for turn in (_ANSWER, _CALLING):
            reasoned = probe.text(trial, replace(turn, reasoning="ProbeThought"))
            before, found, after = reasoned.partition("ProbeThought")
            if not found:
                continue
            plain, prompt = probe.text(trial, turn), probe.text(trial, prompt=True)
            rest = plain.removeprefix(prompt)
            if (
                before.startswith(prompt)
                and before[len(prompt) :].strip()
                and after.endswith(rest)
                and "think>" not in rest
            ):
                wrapper = before.removeprefix(prompt), after.removesuffix(rest)
                return replace(trial, reasoning_wrapper=wrapper)
            return trial
    return dialect


def _lost_end_of_one_call(probe: _Probe, dialect: Dialect, stop: str) -> str:
    """Some templates close a list of calls only when it has two or more."""
    one = probe.text(dialect, _CALLING).rpartition("ProbeValue0")[2].rstrip()
    two = probe.text(dialect, replace(_CALLING, tool_calls=_CALLS)).rpartition("ProbeValue1")[2]
    lost = two.rstrip().removeprefix(one)
    return lost if two.startswith(one) and lost.endswith(stop) else ""


def _with_stops(probe: _Probe, dialect: Dialect, eos_token: str) -> Dialect:
    def after(text: str, start: str, end: str) -> str:
        return text.rpartition(start)[2].partition(end)[0]

    ending = after(probe.text(dialect, _ANSWER), _ANSWER.content, "\0")
    going_on = probe.text(dialect, _ANSWER, Message("user", "ProbeAgain"))
    between = after(going_on, _ANSWER.content, "ProbeAgain")
    if ending.strip():
        markers = _MARKER.findall(ending)
        is_extra = len(markers) > 1 and markers[-1] == eos_token and eos_token not in between
        stops = ["", _lost_end_of_one_call(probe, dialect, ending.strip())]
        dialect = replace(dialect, after_stop=eos_token if is_extra else "")
        return replace(dialect, missing_stops=(stops[0], stops[1]))
    # The model stops by writing the next role's marker.
    calling, answered = probe.text(dialect, _CALLING), probe.text(dialect, _CALLING, _RESULT)
    stops = [
        marker[0] if (marker := re.match(rf"\s*(?:{_MARKER.pattern})", following)) else eos_token
        for following in (between, answered.removeprefix(calling.rstrip()))
    ]
    if not all(stops):
        raise InputError("Neither the template nor the tokenizer has a token that ends a turn")
    return replace(dialect, missing_stops=(stops[0], stops[1]))
