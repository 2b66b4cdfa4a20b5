"""A run folder, seen from Python."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from toolwalk.datasets.export.options import ExportOptions
from toolwalk.datasets.export.pipeline import export
from toolwalk.datasets.export.summary import ExportSummary
from toolwalk.records import Attempt, InputError, Outcome, ToolwalkWarning
from toolwalk.report.page import write_report
from toolwalk.store.folder import DATASET, REPORT, open_for_reading
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.status import Status, status_of

_LARGEST_INDEX = 2**62


class Run:
    """Reads a run folder, also while another process is filling it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        with open_for_reading(self.folder):
            pass

    def status(self) -> Status:
        with open_for_reading(self.folder) as database:
            return status_of(database)

    def attempts(self, status: Outcome | None = None) -> Iterator[Attempt]:
        """In index order."""
        with open_for_reading(self.folder) as database:
            yield from database.attempts(status)

    def attempt(self, key: int | str) -> Attempt:
        """By the trajectory's id, or by index."""
        with open_for_reading(self.folder) as database:
            attempt = None
            if str(key).isdecimal() and len(str(key)) < len(str(_LARGEST_INDEX)):
                attempt = database.attempt(int(key))
            if attempt := attempt or database.attempt(str(key)):
                return attempt
        raise InputError(f"{self.folder} has no conversation '{key}'")

    def export(
        self,
        format: str,
        path: str | os.PathLike[str] | None = None,
        *,
        merge: Sequence["Run | str | os.PathLike[str]"] = (),
        **options: Any,
    ) -> ExportSummary:
        """Write this run, and those in `merge`, for a trainer. docs/export.md has the `options`."""
        runs = [self, *(run if isinstance(run, Run) else Run(run) for run in merge)]
        target = None if path is None else Path(path).expanduser()
        summary = export([run.folder for run in runs], format, target, ExportOptions(**options))
        for warning in summary.warnings:
            warnings.warn(warning, ToolwalkWarning, stacklevel=2)
        return summary

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the HTML report, by default into the run's folder, and give its path."""
        target = self.folder / REPORT if path is None else Path(path).expanduser()
        with open_for_reading(self.folder) as database:
            write_report(database, self.folder.resolve().name, target)
        return target

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"


def finished(folder: Path, database: RunDatabase, stopped_short: str | None) -> Run:
    """Write the folder's own dataset and report, unless they are up to date."""
    database.set_fact("stopped_short", stopped_short)
    run, dataset = Run(folder), folder / DATASET
    latest = database.value("SELECT max(rowid) FROM judgements")
    if not (status := run.status()).accepted:
        dataset.unlink(missing_ok=True)
    elif not dataset.exists() or database.fact("dataset") != [latest, dataset.stat().st_size]:
        export([folder], "messages", dataset, ExportOptions(), companions=False)
        database.set_fact("dataset", [latest, dataset.stat().st_size])
    shown = [latest, status.target, status.tokens, status.cost, stopped_short]
    if not (folder / REPORT).exists() or database.fact("report") != shown:
        run.report()
        database.set_fact("report", shown)
    if stopped_short:
        warnings.warn(stopped_short, ToolwalkWarning, stacklevel=3)
    return run
