"""What a finished conversation shows of its plan, found without a model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from toolwalk.planning.wording import field_name
from toolwalk.records import Message, Step, jsontext
from toolwalk.records.calls import answered_calls


def shortfalls(steps: Iterable[Step], messages: Sequence[Message]) -> list[str]:
    """A sentence for each step that was not taken, or not with the result that should feed it."""
    done = [(call, result) for call, result in answered_calls(messages) if not result.is_error]
    found = []
    for step in steps:
        calls = [(n, call) for n, (call, _) in enumerate(done) if call.name == step.tool]
        if not calls:
            found.append(f"{step.tool} was never called with success.")
        elif (link := step.link) and not any(
            value in result.content
            for n, call in calls
            for value in _values_named(call.parse_arguments(), field_name(link.input))
            for _, result in done[:n]
        ):
            found.append(f"{step.tool} did not take its {link.input} from an earlier result.")
    return found


def _values_named(value: Any, name: str, inside: bool = False) -> Iterator[str]:
    """As JSON would spell them."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _values_named(child, name, inside or key == name)
    elif isinstance(value, list):
        for child in value:
            yield from _values_named(child, name, inside)
    elif inside and value != "":
        yield jsontext.dumps(value).strip('"').removesuffix(".0")
