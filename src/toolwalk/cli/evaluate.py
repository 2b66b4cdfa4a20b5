"""`toolwalk eval`."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolwalk.cli import options
from toolwalk.cli.model_flags import Flags, setup_from, with_model_flags
from toolwalk.cli.scores import print_comparison, print_evaluation, with_progress
from toolwalk.cli.terminal import note, print_json
from toolwalk.records import InputError, ModelError

if TYPE_CHECKING:
    from toolwalk.models.settings import Model
    from toolwalk.orchestration.batch import Setup

app = typer.Typer(help="Score a model.", no_args_is_help=True, rich_markup_mode=None)

Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Score only a sample of N.")]
Results = Annotated[
    Path | None,
    typer.Option("--run", metavar="DIR", help="For the results. Name it again to resume."),
]
Judges = Annotated[list[str] | None, typer.Option(metavar="NAME", help="[default: the --model]")]
Simulator = Annotated[str | None, typer.Option(metavar="NAME", help="[default: the judge]")]
OthersUrl = Annotated[
    list[str] | None,
    typer.Option(metavar="URL", help="Where the other roles' models are. [default: --base-url]"),
]
Tools = Annotated[list[str] | None, typer.Option(metavar="SOURCE", help="The benchmark's tools.")]


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def _setup(
    settings: dict[str, Any],
    judges: list[str] | None,
    simulator: str | None,
    others_url: list[str] | None,
    **more: Any,
) -> "Setup":
    from toolwalk.models.settings import Model

    if others_url and "model" in settings:
        settings = settings | {"model": _placed(settings["model"], settings.get("base_url"))}
    elsewhere = {"base_url": others_url} if others_url else {}
    setup = setup_from(settings | elsewhere, ("assistant", "judge"), **more)
    named = {f"judge_{n}" if n > 1 else "judge": Model(j) for n, j in enumerate(judges or (), 1)}
    models = dict(setup.models) | named | ({"tool": Model(simulator)} if simulator else {})
    return replace(setup, models=({"tool": models["judge"]} if "judge" in models else {}) | models)


def _placed(model: "Model", base_url: Any) -> "Model":
    """With its address fixed, so that it does not follow the other roles."""
    from toolwalk.models.settings import with_base_url

    return (
        model
        if model.is_embedded
        else model.changed(base_url=with_base_url(model, base_url).urls())
    )


@app.command("run")
@with_model_flags
def replay(
    source: options.RunFolder,
    validation: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="Replay this split of the export.")
    ] = 0,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Scenarios. [default: 50]")
    ] = None,
    others_base_url: OthersUrl = None,
    run: Results = None,
    as_json: options.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Score a model on a run's held-out scenarios."""
    from toolwalk.evaluation.replay import evaluate
    from toolwalk.models.settings import Model
    from toolwalk.orchestration.run import Run

    own = {name: flags.pop(name) for name in ("model", "price", "timeout")}
    if not own["model"]:
        raise InputError("Name the model to score (--model, for which local will do)")
    candidate = Model(own.pop("model"), **{name: value for name, value in own.items() if value})
    base_url = flags.pop("base_url")
    settings = options.settings_from(**flags)
    # A file with a model also says where that is served.
    shared_url = settings.get("base_url") or (None if "model" in settings else base_url)
    candidate = _placed(candidate, base_url or shared_url)
    settings["base_url"] = others_base_url or shared_url
    setup = setup_from(settings, ("planner", "user", "tool", "judge"), folder=run, limit=limit)
    setup = replace(setup, models=dict(setup.models) | {"assistant": candidate})
    try:
        made = with_progress(partial(evaluate, Run(source), validation), setup)
    except ModelError as error:
        if str(error).startswith(f"{candidate.name} at ") or others_base_url:
            raise
        advice = "The run's own models play the other roles: say where with --others-base-url."
        raise ModelError(f"{error} {advice}") from None
    print_evaluation(made, as_json)


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(help="The --run folder of one evaluation.")],
    b: Annotated[Path, typer.Argument(help="That of another, on the same items.")],
    as_json: options.AsJson = False,
) -> None:
    """Say which differences between two are beyond noise."""
    from toolwalk.evaluation import comparison

    made = comparison.compare(a, b)
    for warning in made.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(asdict(made))
    else:
        print_comparison(made)


@app.command("seal-tools")
@with_model_flags
def seal_tools(
    gold: Annotated[Path, _file("Instances, such as test_in_domain.jsonl.")],
    predictions: Annotated[
        Path | None, _file("Rows of id and predict, to score with no model.")
    ] = None,
    tools: Tools = None,
    gold_tools: Annotated[
        bool, typer.Option("--gold-tools", help="Always show the right tools among the five.")
    ] = False,
    embedder: options.EmbedderName = None,
    limit: Limit = None,
    run: Results = None,
    as_json: options.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Format accuracy, and F1 of tools and parameters."""
    from toolwalk.evaluation.seal_tools.benchmark import score_file

    if predictions:
        if flags["model"]:
            raise InputError("Give --predictions or --model, and not both")
        print_evaluation(score_file(gold, predictions, limit).saved_apart(run), as_json)
        return
    from toolwalk.evaluation.seal_tools.predicting import score_model

    settings = options.settings_from(**flags, embedder=embedder)
    setup = setup_from(settings, ("assistant",), folder=run, limit=limit)
    print_evaluation(
        with_progress(partial(score_model, gold, tools or [], gold_tools), setup), as_json
    )


@app.command()
@with_model_flags
def stabletoolbench(
    queries: Annotated[Path | None, _file("Such as G1_instruction.json.")] = None,
    method: Annotated[str, typer.Option(metavar="cot|cot@N|dfs", help="The solver.")] = "cot",
    answers: Annotated[Path | None, _file("Converted answers, to judge and not solve.")] = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="RUN|FILE", help="Answers to beat; with --votes, their name."),
    ] = None,
    labels: Annotated[Path | None, _file("Pass labels, to score with no model.")] = None,
    votes: Annotated[Path | None, _file("Preference votes, to score with no model.")] = None,
    rounds: Annotated[
        int | None, typer.Option(min=1, max=100, metavar="N", help="[default: 3]")
    ] = None,
    solvability: Annotated[
        bool, typer.Option("--solvability", help="Keep queries that most judges find solvable.")
    ] = False,
    judge: Judges = None,
    simulator: Simulator = None,
    others_base_url: OthersUrl = None,
    cache: options.Cache = None,
    limit: Limit = None,
    run: Results = None,
    as_json: options.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Pass rate, win rate and final-answer correctness."""
    from toolwalk.evaluation.stabletoolbench import benchmark, solvers, stored

    if labels or votes:
        made = stored.score_files(labels, votes, queries, reference, rounds)
        print_evaluation(made.saved_apart(run), as_json)
        return
    if not queries and (solvability or not answers):
        raise InputError("Name the --queries, or a file of --answers, --labels or --votes")
    settings = options.settings_from(**flags, cache=cache)
    rival = Path(reference) if reference else None
    solver = solvers.method_named(method)
    choices = benchmark.Choices(
        queries, answers, rival, settings.get("cache"), solver, rounds or 3, solvability
    )
    setup = _setup(settings, judge, simulator, others_base_url, folder=run, limit=limit)
    print_evaluation(with_progress(partial(benchmark.evaluate, choices), setup), as_json)


@app.command()
@with_model_flags
def seal(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="ToolBench, APIGen, MetaTool or AnyTool."),
    ],
    tools: Tools = None,
    answers: Annotated[Path | None, _file("ToolBench's converted answers, as gold calls.")] = None,
    retrieval_only: Annotated[
        bool, typer.Option("--retrieval-only", help="Ask no chat model.")
    ] = False,
    pools: Annotated[
        str | None, typer.Option(metavar="N,...,all", help="Sizes. [default: 10 to 2000, and all]")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, metavar="N", help="Pools of each size.")] = 3,
    top_k: Annotated[int, typer.Option(min=1, metavar="K", help="APIs retrieved.")] = 10,
    planner: Annotated[bool, typer.Option("--planner", help="Have the model plan first.")] = False,
    judge: Judges = None,
    simulator: Simulator = None,
    others_base_url: OthersUrl = None,
    cache: options.Cache = None,
    embedder: options.EmbedderName = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Queries for each pool.")
    ] = None,
    run: Results = None,
    as_json: options.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Retrieval, calls and pass rate over pools of APIs."""
    from toolwalk.evaluation.seal import benchmark
    from toolwalk.evaluation.seal.converters import read_benchmark
    from toolwalk.evaluation.seal.pools import sizes_named

    settings = options.settings_from(**flags, embedder=embedder, cache=cache)
    setup = _setup(settings, judge, simulator, others_base_url, folder=run, limit=limit)
    if not (retrieval_only or "assistant" in setup.models):
        raise InputError(
            "Name a model (--model, for which local will do), or pass --retrieval-only"
        )
    choices = benchmark.Choices(
        sizes_named(pools), trials, top_k, planner, retrieval_only, settings.get("cache")
    )
    data = read_benchmark(files, tools or (), answers)
    print_evaluation(with_progress(partial(benchmark.evaluate, data, choices), setup), as_json)
