"""`toolwalk synthesize` and `toolwalk prompts`."""

import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from toolwalk.cli import options
from toolwalk.cli.model_flags import Flags, with_model_flags
from toolwalk.cli.summary import finish, resumable
from toolwalk.cli.terminal import note, say

_EMBEDDED_NOTICE = """\
Using the small embedded model. It is for trying the pipeline and takes minutes a conversation.
Training data needs a stronger model, such as: toolwalk synthesize --model gpt-4.1-mini
(add --base-url for vLLM or another provider).
"""


@with_model_flags
def synthesize(
    tools: options.Sources = None,
    n: Annotated[
        int | None,
        typer.Option("-n", min=1, metavar="N", help="Accepted conversations wanted. [default: 1]"),
    ] = None,
    run: Annotated[
        Path, typer.Option(metavar="DIR", help="The run folder. Name it again to resume.")
    ] = Path("runs/default"),
    *,
    flags: Flags,
    max_attempts: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="In all, across resumes. [default: 5 for each of -n, at least 20]",
        ),
    ] = None,
    pilot: options.Pilot = None,
    min_acceptance: options.MinAcceptance = None,
    judge_turns_together: options.Together = False,
    ray: options.Ray = None,
    chain_length: Annotated[
        str | None, typer.Option(metavar="MIN-MAX", help="Planned calls. [default: 5-20]")
    ] = None,
    scenarios: Annotated[
        str | None, typer.Option(metavar="KIND=WEIGHT,...", help="Such as plain=3,failure=1.")
    ] = None,
    distractors: Annotated[
        str | None, typer.Option(metavar="N|all", help="Look-alike tools offered. [default: 3]")
    ] = None,
    language: Annotated[str | None, typer.Option(metavar="NAME", help="The user's.")] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The assistant's system prompt.")
    ] = None,
    seeds: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Real requests, values and results.")
    ] = None,
    preset: options.Preset = None,
    real: options.Real = False,
    real_read: options.RealRead = None,
    real_write: options.RealWrite = None,
    api_url: options.ApiUrl = None,
    api_header: options.ApiHeaders = None,
    cache: options.Cache = None,
    repair: options.Repair = False,
    max_similarity: options.MaxSimilarity = None,
    exclude: options.Exclude = None,
    prompt_reasoning: Annotated[
        bool, typer.Option("--prompt-reasoning", help="Ask a model that has no reasoning for it.")
    ] = False,
    prompted_tools: Annotated[
        bool, typer.Option("--prompted-tools", help="For a model without native tool calling.")
    ] = False,
    check: options.OwnChecks = None,
    skip_check: options.SkipChecks = None,
    embedder: options.EmbedderName = None,
    no_validate: options.NoValidate = False,
    strict: options.Strict = False,
    as_json: options.AsJson = False,
) -> None:
    """Make conversations until N are accepted.

    With no --model it uses a small embedded one, which is a 3.4 GB download.
    """
    from toolwalk.files.python_files import load_function

    catalog = options.catalog_from(tools, strict)
    settings = options.settings_from(
        **flags,
        n=n,
        max_attempts=max_attempts,
        pilot=pilot,
        min_acceptance=min_acceptance,
        judge_turns_together=judge_turns_together,
        ray=ray,
        chain_length=chain_length,
        prompt_reasoning=prompt_reasoning,
        embedder=embedder,
        skip_checks=skip_check,
        scenarios=scenarios,
        distractors=distractors,
        language=language,
        policy=policy,
        seeds=seeds,
        preset=preset,
        real=real,
        real_read=real_read,
        real_write=real_write,
        api_url=api_url,
        api_headers=api_header,
        cache=cache,
        repair=repair,
        max_similarity=max_similarity,
        exclude=exclude,
    )
    if no_validate:
        settings["validate_edges"] = False
    if prompted_tools:
        _prompt_for_tools(settings)
    own_checks = [load_function(reference) for reference in check or ()]
    for name in ("rules_only", "add_reasoning"):  # one file can serve `filter` too
        settings.pop(name, None)
    target = settings.pop("n", 1)
    limits = options.limits_from(settings)

    with resumable(run):
        from toolwalk.cli.progress import ProgressDisplay
        from toolwalk.orchestration.synthesizer import Synthesizer

        synthesizer = Synthesizer(catalog, checks=own_checks, **settings)
        if "model" not in settings or settings["model"].name == "local":
            note(_EMBEDDED_NOTICE)
        gc.freeze()
        with ProgressDisplay() as display:
            made = synthesizer.run(target, run, on_progress=display, **limits)
    finish(made, as_json, limits, counting="accepted")


def _prompt_for_tools(settings: dict[str, Any]) -> None:
    models = settings.setdefault("models", {})
    holder, key = (models, "assistant") if "assistant" in models else (settings, "model")
    if key in holder:
        holder[key] = holder[key].changed(tool_calls="prompted")


def prompts(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    small: Annotated[bool, typer.Option("--small", help="Those for the embedded model.")] = False,
) -> None:
    """Copy the prompts into a folder, to edit and pass to --prompts."""
    from toolwalk.prompts import copy_prompts

    written = copy_prompts(folder, small=small)
    for path in written:
        say(str(path))
    if not written:
        note(f"{folder} has every prompt already. None was overwritten.")
