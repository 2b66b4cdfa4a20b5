"""Judging conversations that already exist, from Python."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolwalk.filters.checks import Check
from toolwalk.models.settings import BaseUrl
from toolwalk.models.waiting import run_to_end
from toolwalk.orchestration.auditing import AuditReport, audit
from toolwalk.orchestration.intake import Intake, RunIntake, intake_of
from toolwalk.orchestration.jobs import performer_for
from toolwalk.orchestration.limits import Limits
from toolwalk.orchestration.panel import Panel
from toolwalk.orchestration.run import Run, finished
from toolwalk.orchestration.runner import OnProgress, Runner
from toolwalk.orchestration.session import Session, session_in
from toolwalk.records import InputError, ToolwalkWarning
from toolwalk.records.log import log_event
from toolwalk.store.folder import hold_settings, record_judging

if TYPE_CHECKING:
    from toolwalk.models.connect import ModelLike


_SUSPICIOUS_SHARE = 0.2
_READING = ("tools", "mapping", "last_turn_only", "strict")


class Filter:
    """Puts datasets, logs or an earlier run through the checks and the two judges."""

    def __init__(
        self,
        *,
        model: "ModelLike | None" = None,
        base_url: BaseUrl = None,
        models: "Mapping[str, ModelLike] | None" = None,
        rules_only: bool = False,
        add_reasoning: bool = False,
        repair: bool = False,
        judge_turns_together: bool = False,
        max_similarity: float = 1,
        exclude: Sequence[str | os.PathLike[str]] = (),
        checks: Sequence[Check] = (),
        skip_checks: Sequence[str] = (),
        prompts: str | os.PathLike[str] | None = None,
        seed: int = 0,
    ) -> None:
        if not (isinstance(max_similarity, int | float) and 0.5 <= max_similarity <= 1):
            raise InputError("Setting 'max_similarity': give a share from 0.5 to 1")
        self._max_similarity = max_similarity
        paths = [exclude] if isinstance(exclude, str | os.PathLike) else exclude
        self._panel = Panel(
            model=model,
            base_url=base_url,
            models=models or {},
            rules_only=rules_only,
            add_reasoning=add_reasoning,
            repair=repair,
            together=judge_turns_together,
            exclude=[Path(path) for path in paths],
            checks=checks,
            skip_checks=skip_checks,
            prompts=None if prompts is None else Path(prompts),
            seed=seed,
        )

    def run(self, data: Any, folder: str | os.PathLike[str] | None = None, **options: Any) -> Run:
        """`data` is a path, a list of paths or of rows, or a run to judge again.

        docs/filter.md lists the `options`.
        """
        return run_to_end(self.arun(data, folder, **options))

    async def arun(
        self,
        data: Any,
        folder: str | os.PathLike[str] | None = None,
        *,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> Run:
        """`run` for a caller that is in an event loop."""
        intake, limits = _intake_and_limits(data, options)
        with closing(intake):
            source = intake.run.folder if isinstance(intake, RunIntake) else None
            if not (path := Path(folder).expanduser() if folder else source):
                raise InputError("Name a run folder for the verdicts (--run)")
            async with session_in(path, self._panel.cast, limits) as session:
                database = session.database
                if not (source and source.samefile(path)):
                    hold_settings(path, database, {"data": intake.identity}, {})
                    database.set_fact("set_aside", len(intake.problems))
                    database.set_fact("target", intake.count)
                    for problem in intake.problems:
                        log_event("set_aside", problem=problem)
                await self._start(session)
                judging = self._panel.identity() | {"max_similarity": self._max_similarity}
                record_judging(path, database, judging)
                run = finished(path, database, await self._judge(intake, session, on_progress))
        status = run.status()
        unknown = status.mask_reasons.get("unknown_tool", 0)
        if options.get("tools") and unknown > _SUSPICIOUS_SHARE * status.trained_turns:
            caution = "Many turns call unknown tools. Are these the right --tools?"
            warnings.warn(caution, ToolwalkWarning, stacklevel=2)
        return run

    def audit(
        self,
        data: Any,
        folder: str | os.PathLike[str] | None = None,
        *,
        limit: int | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> AuditReport:
        """Plant faults in `data` and count those caught. A `folder` keeps the judge's replies."""
        intake, limits = _intake_and_limits(data, options | {"pilot": limit})

        async def audited() -> AuditReport:
            path = Path(folder).expanduser() if folder else None
            async with session_in(path, self._panel.cast, limits) as session:
                await self._start(session)
                return await audit(intake, self._panel, session, on_progress)

        with closing(intake):
            return run_to_end(audited())

    async def _start(self, session: Session) -> None:
        if self._panel.cast:
            await self._panel.cast.start(session.ledger)

    async def _judge(
        self, intake: Intake, session: Session, on_progress: OnProgress | None
    ) -> str | None:
        """Always from the start: what a model has ruled before comes from the journal."""
        target = min(intake.count, session.limits.pilot or intake.count)
        work = ((item.index, item) for item in islice(intake.items(), target))
        if (limit := self._max_similarity) < 1:
            session.database.forget_signatures()
        runner = Runner(session, target, on_progress, all_count=True, max_similarity=limit)
        reason = await runner.run(
            lambda: next(work, None), await performer_for(self._panel, session)
        )
        done = runner.counts.total()
        return (
            f"Stopped at {done} of {target} conversations. {reason}"
            if reason and done < target
            else None
        )


def _intake_and_limits(data: Any, options: dict[str, Any]) -> tuple[Intake, Limits]:
    limits = Limits(**{name: value for name, value in options.items() if name not in _READING})
    return intake_of(data, **{name: options[name] for name in _READING if name in options}), limits
