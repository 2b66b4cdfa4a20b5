"""The graph's last three nodes: checks, trajectory judge, turn judge."""

from collections.abc import Callable
from typing import Any, Literal

from langgraph.graph import StateGraph
from langgraph.types import Command

from toolwalk.agents import AssistantAgent
from toolwalk.filters.checks import Checks
from toolwalk.filters.repair import with_repairs
from toolwalk.filters.ruling import Ruling, by_checks, by_trajectory_judge, by_turn_judge
from toolwalk.orchestration.state import State
from toolwalk.records import Trajectory
from toolwalk.store.journal import JournalledModel


class Judging:
    def __init__(
        self,
        judge_for: Callable[[int], JournalledModel],
        checks: Checks,
        repairer_for: Callable[[int, Trajectory], AssistantAgent] | None,
        *,
        together: bool,
    ) -> None:
        self._repairer_for = repairer_for
        self._together = together
        self._judge_for = judge_for
        self._checks = checks

    def add_to(self, builder: StateGraph[State, Any, Any, Any]) -> None:
        for node in (self.checks, self.trajectory_judge, self.turn_judge):
            builder.add_node(node.__name__, node)

    async def checks(self, state: State) -> Command[Literal["trajectory_judge", "__end__"]]:
        return _step(by_checks(state["trajectory"], self._checks), "trajectory_judge")

    async def trajectory_judge(self, state: State) -> Command[Literal["turn_judge", "__end__"]]:
        judge = self._judge_for(state["index"])
        return _step(
            await by_trajectory_judge(state["trajectory"], _so_far(state), judge), "turn_judge"
        )

    async def turn_judge(self, state: State) -> Command[Literal["__end__"]]:
        trajectory, judge = state["trajectory"], self._judge_for(state["index"])
        ruling = await by_turn_judge(trajectory, _so_far(state), judge, together=self._together)
        if self._repairer_for:
            assistant = self._repairer_for(state["index"], trajectory)
            ruling = await with_repairs(trajectory, ruling, assistant, self._checks, judge)
        return _step(ruling, "__end__")


def _so_far(state: State) -> Ruling:
    return Ruling(state["findings"], state["verdicts"], state["reasons"])


def _step(ruling: Ruling, following: str) -> Command[Any]:
    update = {"findings": ruling.findings, "verdicts": ruling.verdicts, "reasons": ruling.reasons}
    if ruling.status:
        return Command(goto="__end__", update=update | {"status": ruling.status})
    return Command(goto=following, update=update)
