"""`toolwalk tools`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from toolwalk.cli import options
from toolwalk.cli.model_flags import Flags, setup_from, with_model_flags
from toolwalk.cli.scores import with_progress
from toolwalk.cli.terminal import STOPPED_SHORT, command, counted, note, print_json, say
from toolwalk.records import InputError

app = typer.Typer(
    help="Look at a catalog, or make one.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_tools(
    sources: options.Sources = None, strict: options.Strict = False, as_json: options.AsJson = False
) -> None:
    """Print the tools as toolwalk reads them."""
    from dataclasses import asdict

    from toolwalk.records.wording import summary

    catalog = options.catalog_from(sources, strict)
    for tool in catalog:
        if as_json:
            print_json({k: v for k, v in asdict(tool).items() if k != "route"})
        else:
            required = tool.parameters.get("required", ())
            names = (n + "?" * (n not in required) for n in tool.parameters.get("properties", ()))
            say(f"{tool.name}({', '.join(names)})  {summary(tool) if tool.description else ''}")
    note(counted(len(catalog), "tool"))


@app.command()
@with_model_flags
def graph(
    sources: options.Sources = None,
    top_k: options.TopK = None,
    preset: options.Preset = None,
    no_validate: options.NoValidate = False,
    embedder: options.EmbedderName = None,
    strict: options.Strict = False,
    as_json: options.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Print which tool's output can feed which tool's input."""
    from toolwalk.models.waiting import run_to_end
    from toolwalk.orchestration.edges import all_edges
    from toolwalk.orchestration.settings import Settings

    catalog = options.catalog_from(sources, strict)
    given = options.settings_from(**flags, embedder=embedder, top_k=top_k, preset=preset)
    setup = setup_from(given, ("planner",))
    settings = Settings(**{k: v for k, v in given.items() if k in Settings.model_fields}).resolved()
    validate = settings.validate_edges and not no_validate
    if validate and "planner" not in setup.models:
        raise InputError("Name a model (--model, for which local will do), or pass --no-validate")
    edges = run_to_end(all_edges(catalog, settings.edge_settings, setup, validate=validate))
    for edge in edges:
        if as_json:
            print_json(edge)
        else:
            say(f"{edge.score:.2f}  {edge.source}.{edge.output} -> {edge.target}.{edge.input}")
    note(f"{counted(len(edges), 'edge')} between {counted(len(catalog), 'tool')}")


def _instances(kind: str) -> Any:
    return typer.Option(min=0, metavar="N", help=f"Also make N instances {kind}.")


@app.command()
@with_model_flags
def generate(
    domain: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="[default: fields that the model names]"),
    ] = None,
    limit: Annotated[
        int, typer.Option("-n", "--limit", min=1, metavar="N", help="Tools wanted.")
    ] = 20,
    single: Annotated[int, _instances("with one call")] = 0,
    multi: Annotated[int, _instances("with several calls")] = 0,
    nested: Annotated[int, _instances("where a call takes another's output")] = 0,
    run: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the files. Name it again to resume.")
    ] = None,
    as_json: options.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Have a model write tools, and instances of their use."""
    from functools import partial

    from toolwalk.generation import self_instruct
    from toolwalk.models.settings import EMBEDDED, Model

    settings = options.settings_from(**flags)
    setup = setup_from({"model": Model(EMBEDDED)} | settings, ("planner",), folder=run)
    if setup.models["planner"].name == EMBEDDED:
        note(
            "Using the small embedded model, which is for trying this out. Name a stronger --model."
        )
    instances = {"single": single, "multi": multi, "nested": nested}
    made = with_progress(partial(self_instruct.generate, domain or (), limit, instances), setup)
    if as_json:
        print_json(made)
    else:
        say(f"Tools:     {made.tools:,}{_refusals(made.refused_tools)}")
        if made.instances:
            counts = ", ".join(f"{count:,} {kind}" for kind, count in made.instances.items())
            say(f"Instances: {counts}{_refusals(made.refused_instances)}")
        for number, file in enumerate(made.files):
            say(f"{'' if number else 'Wrote:':<11}{file}")
        if made.tools:
            say(f"Next:      {command('synthesize', made.files[1])}")
    if made.stopped_short:
        note(made.stopped_short)
        raise typer.Exit(STOPPED_SHORT)


def _refusals(counts: dict[str, int]) -> str:
    listed = ", ".join(f"{count:,} {cause}" for cause, count in counts.items())
    return f" (refused: {listed})" if counts else ""
