"""The files beside the data: tool definitions, trainer settings and the dataset card."""

import json
import re
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from toolwalk.datasets.export.options import ExportOptions
from toolwalk.datasets.export.summary import ExportSummary
from toolwalk.datasets.export.tokens.labeller import Labeller
from toolwalk.files.atomic import replacing
from toolwalk.files.documents import read_mapping
from toolwalk.records import Tool, jsontext
from toolwalk.store.folder import open_for_reading, settings_of

_PACKAGED = Path(__file__).with_name("packaged")
_SETTINGS = {
    "axolotl": ["axolotl.yaml"],
    "swift": ["swift.yaml"],
    "llamafactory": ["llamafactory.yaml"],
    "trl": ["trl.yaml", "loader.py"],
    "dpo": ["trl.yaml", "loader.py"],
    "tokens": ["trl.yaml"],
}


def _as_text(text: object) -> str:
    """For Markdown."""
    return re.sub(r"([\\`*\[\]<>|])", r"\\\1", " ".join(str(text).split()))


class Companions:
    """Files are put in place when `stack` closes without an error."""

    def __init__(self, data: Path, stack: ExitStack) -> None:
        self._data = data
        self._stack = stack
        self._tools = stack.enter_context(closing(sqlite3.connect("")))
        self._tools.execute("CREATE TABLE tools (digest BLOB UNIQUE, definition TEXT)")
        self._last_tools: Sequence[Tool] = ()

    def add_tools(self, tools: Sequence[Tool]) -> None:
        if tools is not self._last_tools:
            definitions = (jsontext.encode(tool.as_openai()).decode() for tool in tools)
            rows = ((jsontext.digest(definition), definition) for definition in definitions)
            self._tools.executemany("INSERT OR IGNORE INTO tools VALUES (?, ?)", rows)
        self._last_tools = tools

    def write(
        self,
        runs: Sequence[Path],
        summary: ExportSummary,
        options: ExportOptions,
        labeller: Labeller | None,
    ) -> None:
        splits = [Path(file) for file in summary.files]
        names = [re.sub(r"[^\w.-]", "_", file.stem) for file in splits]

        def opened(path: Path) -> Path:
            summary.files.append(str(path))
            return self._stack.enter_context(replacing(path))

        with opened(self._beside("tools.json")).open("w", encoding="utf-8") as file:
            rows = self._tools.execute("SELECT definition FROM tools ORDER BY rowid")
            file.write("[")
            file.writelines(f"{',' * bool(n)}\n{row[0]}" for n, row in enumerate(rows))
            file.write("\n]\n")
        if summary.format == "llamafactory":
            index = self._data.with_name("dataset_info.json")
            entries = read_mapping(index) if index.exists() else {}
            entries |= {n: _sharegpt_entry(file) for n, file in zip(names, splits, strict=True)}
            opened(index).write_text(json.dumps(entries, indent=2) + "\n", encoding="utf-8")
        if labeller and summary.format in ("tokens", "trl", "dpo"):
            template = opened(self._beside("chat_template.jinja"))
            template.write_text(labeller.files.template, encoding="utf-8")
        chosen = options.model_dump(mode="json", exclude={"tokenizer", "chat_template", "dry_run"})
        if labeller:
            chosen |= {"tokenizer": labeller.files.name, "template": labeller.files.template_name}
        facts = {
            **asdict(summary),
            "splits": [file.resolve() for file in splits],
            "names": names,
            "stem": self._data.stem,
            "own_template": bool(options.chat_template),
            "options": chosen,
            "runs": [{"run": run.resolve().name, **_settings_of(run)} for run in runs],
            "version": version("toolwalk"),
        }
        for name in [*_SETTINGS.get(summary.format, ()), "card.md"]:
            path = self._beside(name)
            if name.endswith(".py"):  # so that it can be imported
                path = path.with_name(re.sub(r"\W", "_", path.stem) + ".py")
            opened(path).write_text(_rendered(name, facts), encoding="utf-8", errors="replace")

    def _beside(self, ending: str) -> Path:
        return self._data.with_name(f"{self._data.stem}.{ending}")


def _sharegpt_entry(file: Path) -> dict[str, Any]:
    columns = {"messages": "conversations", "tools": "tools"}
    return {"file_name": file.name, "formatting": "sharegpt", "columns": columns}


def _settings_of(run: Path) -> dict[str, Any]:
    with open_for_reading(run) as database:
        return settings_of(database)


def _rendered(name: str, facts: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PACKAGED),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "text": _as_text,
        "quoted": lambda value: jsontext.dumps(str(value)),  # valid in YAML and in Python
        "block": lambda value: json.dumps(value, indent=2).replace("`", "\\u0060"),
        "number": "{:,}".format,
    }
    return environment.get_template(f"{name}.jinja").render(facts)
