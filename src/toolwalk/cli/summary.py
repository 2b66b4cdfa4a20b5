"""What a run made, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from toolwalk.cli.terminal import INTERRUPTED, command, counted, note, print_json, say

if TYPE_CHECKING:
    from toolwalk.orchestration.run import Run
    from toolwalk.store.status import Status


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note(f"Stopped. The work so far is kept in {folder}; the same command resumes it.")
        raise typer.Exit(INTERRUPTED) from None


def finish(run: "Run", as_json: bool) -> "Status":
    from toolwalk.store.folder import DATASET

    status = run.status()
    print_status(status, as_json)
    if not as_json:
        say()
        if status.accepted:
            say(f"Dataset:  {run.folder / DATASET}")
        say(f"Read one: {command('show', run.folder)}")
        if status.accepted:
            export = command("export", run.folder, "--format", "messages", "--out", "train.jsonl")
            say(f"Export:   {export}")
    return status


def print_status(status: "Status", as_json: bool) -> None:
    if as_json:
        print_json(asdict(status))
        return
    others = [f"{getattr(status, name):,} {name}" for name in ("rejected", "unjudged", "failed")]
    wanted = f" of {status.target:,} wanted" if status.target else ""
    say(f"Conversations: {status.accepted:,} accepted{wanted}, {', '.join(others)}")
    say(f"Turns:         {status.trained_turns:,} trained, {status.masked_turns:,} masked")
    if status.rules_only:
        say("Judged by:     the checks alone; no model has read these conversations")
    if status.set_aside:
        say(f"Set aside:     {counted(status.set_aside, 'broken row')}, listed in the run's log")
    for title, tally in (("Not accepted:", status.reasons), ("Masked for:", status.mask_reasons)):
        if tally:
            say(f"{title:<15}" + ", ".join(f"{code} {count:,}" for code, count in tally.items()))
    for number, (role, used) in enumerate(status.usage.items()):
        tokens = f"{used.input_tokens:,} tokens in, {used.output_tokens:,} out"
        title = "" if number else "Model calls:"
        say(f"{title:<15}{role:<10}{counted(used.calls, 'call')}, {tokens}")
