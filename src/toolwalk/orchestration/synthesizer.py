"""The way in from Python."""

import inspect
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
from toolwalk.catalog import Catalog
from toolwalk.environments.cache import ResponseCache
from toolwalk.environments.environment import Environment
from toolwalk.environments.real_tools import RealTools
from toolwalk.filters.checks import Check, Checks
from toolwalk.models import embeddings
from toolwalk.models.connect import ModelLike
from toolwalk.models.settings import EMBEDDED, BaseUrl
from toolwalk.models.waiting import run_to_end
from toolwalk.orchestration.cast import PROMPTS_BY_ROLE, Cast
from toolwalk.orchestration.jobs import performer_for
from toolwalk.orchestration.limits import Limits
from toolwalk.orchestration.quota import Quota
from toolwalk.orchestration.run import Run, finished
from toolwalk.orchestration.runner import OnProgress, Runner
from toolwalk.orchestration.session import Session, session_in
from toolwalk.orchestration.settings import Settings
from toolwalk.orchestration.staging import Staging, read_materials
from toolwalk.orchestration.synthesis import Graph, Synthesis
from toolwalk.planning.planner import Planner
from toolwalk.planning.vectors import CachedVectors
from toolwalk.records import InputError, ToolwalkWarning, jsontext
from toolwalk.records.log import log_event
from toolwalk.store.folder import hold_settings
from toolwalk.store.ledger import RunLedger
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.shared_cache import SharedCache
from toolwalk.store.status import Status

# Files stand in a run's settings by their content. The rest may change, or may hold a key.
_NOT_HELD = {"prompts", "skip_checks", "exclude", "policy", "seeds"}
_NOT_HELD |= {"api_url", "api_headers", "cache", "tool_timeout"}


class Synthesizer:
    """Makes judged conversations from a catalog. docs/settings.md lists the `settings`."""

    def __init__(
        self,
        catalog: Any = None,
        *,
        model: ModelLike = EMBEDDED,
        base_url: BaseUrl = None,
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
            if not inspect.iscoroutinefunction(given.respond):
                raise InputError(f"{given.__name__}.respond must be defined with `async def`")
        if misplaced := settings.keys() & Limits.model_fields.keys():
            raise InputError(f"'{min(misplaced)}' is an argument of run(), and not of Synthesizer")
        if not isinstance(catalog, Catalog):
            catalog = Catalog.starter() if catalog is None else Catalog.load(catalog)
        chosen = Settings(**settings)
        cast = Cast(list(PROMPTS_BY_ROLE), model, models or {}, base_url, chosen.prompts)
        chosen = chosen.resolved(
            small=cast.models["planner"].small or cast.models["assistant"].small
        )
        if chosen.language and (cast.models["planner"].small or cast.models["user"].small):
            raise InputError("A small model writes English only. Name a stronger one (--model).")
        self._materials = read_materials(catalog, chosen.policy, chosen.seeds)
        self._real_tools = RealTools(catalog, chosen)
        self._embedder = embeddings.embedder(embedder, base_url)
        all_checks = Checks(checks, chosen.skip_checks, chosen.exclude)
        has_environment = self._real_tools.enabled or bool(chosen.cache)
        self._job = Synthesis(chosen, cast, all_checks, user, assistant, tool, has_environment)
        self._cache = SharedCache()

    @cached_property
    def graph(self) -> Graph:
        """Takes `{"index": n}` and gives `status`, `reasons`, `trajectory` and `verdicts`.

        It has no run folder: replies are remembered in memory only.
        """
        ledger = RunLedger(RunDatabase(None, writable=True))
        return self._job.graph(
            ledger, self._staging(ledger, self._environment(None)).answer, round=0
        )

    def run(
        self,
        n: int,
        folder: str | os.PathLike[str],
        *,
        on_progress: OnProgress | None = None,
        **limits: Any,
    ) -> Run:
        """Work until `folder` holds `n` accepted conversations. Call it again to resume."""
        return run_to_end(self.arun(n, folder, on_progress=on_progress, **limits))

    async def arun(
        self,
        n: int,
        folder: str | os.PathLike[str],
        *,
        on_progress: OnProgress | None = None,
        **limits: Any,
    ) -> Run:
        """`run` for a caller that is in an event loop."""
        if not isinstance(n, int) or n < 1:
            raise InputError("n must be a whole number of 1 or more")
        path = Path(folder).expanduser()
        async with session_in(path, self._job.cast, Limits(**limits)) as session:
            hold_settings(path, session.database, *self._identity())
            session.database.set_fact("target", n)
            session.database.set_fact("catalog", [tool.name for tool in self._materials.catalog])
            session.stack.callback(self._cache.close)
            session.stack.push_async_callback(self._embedder.close)
            if environment := self._environment(path):
                session.stack.push_async_callback(environment.close)
            staging = self._staging(session.ledger, environment)
            run = finished(
                path, session.database, await self._fill(session, staging, n, on_progress)
            )
        for caution in _cautions(run.status()):
            warnings.warn(caution, ToolwalkWarning, stacklevel=2)
        return run

    async def _fill(
        self, session: Session, staging: Staging, n: int, on_progress: OnProgress | None
    ) -> str | None:
        """Gives the reason if it stops short."""
        target = session.limits.pilot or n
        max_attempts = session.limits.max_attempts or max(5 * target, 20)
        limit = self._job.settings.max_similarity
        runner = Runner(session, target, on_progress, all_count=False, max_similarity=limit)
        quota = Quota(runner, session.database, target, max_attempts)
        log_event("start", target=target)
        if quota.has_work():
            await self._job.cast.start(session.ledger)
            perform = await performer_for(self._job, session, staging.answer)
            reason = await runner.run(quota.next_work, perform)
        else:
            reason = None
        if (accepted := runner.counts["accepted"]) >= target:
            return None
        reason = reason or f"All {max_attempts} attempts are spent. Raise --max-attempts to go on."
        return f"Stopped at {accepted} of {target} conversations. {reason}"

    def _environment(self, folder: Path | None) -> Environment | None:
        if not self._job.has_environment:
            return None
        cache = self._job.settings.cache
        return Environment(self._real_tools, ResponseCache(cache.expanduser() if cache else folder))

    def _staging(self, ledger: RunLedger, environment: Environment | None) -> Staging:
        settings, cast = self._job.settings, self._job.cast
        model = cast.shared(ledger, self._cache)
        planner = Planner(
            list(self._materials.catalog),
            CachedVectors(self._embedder, self._cache),
            model,
            settings.edge_settings,
            validate=settings.validate_edges,
        )
        return Staging(
            self._materials, settings, planner, environment, ledger.database, small=model.small
        )

    def _identity(self) -> tuple[dict[str, Any], dict[str, Any]]:
        job = self._job
        roles = {role: job.cast.identity(role) for role in PROMPTS_BY_ROLE}
        for role in ("user", "assistant", "tool"):
            agent = getattr(job, role)
            style = agent.style if isinstance(agent.style, str) else "varies"
            roles[role] |= {"agent": agent.__name__, "style": style}
        catalog, policy, seeds = (
            self._materials.catalog,
            self._materials.policy,
            self._materials.seeds,
        )
        settings = {
            "tools": f"{len(catalog)} with digest {_digest(list(catalog))}",
            "embedder": self._embedder.name,
            "checks": job.checks.identity,
            "policy": job.settings.policy and _digest(policy),
            "seeds": job.settings.seeds and _digest(seeds),
            **job.settings.model_dump(exclude=_NOT_HELD),
        }
        return settings, roles


def _digest(value: Any) -> str:
    return jsontext.digest(value).hex()[:12]


def _cautions(status: Status) -> Iterator[str]:
    if count := status.turns_without_reasoning:
        yield (
            f"{count} of {status.trained_turns} trained turns have no reasoning: the "
            "assistant's model gave none, or its client dropped it. To ask for it, start a "
            "run with prompt_reasoning (--prompt-reasoning)."
        )
    if count := status.result_sources.get("fallback", 0):
        yield f"Real tools failed {count} of their calls, which were simulated. The log says why."
