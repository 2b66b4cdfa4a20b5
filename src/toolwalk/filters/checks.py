"""Faults that need no model to find. A check takes a trajectory and yields findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from toolwalk.records import Finding, InputError, Trajectory
from toolwalk.records.calls import call_fault

Check = Callable[[Trajectory], Iterable[Finding] | None]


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


BUILT_IN: tuple[Check, ...] = (calls_obey_definitions, replies_are_whole)


def run_checks(trajectory: Trajectory, own: Sequence[Check]) -> tuple[Finding, ...]:
    findings = [finding for check in BUILT_IN for finding in check(trajectory) or ()]
    turns = {index for index, _ in trajectory.turns()}
    for check in own:
        for finding in check(trajectory) or ():
            # Ignoring it would train on a turn that the user meant to mask.
            if not isinstance(finding, Finding) or finding.message not in turns:
                raise InputError(
                    f"The check {name_of(check)} gave {finding!r}, and must give a Finding "
                    "with the index of an assistant message"
                )
            findings.append(finding)
    return tuple(sorted(findings, key=lambda finding: finding.message))


def name_of(check: Check) -> str:
    return getattr(check, "__qualname__", type(check).__qualname__)
