"""Runs in, one training set out, a conversation at a time."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from toolwalk.datasets.export.cautions import cautions
from toolwalk.datasets.export.companions import Companions
from toolwalk.datasets.export.options import ExportOptions
from toolwalk.datasets.export.records import record_row
from toolwalk.datasets.export.splitting import TRAINING_FORMATS, split
from toolwalk.datasets.export.summary import ExportSummary, Tally
from toolwalk.datasets.export.tokens.labeller import Labeller
from toolwalk.datasets.export.writers import Write, is_parquet, writer
from toolwalk.records import Attempt, InputError, RunError, Trajectory, jsontext
from toolwalk.store.folder import is_run_file, open_for_reading
from toolwalk.store.status import status_of

FORMATS = (*TRAINING_FORMATS, "records")

_TEMPLATE_ALLOWANCE = 512  # tokens that a trainer's own template may add


def export(
    runs: Sequence[Path],
    format: str,
    path: Path | None,
    options: ExportOptions,
    *,
    companions: bool = True,
) -> ExportSummary:
    """Either every file is written, or none is touched."""
    _check(format, path, options)
    path = None if options.dry_run else path
    if format == "records":
        return _export_records(runs, path)
    labeller = None
    if options.tokenizer:
        labeller = Labeller(options.tokenizer, options.chat_template, options.template_options)
    tally = Tally(ExportSummary(format, tokens_estimated=labeller is None))
    summary = tally.summary
    with ExitStack() as stack:
        beside = Companions(path, stack) if path and companions else None
        writers: dict[bool, Write] = {}
        for attempt in _accepted(runs, tally):
            made = split(attempt, format, options, labeller)
            held_out = bool(options.validation) and is_held_out(
                attempt.trajectory, options.validation
            )
            tally.add(made, validation=held_out)
            if made.rows and held_out not in writers:
                target = validation_path(path) if path and held_out else path
                writers[held_out] = stack.enter_context(writer(target, format)) if target else _size
                summary.files += [str(target)] if target else []
            for row in made.rows:
                tally.largest_row_bytes = max(tally.largest_row_bytes, writers[held_out](row.data))
            if beside and made.rows:
                beside.add_tools(made.trajectory.tools)
        if summary.rows == summary.validation_rows:
            raise RunError(_why_nothing(summary))
        summary.files.sort(key=len)
        summary.lengths = tally.percentiles()
        summary.max_length = _sufficient_length(tally)
        summary.warnings += cautions(tally, options, labeller)
        if path and not summary.validation_rows and validation_path(path).exists():
            stale = validation_path(path)
            summary.warnings.append(f"{stale} is from an earlier export, and may overlap this one.")
        if beside:
            beside.write(runs, summary, options, labeller)
    return summary


def is_held_out(trajectory: Trajectory, share: float) -> bool:
    return int.from_bytes(_content_digest(trajectory)[:4]) / 2**32 < share


def validation_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.validation{path.suffix}")


def _size(row: object) -> int:
    return len(jsontext.encode(row))


def _check(format: str, path: Path | None, options: ExportOptions) -> None:
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. The formats are: {', '.join(FORMATS)}")
    if path is None and not options.dry_run:
        raise InputError("Name a file to write (--out), or ask for a dry run (--dry-run)")
    if path is not None:
        is_parquet(path)
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file, such as {path / 'train.jsonl'}.")
        if is_run_file(path):
            raise InputError(f"{path} belongs to a run. Name another file.")
    chosen = options.model_dump(exclude_defaults=True, exclude={"dry_run"})
    if format == "records" and chosen:
        raise InputError(f"The records format is not for training, and takes no {min(chosen)}")
    needy = ["the tokens format"] * (format == "tokens")
    needy += sorted(chosen.keys() & {"max_length", "chat_template", "template_options"})
    if needy and not options.tokenizer:
        raise InputError(f"Name a tokenizer (--tokenizer): {needy[0]} needs one")


def _accepted(runs: Sequence[Path], tally: Tally) -> Iterator[Attempt]:
    """A conversation that an earlier run holds is skipped."""
    with closing(sqlite3.connect("")) as seen:  # a temporary file, so memory stays flat
        seen.execute("CREATE TABLE seen (digest BLOB PRIMARY KEY, run INTEGER)")
        for number, run in enumerate(runs):
            with open_for_reading(run) as database:
                status = status_of(database)
                for name in ("rejected", "unjudged", "failed"):
                    tally.skip(name, getattr(status, name))
                for attempt in database.attempts("accepted"):
                    if len(runs) > 1:
                        digest = _content_digest(attempt.trajectory)
                        seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (digest, number))
                        first = seen.execute("SELECT run FROM seen WHERE digest = ?", (digest,))
                        if first.fetchone() != (number,):
                            tally.skip("duplicate")
                            continue
                    yield attempt


def _content_digest(trajectory: Trajectory) -> bytes:
    """Leaves out ids and reasoning, which differ between copies of one conversation."""
    return jsontext.digest(
        [
            (message.role, message.content, [(c.name, c.arguments) for c in message.tool_calls])
            for message in trajectory.messages
        ]
    )


def _sufficient_length(tally: Tally) -> int:
    summary = tally.summary
    if summary.format == "tokens":
        return summary.lengths["max"]
    # A token is at least a byte, so without a tokenizer the size of a row is a safe bound.
    longest = tally.largest_row_bytes if summary.tokens_estimated else summary.lengths["max"]
    return -(-(longest + _TEMPLATE_ALLOWANCE) // 256) * 256


def _why_nothing(summary: ExportSummary) -> str:
    if summary.rows:
        return "Nothing to train on: every conversation fell into the validation split"
    causes = [
        f"{n:,} left out ({c}): {summary.left_out_why[c]}" for c, n in summary.left_out.items()
    ]
    if causes:
        advice = ["Give a --chat-template that renders calls."] * (
            "call_dropped" in summary.left_out
        )
        return "Nothing to train on. Of the turns to train:\n  " + "\n  ".join(causes + advice)
    if "no_repair" in summary.skipped:
        return (
            "Nothing to train on: the latest verdicts have no repair. "
            "To make some: toolwalk filter RUN --repair --model NAME"
        )
    counts = ", ".join(f"{count:,} {cause}" for cause, count in summary.skipped.items())
    return f"Nothing to train on: no conversation was accepted ({counts or 'there is none yet'})"


def _export_records(runs: Sequence[Path], path: Path | None) -> ExportSummary:
    summary = ExportSummary("records", files=[str(path)] if path else [])
    with ExitStack() as stack:
        write = stack.enter_context(writer(path, "records")) if path else _size
        for run in runs:
            with open_for_reading(run) as database:
                for attempt in database.attempts():
                    write(record_row(attempt))
                    summary.rows += 1
    summary.conversations = summary.rows
    return summary
