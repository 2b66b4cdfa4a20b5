"""What a release has promised. A line may be added to surface.txt, and never taken out."""

import inspect
import re
from dataclasses import fields, is_dataclass

import typer
from conftest import DATA, ROOT

import toolwalk
from toolwalk.cli import app
from toolwalk.datasets.export.options import ExportOptions
from toolwalk.datasets.export.pipeline import FORMATS
from toolwalk.datasets.export.summary import ExportSummary
from toolwalk.orchestration.limits import Limits
from toolwalk.orchestration.runner import Progress
from toolwalk.orchestration.settings import Settings
from toolwalk.store.status import Status


def signature(function):
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
    ]
    shown = re.sub(r"<class '[\w.]+\.(\w+)'>", r"\1", str(inspect.Signature(parameters)))
    return f"{function.__name__}{shown}"


def python_names():
    """Of methods, those that the manual describes."""
    described = set(re.findall(r"`(\w+)", (ROOT / "docs/python.md").read_text()))
    for name in toolwalk.__all__:
        value = getattr(toolwalk, name)
        yield name
        for member, attribute in vars(value).items():
            is_called = member == "__init__" and not (is_dataclass(value) or name.endswith("Agent"))
            if is_called or member in described:
                function = getattr(attribute, "__func__", attribute)
                if inspect.isfunction(function):
                    yield f"{name}.{signature(function)}"
        if is_dataclass(value):
            yield f"{name}({', '.join(f.name for f in fields(value) if f.name in described)})"
    for group in (toolwalk.Model, Settings, Limits, ExportOptions):
        yield from (f"{group.__name__}: {name}" for name in group.model_fields)
    for result in (Status, ExportSummary, Progress):
        yield from (f"{result.__name__}: {field.name}" for field in fields(result))


def commands(command, path="toolwalk"):
    flags = (flag for parameter in command.params for flag in parameter.opts if flag[0] == "-")
    yield from (f"{path} {flag}" for flag in flags)
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def surface():
    formats = (f"format: {name}" for name in FORMATS)
    return sorted([*python_names(), *commands(typer.main.get_command(app)), *formats])


def test_the_public_surface_is_the_pinned_one():
    assert surface() == (DATA / "surface.txt").read_text().splitlines()
