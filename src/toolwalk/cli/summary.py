"""What a run made, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from toolwalk.cli.terminal import (
    INTERRUPTED,
    STOPPED_SHORT,
    command,
    counted,
    duration,
    money,
    note,
    print_json,
    say,
)

if TYPE_CHECKING:
    from toolwalk.orchestration.projection import Projection
    from toolwalk.orchestration.run import Run
    from toolwalk.store.status import Status


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note(f"Stopped. The work so far is kept in {folder}; the same command resumes it.")
        raise typer.Exit(INTERRUPTED) from None


def finish(run: "Run", as_json: bool, limits: dict[str, Any], *, counting: str) -> None:
    """`counting` names the figure of the status that is to reach the target."""
    from toolwalk.orchestration.projection import projection_of
    from toolwalk.store.folder import DATASET, REPORT

    status = run.status()
    pilot = limits.get("pilot") and projection_of(status, getattr(status, counting))
    if as_json:
        print_json(asdict(status) | ({"projection": pilot} if pilot else {}))
    else:
        print_status(status)
        if pilot:
            _print_projection(pilot, status.target)
        say()
        if status.accepted:
            say(f"Dataset:  {run.folder / DATASET}")
        say(f"Report:   {run.folder / REPORT}")
        say(f"Read one: {command('show', run.folder)}")
        if status.masked_turns:
            say(f"Masks:    {command('show', run.folder, '--masked')}")
        if status.accepted:
            export = command("export", run.folder, "--format", "trl", "--out", "train.jsonl")
            say(f"Export:   {export}")
    if status.stopped_short:
        raise typer.Exit(STOPPED_SHORT)


def print_status(status: "Status") -> None:
    if status.attempts or status.target:  # a benchmark's folder has only its usage
        _print_outcomes(status)
    if status.usage:
        _print_usage(status)


def _print_outcomes(status: "Status") -> None:
    others = [f"{getattr(status, name):,} {name}" for name in ("rejected", "unjudged", "failed")]
    wanted = f" of {status.target:,}" if status.target >= max(1, status.accepted) else ""
    say(f"Conversations: {status.accepted:,} accepted{wanted}, {', '.join(others)}")
    repaired = f" ({status.repaired_turns:,} repaired)" if status.repaired_turns else ""
    say(
        f"Turns:         {status.trained_turns:,} trained, {status.masked_turns:,} masked{repaired}"
    )
    if status.rules_only:
        say("Judged by:     the checks alone; no model has read these conversations")
    if status.set_aside:
        say(f"Set aside:     {counted(status.set_aside, 'broken row')}, listed in the run's log")
    for title, tally in (
        ("Not accepted:", status.reasons),
        ("Masked for:", status.mask_reasons),
        ("Scenarios:", status.scenarios),
        ("Tool results:", status.result_sources),
    ):
        if tally:
            say(f"{title:<15}" + ", ".join(f"{code} {count:,}" for code, count in tally.items()))


def _print_usage(status: "Status") -> None:
    titles = ("calls", "tokens in", "cached", "tokens out", "reasoning", "cost")
    say(f"\n{'':<11}" + "".join(f"{title:>13}" for title in titles[: 5 + bool(status.cost)]))
    for role, used in status.usage.items():
        counts = (used.calls, used.input_tokens, used.cached_tokens, used.output_tokens)
        cells = [f"{count:,}" for count in (*counts, used.reasoning_tokens)]
        cells += [money(used.cost or 0)] * bool(status.cost)
        say(f"{role:<11}" + "".join(f"{cell:>13}" for cell in cells))
    if status.cost:
        say(f"{'total':<11}{money(status.cost):>78}")


def _print_projection(projection: "Projection", target: int) -> None:
    def figures(tokens: float, cost: float | None, seconds: float) -> str:
        price = "no price set" if cost is None else f"cost {money(cost)}"
        return f"{tokens:,.0f} tokens, {price}, {duration(seconds)}"

    each = figures(projection.tokens_each, projection.cost_each, projection.seconds_each)
    rest = figures(projection.tokens_left, projection.cost_left, projection.seconds_left)
    say(f"\nPer accepted conversation: {each}")
    say(f"Still to go for {target:,}: about {rest} with {projection.concurrency} at once")
    say("The same command without --pilot goes on from here.")
