"""Running an evaluation, and printing its figures."""

from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from toolwalk.cli.terminal import INTERRUPTED, STOPPED_SHORT, note, print_json, say

if TYPE_CHECKING:
    from toolwalk.evaluation.comparison import Comparison
    from toolwalk.evaluation.results import Evaluation
    from toolwalk.orchestration.batch import Setup

T = TypeVar("T")


def with_progress(work: "Callable[[Setup], Coroutine[Any, Any, T]]", setup: "Setup") -> T:
    from dataclasses import replace

    from toolwalk.cli.progress import ProgressDisplay
    from toolwalk.models.waiting import run_to_end

    try:
        with ProgressDisplay(outcomes=False) as display:
            return run_to_end(work(replace(setup, on_progress=display)))
    except KeyboardInterrupt:
        note("Stopped. The work so far is kept; the same command resumes it.")
        raise typer.Exit(INTERRUPTED) from None


def print_evaluation(made: "Evaluation", as_json: bool) -> None:
    for warning in made.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(made.summary())
    else:
        columns = list(dict.fromkeys(name for row in made.table.values() for name in row))
        rows = [[label, *(_cell(row.get(n)) for n in columns)] for label, row in made.table.items()]
        _print_table([["", *columns], *rows])
    if made.folder:
        note(f"Each item's result is in {made.folder}")
    if made.stopped_short:
        note(made.stopped_short)
    if made.stopped_short or made.problems:
        raise typer.Exit(STOPPED_SHORT)


def print_comparison(made: "Comparison") -> None:
    if all(made.models):
        say(f"A is {made.models[0]}, and B is {made.models[1]}.")
    rows = [["", "items", "A", "B", "B - A", "95% interval", "p", ""]]
    for name, m in made.metrics.items():
        interval = f"{100 * m.low:+.1f} to {100 * m.high:+.1f}"
        figures = [_cell(m.items), _cell(m.a), _cell(m.b), f"{100 * m.difference:+.1f}", interval]
        rows.append(
            [name, *figures, f"{m.p:.3f}", "beyond noise" if m.beyond_noise else "may be noise"]
        )
    _print_table(rows)


def _cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.1%}"


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        say("  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip())
