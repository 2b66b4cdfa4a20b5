"""`toolwalk status`, `show` and `report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from toolwalk.cli import options
from toolwalk.cli.summary import print_status
from toolwalk.cli.terminal import print_json, say
from toolwalk.records import InputError, RunError


def status(run: options.RunFolder, as_json: options.AsJson = False) -> None:
    """Print a run's counts, reasons and token use."""
    from toolwalk.orchestration.run import Run

    found = Run(run).status()
    if as_json:
        print_json(found)
        return
    print_status(found)
    if found.stopped_short:
        say(f"\n{found.stopped_short}")


def show(
    run: options.RunFolder,
    id: Annotated[
        str | None, typer.Argument(help="An index or id. [default: the first accepted]")
    ] = None,
    masked: Annotated[
        bool, typer.Option("--masked", help="List the masked turns and their reasons.")
    ] = False,
    tokenizer: options.Tokenizer = None,
    chat_template: options.ChatTemplate = None,
    template_option: options.TemplateOptions = None,
    reasoning: options.Reasoning = "keep",
    as_json: options.AsJson = False,
) -> None:
    """Print a conversation with its verdicts or trained tokens."""
    from toolwalk.cli.conversation import print_attempt, print_masked, print_tokens
    from toolwalk.datasets.export.options import ExportOptions
    from toolwalk.datasets.export.records import record_row
    from toolwalk.datasets.export.splitting import split
    from toolwalk.datasets.export.tokens.labeller import Labeller
    from toolwalk.orchestration.run import Run

    opened = Run(run)
    if masked:
        print_masked(opened.attempts("accepted") if id is None else [opened.attempt(id)], as_json)
        return
    if id is not None:
        attempt = opened.attempt(id)
    elif first := next(opened.attempts("accepted"), None) or next(opened.attempts(), None):
        attempt = first
    else:
        raise RunError(f"{run} holds no conversation")
    if tokenizer:
        labeller = Labeller(tokenizer, chat_template, options.named_values(template_option))
        chosen: dict[str, Any] = {"reasoning": reasoning}
        made = split(attempt, "tokens", ExportOptions(**chosen), labeller)
        if as_json:
            for row in made.rows:
                print_json(row.data)
        else:
            print_tokens(attempt, made, labeller.encoder.decode)
    elif chat_template:
        raise InputError("Name a tokenizer (--tokenizer): a chat template needs one")
    elif as_json:
        print_json(record_row(attempt))
    else:
        print_attempt(attempt)


def report(
    run: options.RunFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="[default: report.html in the run]")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a run's figures and conversations as one HTML file."""
    from toolwalk.orchestration.run import Run

    path = str(Run(run).report(out))
    if as_json:
        print_json({"file": path})
    else:
        say(path)
