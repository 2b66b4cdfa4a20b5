"""The rows of a data file, whichever of the known encodings it has."""

from collections.abc import Iterator
from pathlib import Path

from toolwalk.files.documents import read_yaml
from toolwalk.files.folders import kind_of
from toolwalk.files.parquet import is_parquet, parquet_rows
from toolwalk.files.rows import Row, SetAside, read_rows
from toolwalk.files.text import open_text
from toolwalk.records import InputError

JSON_KINDS = (".json", ".jsonl", ".ndjson")
YAML_KINDS = (".yaml", ".yml")


def data_rows(path: Path, set_aside: SetAside, expected: str) -> Iterator[Row]:
    """`expected` is what to say of a file that is in none of them."""
    if is_parquet(path):
        yield from parquet_rows(path)
    elif (document := _yaml_in(path)) is not None:
        values = document if isinstance(document, list) else [document]
        yield from (Row(value, path, 1) for value in values)
    else:
        try:
            yield from read_rows(path, set_aside)
        except InputError as error:
            if str(error).startswith(f"{path}:1: not valid JSON: Expecting value"):
                raise InputError(f"{error}. {expected}") from None
            raise


def _yaml_in(path: Path) -> dict[str, object] | list[object] | None:
    """Text that does not start as JSON is tried as YAML, whatever the file is called."""
    if not path.is_file():
        return None
    with open_text(path) as file:
        start = file.read(4096).lstrip("\ufeff \t\r\n")
    if start.startswith(("{", "[")) or "\n{" in start or not start:
        return None
    try:
        document = read_yaml(path)
    except InputError:
        if kind_of(path) in YAML_KINDS:
            raise
        return None
    return document if isinstance(document, dict | list) else None
