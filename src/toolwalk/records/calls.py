"""Whether a call obeys its tool's definition. The tool agent and the checks share this."""

import random
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from toolwalk.records.conversation import Message, ToolCall
from toolwalk.records.schemas import violations
from toolwalk.records.tool import Tool
from toolwalk.records.verdict import Reason

_ERROR_IN_WORDS = r"(?:tool |an? )?\w*(?:error|exception)\b(?! (?:rate|count|log))|Traceback \("
_ERROR_FIELDS = (
    r"""errors?["']\s*:\s*(?:"[^"]|'[^']|[{\[]\s*["'{]|true)"""
    r"""|status["']\s*:\s*["']error|(?:success|ok)["']\s*:\s*false"""
)
_ERROR = re.compile(
    rf"""\s*(?:{_ERROR_IN_WORDS}|invalid |failed to """
    rf"""|\{{(?:[^{{}}]{{0,200}},)?\s*["'](?:{_ERROR_FIELDS}))""",
    re.I,
)
_ID_ALPHABET = string.ascii_letters + string.digits
_ID_LENGTH = 9  # the only length that Mistral's templates take
_OPENING_KEYWORDS = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")


@dataclass(frozen=True, slots=True)
class Example:
    """A real call's arguments and result, as text."""

    arguments: str
    result: str


def call_fault(call: ToolCall, tools: Sequence[Tool]) -> Reason | None:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return Reason("unknown_tool", f"There is no tool named '{call.name}'.")
    try:
        arguments = call.parse_arguments()
    except ValueError as error:
        return Reason("unparsable_arguments", f"Cannot parse arguments of {call.name}: {error}.")
    if broken := violations(arguments, tool.parameters):
        detail = "; ".join(broken[:5])
        return Reason("invalid_arguments", f"Invalid arguments for {call.name}: {detail}.")
    if unknown := next(_unknown_parameters(arguments, tool.parameters), None):
        return Reason("unknown_parameter", f"{call.name} has no parameter '{unknown}'.")
    return None


def _unknown_parameters(value: Any, schema: Any, path: str = "") -> Iterator[str]:
    """JSON Schema allows them unless told otherwise. Real tools do not."""
    if not isinstance(schema, dict) or any(schema.get(key) for key in _OPENING_KEYWORDS):
        return
    if isinstance(value, list):
        for item in value:
            yield from _unknown_parameters(item, schema.get("items"), path)
    elif isinstance(value, dict) and "properties" in schema and (schema["properties"] or not path):
        for name, child in value.items():
            if name in schema["properties"]:
                yield from _unknown_parameters(child, schema["properties"][name], f"{path}{name}.")
            elif (
                name not in schema.get("required", ()) and schema.get("additionalProperties") != {}
            ):
                yield path + name


def reads_as_error(result: str) -> bool:
    """Logs rarely flag errors, so this goes by how results begin."""
    return bool(_ERROR.match(result))


def results_of(messages: Sequence[Message], turn: int) -> list[tuple[ToolCall, Message | None]]:
    """Each call of one turn, with its result if it got one."""
    following = takewhile(lambda message: message.role != "assistant", messages[turn + 1 :])
    results = {m.tool_call_id: m for m in following if m.role == "tool"}
    return [(call, results.get(call.id)) for call in messages[turn].tool_calls]


def answered_calls(messages: Sequence[Message]) -> list[tuple[ToolCall, Message]]:
    turns = (index for index, message in enumerate(messages) if message.tool_calls)
    return [(c, result) for turn in turns for c, result in results_of(messages, turn) if result]


def tools_used(messages: Sequence[Message]) -> set[str]:
    """Names of the tools that gave a result other than an error."""
    return {call.name for call, result in answered_calls(messages) if not result.is_error}


def with_call_ids(turn: Message, trajectory_id: str, position: int) -> Message:
    """Servers' own ids can be missing, repeated or random."""
    rng = random.Random(f"{trajectory_id} {position}")
    ids = ("".join(rng.choices(_ID_ALPHABET, k=_ID_LENGTH)) for _ in turn.tool_calls)
    calls = tuple(ToolCall(next(ids), call.name, call.arguments) for call in turn.tool_calls)
    return replace(turn, tool_calls=calls)
