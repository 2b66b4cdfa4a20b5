"""Read a whole JSON, YAML or TOML document."""

import tomllib
from pathlib import Path
from typing import Any

import yaml

from toolwalk.files.rows import MAX_NESTING, read_rows
from toolwalk.files.text import read_text
from toolwalk.records import InputError

MAX_YAML_NODES = 2_000_000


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


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def read_yaml(path: Path) -> Any:
    text = read_text(path)
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _refuse_blow_ups(yaml.parse(text, loader), path)
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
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
