"""What every evaluation gives: scores for each item, and figures over all of them.

A score is a count and what it is out of. Each figure is then the ratio of two sums.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolwalk.files.atomic import write_json, write_lines
from toolwalk.files.text import read_text
from toolwalk.orchestration.batch import Result
from toolwalk.records import InputError, jsontext
from toolwalk.store.folder import DATABASE

FORMAT_VERSION = 1
RESULTS = "results.jsonl"
SUMMARY = "summary.json"
FILES = (RESULTS, SUMMARY)

# These count against the model under test. Another failure leaves its item unscored.
OWN_FAILURES = ("unusable_reply", "context_overflow", "request_refused")

Table = dict[str, dict[str, float | int | None]]

_NAMED = 5


@dataclass
class Evaluation:
    task: str
    figures: dict[str, Any]
    table: Table
    results: Mapping[str, Result]
    warnings: list[str] = field(default_factory=list)
    stopped_short: str | None = None
    folder: Path | None = None

    def __post_init__(self) -> None:
        self.problems = {name: r["problem"] for name, r in self.results.items() if "problem" in r}
        if self.problems:
            first = next(iter(self.problems.values()))
            self.warnings.append(
                f"Not scored, for want of a reply: {named(self.problems)}. {first}"
            )

    def summary(self) -> dict[str, Any]:
        ending = {"not_scored": self.problems, "stopped_short": self.stopped_short}
        return {"format": FORMAT_VERSION, "task": self.task, **self.figures, **ending}

    def saved_in(self, folder: Path | None) -> "Evaluation":
        if folder:
            write_lines(folder / RESULTS, ({"id": name, **r} for name, r in self.results.items()))
            write_json(folder / SUMMARY, self.summary())
        self.folder = folder
        return self

    def saved_apart(self, folder: Path | None) -> "Evaluation":
        """For scores that no model was asked for, and so have no run folder."""
        if folder and (held := [name for name in (DATABASE, *FILES) if (folder / name).exists()]):
            is_ours = SUMMARY in held and f'"task": "{self.task}"' in read_text(folder / SUMMARY)
            if DATABASE in held or not is_ours:
                raise InputError(f"{folder} holds other work ({held[0]}). Name another folder.")
        return self.saved_in(folder)


def ratios(results: Iterable[Result]) -> dict[str, float | int | None]:
    """With `items`, the number that were scored."""
    sums: dict[str, list[float]] = {}
    scored = [result["scores"] for result in results if "scores" in result]
    for scores in scored:
        for name, (count, of) in scores.items():
            total = sums.setdefault(name, [0, 0])
            total[:] = total[0] + count, total[1] + of
    return {"items": len(scored)} | {
        n: count / of if of else None for n, (count, of) in sums.items()
    }


def named(ids: Iterable[object]) -> str:
    """`7 (a, b, c, d, e, ...)`."""
    listed = [str(each)[:60] for each in ids]
    return f"{len(listed):,} ({', '.join(listed[:_NAMED])}{', ...' * (len(listed) > _NAMED)})"


def spread(items: Mapping[str, Any], limit: int | None) -> dict[str, Any]:
    """A sample that a larger limit extends. Files are often sorted by difficulty."""
    chosen = set(sorted(items, key=jsontext.digest)[:limit])
    return {name: item for name, item in items.items() if name in chosen}
