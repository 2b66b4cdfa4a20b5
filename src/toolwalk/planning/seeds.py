"""The user's own requests, values and results, for conversations to resemble."""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolwalk.catalog import Catalog
from toolwalk.files.data import data_rows
from toolwalk.files.folders import kind_of
from toolwalk.files.rows import refuse
from toolwalk.files.text import read_text
from toolwalk.records import InputError, Tool
from toolwalk.records.call_text import as_text
from toolwalk.records.calls import Example
from toolwalk.records.schemas import properties_of
from toolwalk.records.wording import summary, tokens_of, words

_EXPECTED = (
    'Expected rows of {"request": ...}, {"values": {PARAMETER: [...]}} or '
    '{"tool": ..., "arguments": ..., "result": ...}, or lists under "requests" and "results"'
)
_SHOWN = 3
_CANDIDATES = 40


@dataclass(frozen=True, slots=True)
class Seeds:
    requests: list[str] = field(default_factory=list)
    values: dict[str, list[Any]] = field(default_factory=dict)  # by parameter
    results: dict[str, list[Example]] = field(default_factory=dict)  # by tool

    def drawn(self, tools: Mapping[str, Tool], rng: random.Random) -> "Seeds":
        """A few of each that suit these tools, with one value for each parameter."""
        topic = set(tokens_of(" ".join(f"{words(n)} {summary(t)}" for n, t in tools.items())))
        requests = _some(self.requests, _CANDIDATES, rng)
        requests.sort(key=lambda text: -len({w for w in tokens_of(text) if len(w) > 3} & topic))
        parameters = (name for tool in tools.values() for name in properties_of(tool.parameters))
        return Seeds(
            requests[:_SHOWN],
            {name: _some(self.values[name], 1, rng) for name in parameters if name in self.values},
            {
                name: _some(self.results[name], _SHOWN, rng)
                for name in tools
                if name in self.results
            },
        )


def _some(items: list[Any], count: int, rng: random.Random) -> list[Any]:
    return rng.sample(items, min(count, len(items)))


def read_seeds(path: Path, catalog: Catalog) -> Seeds:
    seeds = Seeds([], defaultdict(list), defaultdict(list))
    names = {name: t.name for t in catalog for name in (t.original_name or t.name, t.name)}
    parameters = {name for tool in catalog for name in properties_of(tool.parameters)}
    if kind_of(path) == ".txt" and not read_text(path).lstrip().startswith(("{", "[")):
        seeds.requests.extend(filter(None, map(str.strip, read_text(path).splitlines())))
    else:
        for row in data_rows(path, refuse, _EXPECTED):
            try:
                _add(row.value, seeds, names, parameters)
            except ValueError as error:
                raise InputError(f"{row.where}: {error}") from None
    if not (seeds.requests or seeds.values or seeds.results):
        raise InputError(f"{path}: no seeds. {_EXPECTED}")
    return Seeds(seeds.requests, dict(seeds.values), dict(seeds.results))


def _add(row: Any, seeds: Seeds, tools: Mapping[str, str], parameters: set[str]) -> None:
    if isinstance(row, str):
        seeds.requests.extend([row] if row.strip() else [])
        return
    known = {"request", "requests", "values", "results", "tool", "arguments", "result"}
    if not isinstance(row, dict) or not row or not isinstance(row.get("values", {}), dict):
        raise ValueError(_EXPECTED)
    if unknown := row.keys() - known:
        raise ValueError(f"'{min(unknown)}' is not a kind of seed. {_EXPECTED}")
    for key in ("request", "requests", "results"):
        for item in _listed(row.get(key, [])):
            _add(item, seeds, tools, parameters)
    for name, values in row.get("values", {}).items():
        if name not in parameters:
            raise ValueError(f"no tool has a parameter '{name}'")
        if values := _listed(values):
            seeds.values[name] += values
    if row.keys() & {"tool", "arguments", "result"}:
        if str(row.get("tool")) not in tools or "result" not in row:
            raise ValueError(f"needs a 'result', and a 'tool' of the catalog: {row.get('tool')!r}")
        example = Example(as_text(row.get("arguments", {})), as_text(row["result"]))
        seeds.results[tools[row["tool"]]].append(example)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
