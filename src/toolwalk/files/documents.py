"""Read a whole JSON, YAML or TOML document."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

import yaml

from toolwalk.files.rows import MAX_NESTING, read_rows
from toolwalk.files.text import read_text
from toolwalk.records import InputError

MAX_YAML_NODES = 2_000_000


_BASE_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?",
    "merge": r"<<",
}


class _JsonLoader(_BASE_LOADER):  # type: ignore[misc]
    """Reads scalars as YAML 1.2 does: `no`, `12:30` and `2024-05-01` stay text."""

    yaml_implicit_resolvers: ClassVar = {
        None: [
            (f"tag:yaml.org,2002:{t}", re.compile(f"(?:{p})$")) for t, p in _PLAIN_SCALARS.items()
        ]
    }


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_as_json(child) for child in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def read_mapping(path: Path) -> dict[str, Any]:
    """The format goes by extension: `.toml`, `.json`, and YAML for any other."""
    match path.suffix.lower():
        case ".toml":
            document: Any = _read_toml(path)
        case ".json":
            values = [row.value for row in read_rows(path)]
            document = values[0] if len(values) == 1 else values
        case _:
            document = read_yaml(path) or {}
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected names with values")
    return document


def read_json(path: Path) -> Any:
    """One value, which may nest as deeply as the parser can follow."""
    try:
        return json.loads(read_text(path).lstrip("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not one JSON value: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(made := dict(pairs)) < len(pairs):
        [(key, count)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key '{key}' stands {count} times in one object")
    return made


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def read_yaml(path: Path) -> Any:
    text = read_text(path)
    try:
        _refuse_blow_ups(yaml.parse(text, _JsonLoader), path)
        return _as_json(yaml.load(text, _JsonLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None


def _refuse_blow_ups(events: Any, path: Path) -> None:
    """Measure the document with its aliases expanded, before anything is built."""
    nodes = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_YAML_NODES  # an alias from inside would never end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = nodes - before
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        where = f"{path}:{event.start_mark.line + 1}"
        if len(open_collections) > MAX_NESTING:
            raise InputError(f"{where}: nested deeper than the limit of {MAX_NESTING} levels")
        if nodes > MAX_YAML_NODES:
            raise InputError(f"{where}: expands past the limit of {MAX_YAML_NODES:,} values")
