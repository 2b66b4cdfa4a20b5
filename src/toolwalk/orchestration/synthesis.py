"""The graph that makes and judges one conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langsmith import tracing_context

from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
from toolwalk.filters.checks import Checks
from toolwalk.orchestration.cast import Cast
from toolwalk.orchestration.dialogue import Dialogue, Players
from toolwalk.orchestration.jobs import Host
from toolwalk.orchestration.judging import Judging
from toolwalk.orchestration.results import Results
from toolwalk.orchestration.runner import Perform
from toolwalk.orchestration.settings import Settings
from toolwalk.orchestration.state import Input, Output, State
from toolwalk.planning.backdrop import backdrop_for
from toolwalk.planning.intent import write_intent
from toolwalk.planning.plan import Plan
from toolwalk.records import Attempt, Trajectory, jsontext
from toolwalk.records.calls import Example
from toolwalk.store.journal import JournalledModel
from toolwalk.store.ledger import Ledger

Graph = CompiledStateGraph[Any, Any, Any, Any]


@dataclass(frozen=True)
class Synthesis:
    settings: Settings
    cast: Cast
    checks: Checks
    user: type[UserAgent] = UserAgent
    assistant: type[AssistantAgent] = AssistantAgent
    tool: type[ToolAgent] = ToolAgent
    has_environment: bool = False
    asks_afresh: bool = False  # in each round, of the roles but the assistant

    def performer(self, ledger: Ledger, host: Host, round: int) -> Perform:
        graph = self.graph(ledger, host, round)

        async def perform(index: int, _: None) -> Attempt:
            with tracing_context(enabled=False):
                return Attempt(**await graph.ainvoke({"index": index}))

        return perform

    def graph(self, ledger: Ledger, host: Host, round: int) -> Graph:
        settings = self.settings

        async def set_up(index: int) -> Players | Trajectory:
            plan: Plan | Trajectory = await host(index)
            if isinstance(plan, Trajectory):
                return plan
            return await self._players(index, plan, ledger, host, round * self.asks_afresh)

        def judge_for(index: int) -> JournalledModel:
            return self.cast.journalled("judge", ledger, index, settings.seed, round)

        def repairer_for(index: int, trajectory: Trajectory) -> AssistantAgent:
            model = self.cast.journalled("repair", ledger, index, settings.seed)
            return self.assistant(
                model=model, tools=trajectory.tools, prompt_reasoning=settings.prompt_reasoning
            )

        builder = StateGraph(State, input_schema=Input, output_schema=Output)
        Dialogue(set_up, settings.max_turns, settings.max_calls).add_to(builder)
        repairer = repairer_for if settings.repair else None
        Judging(judge_for, self.checks, repairer, together=settings.judge_turns_together).add_to(
            builder
        )
        graph = builder.compile(checkpointer=False, name="toolwalk")
        graph.stream_channels = [name for name in State.__annotations__ if name != "players"]
        return graph.with_config(recursion_limit=2 * settings.max_turns + 10)

    async def _players(
        self, index: int, plan: Plan, ledger: Ledger, host: Host, round: int
    ) -> Players:
        seed = self.settings.seed

        def model(role: str) -> JournalledModel:
            return self.cast.journalled(role, ledger, index, seed, round * (role != "assistant"))

        scenario = plan.scenario or await write_intent(
            plan, backdrop_for(seed, index), model("planner")
        )
        identifier = "tw-" + jsontext.digest(seed, index, scenario).hex()[:12]
        blank = Trajectory(identifier, plan.offered, (), scenario)
        examples: dict[str, Sequence[Example]] = dict(plan.seeds.results)
        simulator = self.tool(
            model=model("tool"),
            tools={tool.name: tool for tool in plan.offered} | plan.completed,
            scenario=scenario,
            examples=examples,
            policy=plan.policy,
            consistent=self.settings.consistent_tools,
        )
        return Players(
            blank,
            self.user(model=model("user"), scenario=scenario),
            self.assistant(
                model=model("assistant"),
                tools=plan.offered,
                today=scenario.today,
                policy=plan.policy,
                prompt_reasoning=self.settings.prompt_reasoning,
            ),
            Results(index, blank, simulator, examples, host if self.has_environment else None),
        )
