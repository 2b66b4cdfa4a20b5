"""The way in from Python."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langsmith import tracing_context

from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
from toolwalk.catalog import Catalog
from toolwalk.filters.checks import Check, Checks
from toolwalk.models import embeddings
from toolwalk.models.connect import ModelLike
from toolwalk.models.settings import EMBEDDED
from toolwalk.models.waiting import run_to_end
from toolwalk.orchestration.cast import PROMPTS_BY_ROLE, Cast
from toolwalk.orchestration.dialogue import Dialogue
from toolwalk.orchestration.judging import Judging
from toolwalk.orchestration.quota import Quota
from toolwalk.orchestration.run import Run, write_dataset
from toolwalk.orchestration.runner import (
    CONCURRENCY,
    OnProgress,
    Runner,
    Work,
    judging_round,
    require_counts,
)
from toolwalk.orchestration.settings import Settings
from toolwalk.orchestration.staging import Recipe, Staging
from toolwalk.orchestration.state import Input, Output, State
from toolwalk.records import Attempt, InputError, ToolwalkWarning
from toolwalk.records.log import log_event
from toolwalk.store.folder import hold_settings, open_for_writing
from toolwalk.store.journal import TRIES, JournalledModel
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.shared_cache import SharedCache
from toolwalk.store.status import Status

Graph = CompiledStateGraph[Any, Any, Any, Any]


class Synthesizer:
    """Makes judged conversations from a catalog. docs/settings.md lists the `settings`."""

    def __init__(
        self,
        catalog: Any = None,
        *,
        model: ModelLike = EMBEDDED,
        base_url: str | None = None,
        models: Mapping[str, ModelLike] | None = None,
        embedder: embeddings.EmbedderLike = EMBEDDED,
        user: type[UserAgent] = UserAgent,
        assistant: type[AssistantAgent] = AssistantAgent,
        tool: type[ToolAgent] = ToolAgent,
        checks: Sequence[Check] = (),
        **settings: Any,
    ) -> None:
        for given, base in ((user, UserAgent), (assistant, AssistantAgent), (tool, ToolAgent)):
            if not (isinstance(given, type) and issubclass(given, base)):
                raise InputError(f"Expected a subclass of {base.__name__}, and got {given!r}")
        if not isinstance(catalog, Catalog):
            catalog = Catalog.starter() if catalog is None else Catalog.load(catalog)
        chosen = Settings(**settings)
        cast = Cast(list(PROMPTS_BY_ROLE), model, models or {}, base_url, chosen.prompts)
        if cast.models["planner"].small or cast.models["assistant"].small:
            chosen = chosen.for_small_models()
        self._recipe = Recipe(
            catalog, chosen, cast, embeddings.embedder(embedder, base_url), user, assistant, tool
        )
        self._checks = Checks(checks, chosen.skip_checks)
        self._cache = SharedCache()

    @cached_property
    def graph(self) -> Graph:
        """Takes `{"index": n}` and gives `status`, `reasons`, `trajectory` and `verdicts`.

        It has no run folder: replies are remembered in memory only.
        """
        return self._compile(RunDatabase(None, writable=True), judging_round=0)

    def run(
        self,
        n: int,
        folder: str | os.PathLike[str],
        *,
        concurrency: int | None = None,
        max_attempts: int | None = None,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Work until `folder` holds `n` accepted conversations. Call it again to resume."""
        return run_to_end(
            self.arun(
                n,
                folder,
                concurrency=concurrency,
                max_attempts=max_attempts,
                on_progress=on_progress,
            )
        )

    async def arun(
        self,
        n: int,
        folder: str | os.PathLike[str],
        *,
        concurrency: int | None = None,
        max_attempts: int | None = None,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """`run` for a caller that is in an event loop."""
        require_counts(n=n, concurrency=concurrency, max_attempts=max_attempts)
        path, cast = Path(folder).expanduser(), self._recipe.cast
        async with AsyncExitStack() as stack:
            database = stack.enter_context(open_for_writing(path))
            hold_settings(path, database, *self._identity())
            database.set_fact("target", n)
            stack.callback(self._cache.close)
            stack.push_async_callback(self._recipe.embedder.close)
            stack.push_async_callback(cast.close)
            graph = self._compile(database, stack.enter_context(judging_round(database)))
            runner = Runner(database, n, on_progress, all_count=False)
            quota = Quota(runner, database, n, max_attempts or max(5 * n, 20))

            async def attempt(index: int) -> Attempt:
                return Attempt(**await graph.ainvoke({"index": index}))

            def next_work() -> Work | None:
                return None if (index := quota.next_index()) is None else attempt(index)

            log_event("start", target=n)
            if quota.has_work():
                await cast.start(database)
            with tracing_context(enabled=False):
                await runner.run(next_work, concurrency or (1 if cast.embedded else CONCURRENCY))
            run = write_dataset(path)
        _warn_of_shortfalls(run.status())
        return run

    def _compile(self, database: RunDatabase, judging_round: int) -> Graph:
        recipe, settings = self._recipe, self._recipe.settings

        def judge_for(index: int) -> JournalledModel:
            tries = TRIES * (judging_round + 1)
            return recipe.cast.journalled(
                "judge", database, sample=index, seed=settings.seed, tries=tries
            )

        builder = StateGraph(State, input_schema=Input, output_schema=Output)
        staging = Staging(recipe, database, self._cache)
        Dialogue(staging.set_up, settings.max_turns, settings.max_calls).add_to(builder)
        Judging(judge_for, self._checks).add_to(builder)
        graph = builder.compile(checkpointer=False, name="toolwalk")
        graph.stream_channels = [name for name in State.__annotations__ if name != "players"]
        return graph.with_config(recursion_limit=2 * settings.max_turns + 10)

    def _identity(self) -> tuple[dict[str, Any], dict[str, Any]]:
        recipe = self._recipe
        roles = {role: recipe.cast.identity(role) for role in PROMPTS_BY_ROLE}
        for role in ("user", "assistant", "tool"):
            agent = getattr(recipe, role)
            style = agent.style if isinstance(agent.style, str) else "varies"
            roles[role] |= {"agent": agent.__name__, "style": style}
        settings = {
            "tools": f"{len(recipe.catalog)} with digest {recipe.catalog_digest}",
            "embedder": recipe.embedder.name,
            "checks": self._checks.identity,
            **recipe.settings.model_dump(exclude={"prompts", "skip_checks"}),
        }
        return settings, roles


def _warn_of_shortfalls(status: Status) -> None:
    if status.turns_without_reasoning:
        warnings.warn(
            f"{status.turns_without_reasoning} of {status.trained_turns} trained turns have no "
            "reasoning: the assistant's model gave none, or its client dropped it. To ask for "
            "it, start a run with prompt_reasoning (--prompt-reasoning).",
            ToolwalkWarning,
            stacklevel=2,
        )
    if status.accepted < status.target:
        warnings.warn(
            f"Stopped at {status.accepted} of {status.target} conversations: all {status.attempts} "
            "attempts are spent. Raise max_attempts (--max-attempts) to go on.",
            ToolwalkWarning,
            stacklevel=2,
        )
