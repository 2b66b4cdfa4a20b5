"""What `filter` and `audit` are given, as numbered trajectories."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolwalk.catalog import Catalog
from toolwalk.datasets.imports.reading import Mapper, Reading
from toolwalk.datasets.imports.stitching import Stitcher
from toolwalk.orchestration.run import Run
from toolwalk.records import Attempt, InputError, Reason, ToolwalkWarning, Trajectory, Verdict
from toolwalk.store.folder import DATABASE

_NOT_FOR_JUDGES = ("near_duplicate", "benchmark_overlap")
_MASK_DETAILS = {
    "masked_in_source": "The source does not train on this turn.",
    "repeated_turn": "Another branch of the same log trains on this turn.",
}


@dataclass(frozen=True, slots=True)
class Item:
    index: int
    trajectory: Trajectory
    standing: tuple[Verdict, ...]  # masks that came with the data
    labels: dict[int, int] = field(default_factory=dict)
    settled: Attempt | None = None  # rejected for what no judge can change


class RunIntake:
    """The conversations of a run folder, but for those that were never finished."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.problems: list[str] = []
        status = run.status()
        self.count = status.attempts - status.failed
        self.identity = f"the run {run.folder.resolve().name}"

    def items(self) -> Iterator[Item]:
        for attempt in self.run.attempts():
            if attempt.status != "failed":
                standing = tuple(v for v in attempt.verdicts if v.by in ("import", "person"))
                is_settled = any(reason.code in _NOT_FOR_JUDGES for reason in attempt.reasons)
                settled = attempt if is_settled else None
                yield Item(attempt.index, attempt.trajectory, standing, settled=settled)

    def close(self) -> None:
        pass


class FileIntake:
    """Reads everything first, so that bad input is found before anything is paid for."""

    def __init__(self, sources: list[Any], reading: Reading) -> None:
        self._stitcher = Stitcher()
        try:
            for source in sources:
                for conversation in reading.conversations(source):
                    self._stitcher.add(conversation)
        except BaseException:
            self.close()
            raise
        self.problems = reading.problems
        self.count = self._stitcher.count()
        rows, digest = self._stitcher.rows, self._stitcher.digest
        self.identity = f"{rows} rows, whose messages and tools have digest {digest}"
        for problem in self.problems:
            warnings.warn(f"Set aside {problem}", ToolwalkWarning, stacklevel=2)

    def items(self) -> Iterator[Item]:
        for index, row in enumerate(self._stitcher.conversations()):
            standing = tuple(
                Verdict(message, False, (Reason(code, _MASK_DETAILS[code]),), "import")
                for message, code in row.masks.items()
            )
            yield Item(
                index, Trajectory(row.id, row.tools, tuple(row.messages)), standing, row.labels
            )

    def close(self) -> None:
        self._stitcher.close()


Intake = RunIntake | FileIntake


def intake_of(
    data: Any,
    *,
    tools: Any = None,
    mapping: Mapper | None = None,
    last_turn_only: bool = False,
    strict: bool = False,
) -> Intake:
    is_list_of_paths = isinstance(data, list | tuple) and data and all(map(_is_path, data))
    sources = list(data) if is_list_of_paths else [data]
    if any(map(_is_run, sources)):
        if len(sources) > 1 or tools or mapping or last_turn_only:
            raise InputError("A run folder is judged by itself, with its own tools and no mapping")
        return RunIntake(sources[0] if isinstance(sources[0], Run) else Run(sources[0]))
    given = tuple(Catalog.load(tools, strict=strict)) if tools else ()
    return FileIntake(sources, Reading(given, mapping, last_turn_only, strict))


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | Run)


def _is_run(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.path.isfile(Path(source).expanduser() / DATABASE)  # noqa: PTH113 - never raises
    return isinstance(source, Run)
