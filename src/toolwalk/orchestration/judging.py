"""The graph's last three nodes: checks, trajectory judge, turn judge. Cheap before costly."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, Literal

from langgraph.graph import StateGraph
from langgraph.types import Command

from toolwalk.filters.checks import Check, run_checks
from toolwalk.filters.judges import judge_trajectory, judge_turns
from toolwalk.orchestration.state import State
from toolwalk.records import Finding, Outcome, Reason, ReplyError, Trajectory, Verdict
from toolwalk.records.calls import tools_used
from toolwalk.store.journal import JournalledModel

_UNFINISHED = {
    "turn_limit": "The conversation reached the limit of assistant turns.",
    "call_limit": "The conversation reached the limit of tool calls.",
    "user_gave_up": "The user left with a request that was not carried out.",
}
_NOTHING_TO_TRAIN = Reason("nothing_to_train", "No assistant turn is left to train on.")


def ending(status: Outcome, reasons: Sequence[Reason], **update: Any) -> Command[Any]:
    return Command(goto="__end__", update={"status": status, "reasons": tuple(reasons), **update})


class Judging:
    def __init__(
        self, judge_for: Callable[[int], JournalledModel], checks: Sequence[Check]
    ) -> None:
        self._judge_for = judge_for
        self._own_checks = checks

    def add_to(self, builder: StateGraph[State, Any, Any, Any]) -> None:
        for node in (self.checks, self.trajectory_judge, self.turn_judge):
            builder.add_node(node.__name__, node)

    async def checks(self, state: State) -> Command[Literal["trajectory_judge", "__end__"]]:
        trajectory = state["trajectory"]
        findings = run_checks(trajectory, self._own_checks)
        verdicts = _masks_for(findings)
        if rejection := _rejection_by_rule(trajectory, verdicts):
            return ending("rejected", [rejection], findings=findings, verdicts=verdicts)
        return Command(goto="trajectory_judge", update={"findings": findings, "verdicts": verdicts})

    async def trajectory_judge(self, state: State) -> Command[Literal["turn_judge", "__end__"]]:
        judge = self._judge_for(state["index"])
        try:
            passed, reasons = await judge_trajectory(state["trajectory"], state["findings"], judge)
        except ReplyError as error:
            return ending("unjudged", [Reason(error.code, error.detail)])
        if not passed:
            return ending("rejected", reasons)
        return Command(goto="turn_judge", update={"reasons": reasons})

    async def turn_judge(self, state: State) -> Command[Literal["__end__"]]:
        trajectory = state["trajectory"]
        masked = {verdict.message for verdict in state["verdicts"]}
        open_turns = [index for index, _ in trajectory.turns() if index not in masked]
        try:
            judged = await judge_turns(trajectory, open_turns, self._judge_for(state["index"]))
        except ReplyError as error:
            return ending("unjudged", [Reason(error.code, error.detail)])
        verdicts = tuple(sorted([*state["verdicts"], *judged], key=lambda v: v.message))
        if not any(verdict.train for verdict in verdicts):
            return ending("rejected", [_NOTHING_TO_TRAIN], verdicts=verdicts)
        return ending("accepted", state["reasons"], verdicts=verdicts)


def _masks_for(findings: Sequence[Finding]) -> tuple[Verdict, ...]:
    return tuple(
        Verdict(message, False, tuple(Reason(f.code, f.detail) for f in faults), "rule")
        for message, faults in groupby(findings, lambda finding: finding.message)
    )


def _rejection_by_rule(trajectory: Trajectory, masks: Sequence[Verdict]) -> Reason | None:
    if trajectory.stop_reason in _UNFINISHED:
        return Reason(trajectory.stop_reason, _UNFINISHED[trajectory.stop_reason])
    if trajectory.scenario and not tools_used(trajectory.messages):
        return Reason("no_tool_use", "No call in the conversation succeeded.")
    if len(masks) == sum(1 for _ in trajectory.turns()):
        return _NOTHING_TO_TRAIN
    return None
