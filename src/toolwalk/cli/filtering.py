"""`toolwalk filter` and `toolwalk audit`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolwalk.cli import options
from toolwalk.cli.model_flags import Flags, refuse_unknown, with_model_flags
from toolwalk.cli.summary import finish, resumable
from toolwalk.cli.terminal import counted, print_json, say

if TYPE_CHECKING:
    from toolwalk.orchestration.auditing import AuditReport, Share
    from toolwalk.orchestration.filtering import Filter

Datasets = Annotated[
    list[Path], typer.Argument(metavar="DATASET", help="Files, folders or one run folder.")
]
Tools = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Tools for rows that carry none.")
]
RulesOnly = Annotated[
    bool, typer.Option("--rules-only", help="Judge by the checks, with no model.")
]
Map = Annotated[
    str | None,
    typer.Option("--map", metavar="FILE.py:NAME", help="A function that reshapes each row."),
]
LastTurnOnly = Annotated[
    bool, typer.Option("--last-turn-only", help="Each row's earlier turns are only context.")
]

_SETTINGS = {
    *("model", "models", "base_url", "prompts", "seed"),
    *("rules_only", "add_reasoning", "skip_checks", "judge_turns_together"),
    *("repair", "max_similarity", "exclude"),
}


@with_model_flags
def filter_(
    datasets: Datasets,
    run: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. Name it again to resume.")
    ] = None,
    tools: Tools = None,
    rules_only: RulesOnly = False,
    *,
    flags: Flags,
    add_reasoning: Annotated[
        bool, typer.Option("--add-reasoning", help="Have the model write it for turns that pass.")
    ] = False,
    repair: options.Repair = False,
    max_similarity: options.MaxSimilarity = None,
    exclude: options.Exclude = None,
    check: options.OwnChecks = None,
    skip_check: options.SkipChecks = None,
    mapping: Map = None,
    last_turn_only: LastTurnOnly = False,
    pilot: options.Pilot = None,
    min_acceptance: options.MinAcceptance = None,
    judge_turns_together: options.Together = False,
    ray: options.Ray = None,
    strict: options.Strict = False,
    as_json: options.AsJson = False,
) -> None:
    """Judge conversations that you already have, or a run again."""
    from toolwalk.cli.progress import ProgressDisplay

    settings = options.settings_from(
        **flags,
        skip_checks=skip_check,
        pilot=pilot,
        min_acceptance=min_acceptance,
        judge_turns_together=judge_turns_together,
        max_similarity=max_similarity,
        exclude=exclude,
        ray=ray,
        rules_only=rules_only,
        add_reasoning=add_reasoning,
        repair=repair,
    )
    judge, reading = _prepared(settings, check, mapping)
    with resumable(run or datasets[0]), ProgressDisplay() as display:
        reading |= {"tools": tools, "last_turn_only": last_turn_only, "strict": strict}
        made = judge.run(datasets, run, on_progress=display, **reading)
    finish(made, as_json, reading, counting="attempts")


@with_model_flags
def audit(
    datasets: Datasets,
    tools: Tools = None,
    rules_only: RulesOnly = False,
    *,
    flags: Flags,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Conversations. [default: 50 with a model, else all]"
        ),
    ] = None,
    run: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the judge's replies, to resume.")
    ] = None,
    check: options.OwnChecks = None,
    skip_check: options.SkipChecks = None,
    mapping: Map = None,
    strict: options.Strict = False,
    as_json: options.AsJson = False,
) -> None:
    """Measure a judge by the planted faults that it catches."""
    from toolwalk.cli.progress import ProgressDisplay

    settings = options.settings_from(
        **flags,
        rules_only=rules_only,
        skip_checks=skip_check,
    )
    judge, reading = _prepared(settings | {"add_reasoning": False, "repair": False}, check, mapping)
    with ProgressDisplay(outcomes=False) as display:
        reading |= {"tools": tools, "strict": strict}
        report = judge.audit(datasets, run, limit=limit, on_progress=display, **reading)
    if as_json:
        print_json(asdict(report))
    else:
        _print_report(report)


def _prepared(
    settings: dict[str, Any], checks: list[str] | None, mapping: str | None
) -> tuple["Filter", dict[str, Any]]:
    from toolwalk.files.python_files import load_function
    from toolwalk.orchestration.filtering import Filter

    limits = options.limits_from(settings)
    refuse_unknown(settings)
    chosen = {name: value for name, value in settings.items() if name in _SETTINGS}
    judge = Filter(checks=[load_function(check) for check in checks or ()], **chosen)
    return judge, limits | {"mapping": load_function(mapping) if mapping else None}


def _print_report(report: "AuditReport") -> None:
    say(f"{counted(report.conversations, 'conversation')}. Shares have 95% intervals.")
    for title, scores in (("Checks alone", report.checks), ("With the model", report.with_model)):
        if scores is None:
            continue
        say(f"\n{title:<24}{'faults caught':<30}the same turns masked, untouched")
        for kind, caught in scores.caught.items():
            say(f"  {kind:<22}{_share(caught):<30}{_share(scores.masked_before[kind])}")
        say(f"  {'all untouched turns':<52}{_share(scores.untouched_masked)}")
        if scores.precision and scores.recall:
            say(f"  {'step labels, precision':<24}{_share(scores.precision)}")
            say(f"  {'step labels, recall':<24}{_share(scores.recall)}")
    if report.unjudged_turns:
        say(f"\nThe model gave no ruling on {counted(report.unjudged_turns, 'turn')}, not counted.")


def _share(share: "Share") -> str:
    if share.share is None:
        return "none to count"
    return f"{share.share:6.1%} ({share.low:.0%}-{share.high:.0%}) of {share.of:,}"
