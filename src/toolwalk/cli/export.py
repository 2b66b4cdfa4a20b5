"""`toolwalk export`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolwalk.cli import options
from toolwalk.cli.terminal import counted, print_json, say

if TYPE_CHECKING:
    from toolwalk.datasets.export.summary import ExportSummary

_FORMATS = "messages, axolotl, swift, trl, llamafactory, toolmind, tokens, dpo or records"


def export(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN", help="Run folders to merge.")],
    format: Annotated[str, typer.Option(metavar="F", help=f"{_FORMATS}.")] = "messages",
    out: Annotated[Path | None, typer.Option(metavar="PATH", help=".jsonl or .parquet")] = None,
    tokenizer: options.Tokenizer = None,
    chat_template: options.ChatTemplate = None,
    template_option: options.TemplateOptions = None,
    reasoning: options.Reasoning = "keep",
    max_length: Annotated[
        int | None,
        typer.Option(metavar="N", help="Leave out turns that end past this many tokens."),
    ] = None,
    validation: Annotated[
        float, typer.Option(metavar="SHARE", help="Hold out this share of the conversations.")
    ] = 0,
    no_turn_mask: Annotated[
        bool, typer.Option("--no-turn-mask", help="Train on masked turns too, as an ablation.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and write nothing.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write training data, with the settings that keep the mask."""
    from toolwalk.orchestration.run import Run

    summary = Run(runs[0]).export(
        format.lower(),
        out,
        merge=runs[1:],
        tokenizer=tokenizer,
        chat_template=chat_template,
        template_options=options.named_values(template_option),
        reasoning=reasoning,
        max_length=max_length,
        validation=validation,
        turn_mask=not no_turn_mask,
        dry_run=dry_run,
    )
    if as_json:
        print_json(asdict(summary))
    else:
        _print(summary)


def _print(summary: "ExportSummary") -> None:
    held_out = f" ({summary.validation_rows:,} for validation)" if summary.validation_rows else ""
    source = counted(summary.conversations, "conversation")
    say(f"Rows:     {summary.rows:,}{held_out}, from {source}")
    if summary.format != "records":
        left_out = sum(summary.left_out.values())
        turns = f"{summary.trained_turns:,} trained, {summary.masked_turns:,} masked"
        turns = counted(summary.rows, "pair") if summary.format == "dpo" else turns
        say(f"Turns:    {turns}, {left_out:,} left out")
        estimate = " (estimated; name a --tokenizer to count)" if summary.tokens_estimated else ""
        tokens = f"{summary.total_tokens:,} in all, {summary.trained_tokens:,} trained"
        say(f"Tokens:   {tokens}{estimate}")
        say("Length:   " + ", ".join(f"{name} {n:,}" for name, n in summary.lengths.items()))
    if summary.skipped:
        say("Skipped:  " + ", ".join(f"{n:,} {cause}" for cause, n in summary.skipped.items()))
    for number, file in enumerate(summary.files):
        say(f"{'' if number else 'Wrote:':<10}{file}")
