import re
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import DATA, ROOT, toolwalk, write_lines
from test_filter import row
from typer.main import get_command

import toolwalk as package
from toolwalk import Model
from toolwalk.cli import app
from toolwalk.cli.options import with_ray_address
from toolwalk.filters.checks import CODES
from toolwalk.orchestration.limits import Limits
from toolwalk.orchestration.settings import Settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(f"```{language}\n(.*?)```", re.S)
    return [
        pytest.param(code, id=page.name)
        for page in PAGES
        for code in pattern.findall(page.read_text())
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_the_python_runs(code, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    shutil.copy(DATA / "openapi.yaml", ".")
    write_lines("logs.jsonl", [row(1)])
    exec(code.replace('model="gpt-4.1-mini"', 'model="scripted", embedder="words"'), {})
    assert list(Path("runs").glob("*/dataset.jsonl"))


@pytest.mark.parametrize("text", blocks("toml"))
def test_the_settings_file_runs(text, server, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "key")
    Path("run.toml").write_text(re.sub(r'https?://[^"]+', server.url, text))
    done = toolwalk(
        "synthesize",
        "--config",
        "run.toml",
        "-n",
        1,
        "--embedder",
        "words",
        "--base-url",
        server.url,
    )
    assert "1 accepted" in done.stdout


def test_every_public_name_setting_and_check_is_documented():
    def quoted(page):
        return set(re.findall(r"`(\w+)", (ROOT / "docs" / page).read_text()))

    assert set(package.__all__) <= quoted("python.md")
    assert {*Settings.model_fields, *Limits.model_fields, *Model.model_fields} - {"name"} <= quoted(
        "settings.md"
    )
    assert set(CODES) <= quoted("filter.md")
    assert all(getattr(package, name).__name__ == name for name in package.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        target = (page.parent / path if path else page).read_text(errors="replace")
        titles = re.findall(r"^#+ (.*)", target.replace("'", ""), re.M)
        headings = [re.sub(r"\W+", "-", title.lower()) for title in titles]
        assert not anchor or anchor in headings


@pytest.mark.parametrize("code", blocks("sh"))
def test_the_commands_and_flags_exist(code):
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("toolwalk "):
            words, command = (
                with_ray_address(shlex.split(line, comments=True)[1:]),
                get_command(app),
            )
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert command.make_context("toolwalk", words).params
