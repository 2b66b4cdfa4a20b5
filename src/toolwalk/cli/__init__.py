"""Argument parsing and terminal output. Commands import what they need when they run."""

import gc
import signal
import sys

import typer

from toolwalk import __version__
from toolwalk.cli import evaluate, export, filtering, inspect, serve, synthesize, tools
from toolwalk.cli.options import with_ray_address
from toolwalk.cli.terminal import report_errors

app = typer.Typer(
    help="Turn tool definitions into judged, loss-masked tool-use conversations for fine-tuning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(synthesize.synthesize)
app.command("filter")(filtering.filter_)
app.command()(filtering.audit)
app.command()(inspect.status)
app.command()(inspect.show)
app.command()(inspect.report)
app.command()(export.export)
app.command()(synthesize.prompts)
app.command()(serve.serve)
app.add_typer(tools.app, name="tools")
app.add_typer(evaluate.app, name="eval")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"toolwalk {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    # The default thresholds spend a third of a busy run's CPU on collections.
    gc.set_threshold(50_000, 20, 100)
    # A shell's background job inherits an ignored SIGINT, and `kill` would then do nothing.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    with report_errors():
        app(with_ray_address(sys.argv[1:]), prog_name="toolwalk")
