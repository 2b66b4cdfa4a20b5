"""The three steps from a trajectory to its outcome. Cheap before costly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from toolwalk.filters.checks import Checks
from toolwalk.filters.judges import judge_trajectory, judge_turns, judge_turns_together
from toolwalk.records import Finding, Outcome, Reason, ReplyError, Trajectory, Verdict
from toolwalk.records.calls import tools_used
from toolwalk.store.journal import JournalledModel

_UNFINISHED = {
    "turn_limit": "The conversation reached the limit of assistant turns.",
    "call_limit": "The conversation reached the limit of tool calls.",
    "user_gave_up": "The user left with a request that was not carried out.",
}
_NOTHING_TO_TRAIN = Reason("nothing_to_train", "No assistant turn is left to train on.")
_RULES_ONLY = Reason("rules_only", "The checks alone ruled. No model was asked.")


@dataclass(frozen=True, slots=True)
class Ruling:
    """So far. `status` is None while there are steps to go."""

    findings: tuple[Finding, ...]
    verdicts: tuple[Verdict, ...]
    reasons: tuple[Reason, ...] = ()
    status: Outcome | None = None

    def ended(self, status: Outcome, *reasons: Reason) -> "Ruling":
        return replace(self, status=status, reasons=reasons)


def by_checks(trajectory: Trajectory, checks: Checks, standing: Sequence[Verdict] = ()) -> Ruling:
    """`standing` masks came with the data, and no judge overrules them."""
    findings = checks.findings(trajectory)
    masks = {
        message: Verdict(message, False, tuple(Reason(f.code, f.detail) for f in faults), "rule")
        for message, faults in groupby(findings, lambda finding: finding.message)
    }
    masks |= {verdict.message: verdict for verdict in standing}
    ruling = Ruling(findings, tuple(masks[message] for message in sorted(masks)))
    if (stop := trajectory.stop_reason) in _UNFINISHED:
        return ruling.ended("rejected", Reason(stop, _UNFINISHED[stop]))
    if trajectory.scenario and trajectory.scenario.steps and not tools_used(trajectory.messages):
        return ruling.ended(
            "rejected", Reason("no_tool_use", "No call in the conversation worked.")
        )
    if checks.excluded and (overlap := checks.excluded.overlap(trajectory)):
        return ruling.ended("rejected", overlap)
    if not _open_turns(trajectory, ruling):
        return ruling.ended("rejected", _NOTHING_TO_TRAIN)
    return ruling


async def by_trajectory_judge(
    trajectory: Trajectory, ruling: Ruling, judge: JournalledModel
) -> Ruling:
    try:
        passed, reasons = await judge_trajectory(trajectory, ruling.findings, judge)
    except ReplyError as error:
        return ruling.ended("unjudged", Reason(error.code, error.detail))
    return replace(ruling, reasons=reasons) if passed else ruling.ended("rejected", *reasons)


async def by_turn_judge(
    trajectory: Trajectory, ruling: Ruling, judge: JournalledModel, *, together: bool
) -> Ruling:
    rule = judge_turns_together if together and not judge.small else judge_turns
    try:
        verdicts = await rule(trajectory, _open_turns(trajectory, ruling), judge)
    except ReplyError as error:
        return ruling.ended("unjudged", Reason(error.code, error.detail))
    return _closed(ruling, verdicts)


def without_judges(trajectory: Trajectory, ruling: Ruling) -> Ruling:
    passed = [Verdict(i, True, (_RULES_ONLY,), "rule") for i in _open_turns(trajectory, ruling)]
    return _closed(replace(ruling, reasons=(_RULES_ONLY,)), passed)


def _open_turns(trajectory: Trajectory, ruling: Ruling) -> list[int]:
    masked = {verdict.message for verdict in ruling.verdicts}
    return [index for index, _ in trajectory.turns() if index not in masked]


def _closed(ruling: Ruling, more: list[Verdict]) -> Ruling:
    verdicts = tuple(sorted([*ruling.verdicts, *more], key=lambda verdict: verdict.message))
    ruling = replace(ruling, verdicts=verdicts)
    if not any(verdict.train for verdict in verdicts):
        return ruling.ended("rejected", _NOTHING_TO_TRAIN)
    return ruling.ended("accepted", *ruling.reasons)
