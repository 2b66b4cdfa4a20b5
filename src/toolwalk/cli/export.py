"""`toolwalk export`."""

from pathlib import Path
from typing import Annotated

import typer

from toolwalk.cli import options
from toolwalk.cli.terminal import counted, say


def export(
    run: options.RunFolder,
    out: Annotated[Path, typer.Option(metavar="PATH")],
    format: Annotated[str, typer.Option(metavar="F", help="messages or records")] = "messages",
) -> None:
    """Write a run's conversations for a trainer."""
    from toolwalk.orchestration.run import Run

    say(f"Wrote {counted(Run(run).export(format, out), 'row')} to {out}")
