"""The way in from Python."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
from toolwalk.catalog import Catalog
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
from toolwalk.orchestration.staging import Staging
from toolwalk.orchestration.synthesis import Graph, Synthesis
from toolwalk.records import InputError, ToolwalkWarning, jsontext
from toolwalk.records.log import log_event
from toolwalk.store.folder import hold_settings
from toolwalk.store.ledger import RunLedger
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.shared_cache import SharedCache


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
        if not isinstance(catalog, Catalog):
            catalog = Catalog.starter() if catalog is None else Catalog.load(catalog)
        chosen = Settings(**settings)
        cast = Cast(list(PROMPTS_BY_ROLE), model, models or {}, base_url, chosen.prompts)
        if cast.models["planner"].small or cast.models["assistant"].small:
            chosen = chosen.for_small_models()
        self._catalog = catalog
        self._embedder = embeddings.embedder(embedder, base_url)
        self._job = Synthesis(
            chosen, cast, Checks(checks, chosen.skip_checks), user, assistant, tool
        )
        self._cache = SharedCache()

    @cached_property
    def graph(self) -> Graph:
        """Takes `{"index": n}` and gives `status`, `reasons`, `trajectory` and `verdicts`.

        It has no run folder: replies are remembered in memory only.
        """
        ledger = RunLedger(RunDatabase(None, writable=True))
        return self._job.graph(ledger, self._staging(ledger).plan_for, round=0)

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
            session.stack.callback(self._cache.close)
            session.stack.push_async_callback(self._embedder.close)
            run = finished(path, session.database, await self._fill(session, n, on_progress))
        if count := (status := run.status()).turns_without_reasoning:
            warnings.warn(
                f"{count} of {status.trained_turns} trained turns have no reasoning: the "
                "assistant's model gave none, or its client dropped it. To ask for it, start a "
                "run with prompt_reasoning (--prompt-reasoning).",
                ToolwalkWarning,
                stacklevel=2,
            )
        return run

    async def _fill(self, session: Session, n: int, on_progress: OnProgress | None) -> str | None:
        """Gives the reason if it stops short."""
        target = session.limits.pilot or n
        max_attempts = session.limits.max_attempts or max(5 * target, 20)
        runner = Runner(session, target, on_progress, all_count=False)
        quota = Quota(runner, session.database, target, max_attempts)
        log_event("start", target=target)
        if quota.has_work():
            await self._job.cast.start(session.ledger)
            perform = await performer_for(
                self._job, session, self._staging(session.ledger).plan_for
            )
            reason = await runner.run(quota.next_work, perform)
        else:
            reason = None
        if (accepted := runner.counts["accepted"]) >= target:
            return None
        reason = reason or f"All {max_attempts} attempts are spent. Raise --max-attempts to go on."
        return f"Stopped at {accepted} of {target} conversations. {reason}"

    def _staging(self, ledger: RunLedger) -> Staging:
        job = self._job
        return Staging(self._catalog, job.settings, job.cast, self._embedder, ledger, self._cache)

    def _identity(self) -> tuple[dict[str, Any], dict[str, Any]]:
        job = self._job
        roles = {role: job.cast.identity(role) for role in PROMPTS_BY_ROLE}
        for role in ("user", "assistant", "tool"):
            agent = getattr(job, role)
            style = agent.style if isinstance(agent.style, str) else "varies"
            roles[role] |= {"agent": agent.__name__, "style": style}
        digest = jsontext.digest(list(self._catalog)).hex()[:12]
        settings = {
            "tools": f"{len(self._catalog)} with digest {digest}",
            "embedder": self._embedder.name,
            "checks": job.checks.identity,
            **job.settings.model_dump(exclude={"prompts", "skip_checks"}),
        }
        return settings, roles
