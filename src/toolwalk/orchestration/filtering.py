"""Judging conversations that already exist, from Python."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from toolwalk.datasets.imports.reading import Mapper
from toolwalk.filters.checks import Check
from toolwalk.models.waiting import run_to_end
from toolwalk.orchestration.auditing import AuditReport, audit
from toolwalk.orchestration.intake import Intake, RunIntake, intake_of
from toolwalk.orchestration.panel import Panel
from toolwalk.orchestration.run import Run, write_dataset
from toolwalk.orchestration.runner import (
    CONCURRENCY,
    OnProgress,
    Runner,
    Work,
    judging_round,
    require_counts,
)
from toolwalk.records import InputError
from toolwalk.records.log import log_event
from toolwalk.store.folder import hold_settings, open_for_writing, record_judging
from toolwalk.store.run_database import RunDatabase

if TYPE_CHECKING:
    from toolwalk.models.connect import ModelLike


class Options(TypedDict, total=False):
    tools: Any
    mapping: Mapper | None
    last_turn_only: bool
    strict: bool
    concurrency: int | None
    on_progress: OnProgress | None


class Filter:
    """Puts datasets, logs or an earlier run through the checks and the two judges."""

    def __init__(
        self,
        *,
        model: "ModelLike | None" = None,
        base_url: str | None = None,
        models: "Mapping[str, ModelLike] | None" = None,
        rules_only: bool = False,
        add_reasoning: bool = False,
        checks: Sequence[Check] = (),
        skip_checks: Sequence[str] = (),
        prompts: str | os.PathLike[str] | None = None,
        seed: int = 0,
    ) -> None:
        self._panel = Panel(
            model=model,
            base_url=base_url,
            models=models or {},
            rules_only=rules_only,
            add_reasoning=add_reasoning,
            checks=checks,
            skip_checks=skip_checks,
            prompts=None if prompts is None else Path(prompts),
            seed=seed,
        )

    def run(
        self, data: Any, folder: str | os.PathLike[str] | None = None, **options: Unpack[Options]
    ) -> Run:
        """`data` is a path, a list of paths, a list of rows, or a run to judge again."""
        return run_to_end(self.arun(data, folder, **options))

    async def arun(
        self, data: Any, folder: str | os.PathLike[str] | None = None, **options: Unpack[Options]
    ) -> Run:
        """`run` for a caller that is in an event loop."""
        async with AsyncExitStack() as stack:
            intake = stack.enter_context(closing(_intake(data, options)))
            source = intake.run.folder if isinstance(intake, RunIntake) else None
            if not (path := Path(folder).expanduser() if folder else source):
                raise InputError("Name a run folder for the verdicts (--run)")
            database = stack.enter_context(open_for_writing(path))
            if not (source and source.samefile(path)):
                hold_settings(path, database, {"data": intake.identity}, {})
                database.set_fact("set_aside", len(intake.problems))
                for problem in intake.problems:
                    log_event("set_aside", problem=problem)
            await self._start(database, stack)
            number = stack.enter_context(judging_round(database))
            await self._judge_all(intake, path, database, number, options)
            return write_dataset(path)

    def audit(
        self,
        data: Any,
        folder: str | os.PathLike[str] | None = None,
        *,
        limit: int | None = None,
        **options: Unpack[Options],
    ) -> AuditReport:
        """Plant faults in `data` and count those caught. A `folder` keeps the judge's replies."""

        async def audited() -> AuditReport:
            require_counts(limit=limit)
            async with AsyncExitStack() as stack:
                intake = stack.enter_context(closing(_intake(data, options)))
                database = stack.enter_context(
                    open_for_writing(Path(folder).expanduser())
                    if folder
                    else closing(RunDatabase(None, writable=True))
                )
                await self._start(database, stack)
                number = stack.enter_context(judging_round(database))
                slots, report = self._concurrency(options), options.get("on_progress")
                return await audit(intake, self._panel, database, number, limit, slots, report)

        return run_to_end(audited())

    async def _start(self, database: RunDatabase, stack: AsyncExitStack) -> None:
        if cast := self._panel.cast:
            stack.push_async_callback(cast.close)
            await cast.start(database)

    def _concurrency(self, options: Options) -> int:
        cast = self._panel.cast
        return options.get("concurrency") or (1 if cast and cast.embedded else CONCURRENCY)

    async def _judge_all(
        self, intake: Intake, path: Path, database: RunDatabase, round: int, options: Options
    ) -> None:
        """Always all of them: what a model has ruled before comes from the journal, for nothing."""
        record_judging(path, database, self._panel.identity())
        items = intake.items()

        def next_work() -> Work | None:
            if (item := next(items, None)) is None:
                return None
            return self._panel.rule_on(item.index, item.trajectory, item.standing, database, round)

        runner = Runner(database, intake.count, options.get("on_progress"), all_count=True)
        await runner.run(next_work, self._concurrency(options))


def _intake(data: Any, options: Options) -> Intake:
    if unknown := options.keys() - Options.__annotations__:
        raise InputError(f"There is no option '{min(unknown)}'")
    require_counts(concurrency=options.get("concurrency"))
    return intake_of(
        data,
        tools=options.get("tools"),
        mapping=options.get("mapping"),
        last_turn_only=options.get("last_turn_only", False),
        strict=options.get("strict", False),
    )
