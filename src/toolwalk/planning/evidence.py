"""What a finished conversation shows of its plan, found without a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from toolwalk.records import Link, Message, Request, Scenario, Step, ToolCall, Trajectory, jsontext
from toolwalk.records.calls import answered_calls
from toolwalk.records.wording import field_name, tokens_of

Done = list[tuple[ToolCall, Message]]

_LONGEST_EXACT_VALUE = 40  # longer ones are prose, which the assistant may reword


@dataclass(frozen=True, slots=True)
class Evidence:
    steps: int
    steps_taken: int
    links: int
    links_kept: int
    shortfalls: tuple[str, ...]


def evidence_for(scenario: Scenario, trajectory: Trajectory) -> Evidence:
    done = _done(trajectory.messages)
    untaken, unlinked = _untaken(scenario.steps, done), _unlinked(scenario.steps, done)
    others = [*_unused_values(scenario, done), *_missed_twists(scenario, trajectory, done)]
    called = {call.name for call, _ in done}
    links = [step.tool in called for step in scenario.steps for _ in step.links]
    return Evidence(
        steps=len(scenario.steps),
        steps_taken=len(scenario.steps) - len(untaken),
        links=len(links),
        links_kept=sum(links) - len(unlinked),
        shortfalls=tuple(dict.fromkeys([*untaken, *unlinked, *others])),
    )


def were_taken(steps: Sequence[Step], messages: Sequence[Message]) -> bool:
    """Each of them, with the results that should feed it."""
    done = _done(messages)
    return not (_untaken(steps, done) or _unlinked(steps, done))


def _done(messages: Sequence[Message]) -> Done:
    return [(call, result) for call, result in answered_calls(messages) if not result.is_error]


def _untaken(steps: Iterable[Step], done: Done) -> list[str]:
    made = Counter(call.name for call, _ in done)
    return [
        f"{name} was called with success less often than planned."
        if made[name]
        else f"{name} was never called with success."
        for name in (Counter(step.tool for step in steps) - made).elements()
    ]


def _unlinked(steps: Iterable[Step], done: Done) -> list[str]:
    def is_fed(place: int, link: Link) -> bool:
        values = _values_named(done[place][0].arguments_object(), field_name(link.input))
        return any(value in result.content for value in values for _, result in done[:place])

    return [
        f"{step.tool} did not take its {link.input} from an earlier result."
        for step in steps
        if (places := [n for n, (call, _) in enumerate(done) if call.name == step.tool])
        for link in step.links
        if not any(is_fed(place, link) for place in places)
    ]


def _unused_values(scenario: Scenario, done: Done) -> Iterator[str]:
    for request in scenario.requests:
        for given in filter(None, (*request.values, request.withheld)):
            passed = [
                jsontext.dumps(call.arguments_object())
                for call, _ in done
                if call.name == given.tool
            ]
            if passed and not request.is_declined and len(given.value) <= _LONGEST_EXACT_VALUE:
                written = " ".join(tokens_of(" ".join(passed)))
                if " ".join(tokens_of(given.value.removesuffix(".0"))) not in written:
                    yield f"{given.tool} was not given the user's {given.parameter}, {given.value}."


def _missed_twists(scenario: Scenario, trajectory: Trajectory, done: Done) -> Iterator[str]:
    for number, request in enumerate(scenario.requests, 1):
        if missed := _missed_twist(request, number, trajectory, done):
            yield missed


def _missed_twist(request: Request, number: int, trajectory: Trajectory, done: Done) -> str | None:
    messages, tool = trajectory.messages, request.steps[0].tool if request.steps else ""
    calls = [call for call, _ in done if call.name == tool]
    match request.kind:
        case "withheld" | "confirmation" if calls and not _asked_first(calls[0], number, messages):
            what = request.withheld.parameter if request.withheld else "consent"
            return f"{tool} was called without asking the user for {what}."
        case "parallel":
            wanted = Counter(step.tool for step in request.steps)
            if not any(wanted <= Counter(call.name for call in m.tool_calls) for m in messages):
                return f"{' and '.join(wanted.elements())} were not called in one turn."
        case "change_of_mind" if len({call.arguments for call in calls}) < 2:
            return f"{tool} was not called again with the user's new choice."
        case "unavailable":
            offered = {tool.name for tool in trajectory.tools}
            if any(call.name not in offered for _, call in trajectory.calls()):
                return "The assistant called a tool that it was not offered."
        case "refusal" if calls:
            return f"{tool} was called, for a request that was written to break the policy."
    return None


def _asked_first(call: ToolCall, number: int, messages: Sequence[Message]) -> bool:
    """Whether the user spoke more often than their `number` requests account for."""
    turn = next(n for n, message in enumerate(messages) if call in message.tool_calls)
    return sum(message.role == "user" for message in messages[:turn]) > number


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
