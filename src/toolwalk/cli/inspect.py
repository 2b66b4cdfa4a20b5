"""`toolwalk status` and `toolwalk show`."""

from typing import Annotated

import typer

from toolwalk.cli import options
from toolwalk.cli.summary import print_status
from toolwalk.cli.terminal import print_json
from toolwalk.records import RunError


def status(run: options.RunFolder, as_json: options.AsJson = False) -> None:
    """Print a run's counts, reasons and token use."""
    from toolwalk.orchestration.run import Run

    print_status(Run(run).status(), as_json)


def show(
    run: options.RunFolder,
    id: Annotated[
        str | None, typer.Argument(help="An index or id. [default: the first accepted]")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Print one conversation with its verdicts."""
    from toolwalk.cli.conversation import print_attempt
    from toolwalk.datasets.formats import record_row
    from toolwalk.orchestration.run import Run

    opened = Run(run)
    if id is not None:
        attempt = opened.attempt(id)
    elif first := next(opened.attempts("accepted"), None) or next(opened.attempts(), None):
        attempt = first
    else:
        raise RunError(f"{run} holds no conversation yet")
    if as_json:
        print_json(record_row(attempt))
    else:
        print_attempt(attempt)
