"""The graph that makes and judges one conversation."""

import random
from dataclasses import dataclass
from typing import Any

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langsmith import tracing_context

from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
from toolwalk.filters.checks import Checks
from toolwalk.orchestration.cast import Cast
from toolwalk.orchestration.dialogue import Dialogue, Players
from toolwalk.orchestration.jobs import PlanFor
from toolwalk.orchestration.judging import Judging
from toolwalk.orchestration.runner import Perform
from toolwalk.orchestration.settings import Settings
from toolwalk.orchestration.staging import Plan
from toolwalk.orchestration.state import Input, Output, State
from toolwalk.planning.backdrop import backdrop_for
from toolwalk.planning.intent import write_intent
from toolwalk.planning.small_intent import fill_in_intent
from toolwalk.records import Attempt, Trajectory, jsontext
from toolwalk.store.journal import JournalledModel
from toolwalk.store.ledger import Ledger

Graph = CompiledStateGraph[Any, Any, Any, Any]


@dataclass(frozen=True)
class Synthesis:
    settings: Settings
    cast: Cast
    checks: Checks
    user: type[UserAgent]
    assistant: type[AssistantAgent]
    tool: type[ToolAgent]

    def performer(self, ledger: Ledger, plan_for: PlanFor, round: int) -> Perform:
        graph = self.graph(ledger, plan_for, round)

        async def perform(index: int, _: None) -> Attempt:
            with tracing_context(enabled=False):
                return Attempt(**await graph.ainvoke({"index": index}))

        return perform

    def graph(self, ledger: Ledger, plan_for: PlanFor, round: int) -> Graph:
        settings = self.settings

        async def set_up(index: int) -> Players | Trajectory:
            plan: Plan | Trajectory = await plan_for(index)
            return (
                plan if isinstance(plan, Trajectory) else await self._players(index, plan, ledger)
            )

        def judge_for(index: int) -> JournalledModel:
            return self.cast.journalled("judge", ledger, index, settings.seed, round)

        builder = StateGraph(State, input_schema=Input, output_schema=Output)
        Dialogue(set_up, settings.max_turns, settings.max_calls).add_to(builder)
        Judging(judge_for, self.checks, together=settings.judge_turns_together).add_to(builder)
        graph = builder.compile(checkpointer=False, name="toolwalk")
        graph.stream_channels = [name for name in State.__annotations__ if name != "players"]
        return graph.with_config(recursion_limit=2 * settings.max_turns + 10)

    async def _players(self, index: int, plan: Plan, ledger: Ledger) -> Players:
        seed = self.settings.seed

        def model(role: str) -> JournalledModel:
            return self.cast.journalled(role, ledger, index, seed)

        rng = random.Random(jsontext.seed_from(seed, "sample", index))
        backdrop = backdrop_for(seed, index)
        if (planner := model("planner")).small:
            scenario = await fill_in_intent(plan.chain, plan.completed, backdrop, planner)
        else:
            scenario = await write_intent(plan.chain, plan.completed, backdrop, planner, rng)
        offered = tuple(
            rng.sample(plan.offered, len(plan.offered))
        )  # in order, they give the chain away
        identifier = "tw-" + jsontext.digest(seed, index, scenario).hex()[:12]
        return Players(
            Trajectory(identifier, offered, (), scenario),
            self.user(model=model("user"), scenario=scenario),
            self.assistant(
                model=model("assistant"),
                tools=offered,
                today=backdrop.today,
                prompt_reasoning=self.settings.prompt_reasoning,
            ),
            self.tool(
                model=model("tool"), tools=plan.completed, scenario=scenario, today=backdrop.today
            ),
        )
