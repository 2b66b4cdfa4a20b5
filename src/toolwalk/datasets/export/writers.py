"""Rows into JSON Lines or Parquet, a few at a time, in a way that `datasets` can load."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from toolwalk.files.atomic import replacing
from toolwalk.records import InputError, jsontext

Write = Callable[[dict[str, Any]], int]  # gives the row's size as JSON

_FIRST_CHUNK = 8 * 2**20  # `datasets` takes its schema from a file's first 10 MB
_ROW_GROUP_BYTES = 4 * 2**20


def is_parquet(path: Path) -> bool:
    if path.suffix.lower() in (".gz", ".zip", ".csv", ".arrow"):
        raise InputError(f"{path}: an export is JSON Lines (.jsonl) or Parquet (.parquet)")
    return path.suffix.lower() == ".parquet"


@contextmanager
def writer(path: Path, format: str) -> Iterator[Write]:
    with replacing(path) as partial:
        opened = _parquet if is_parquet(path) else _json_lines
        with opened(partial, format) as write:
            yield write


class _Shapes:
    """The kinds of value met at each place in the rows. Two kinds make a place free-form."""

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, ...], set[Any]] = {}

    def learn(self, value: Any, place: tuple[str, ...] = ()) -> bool:
        """Whether `value` has anything that no earlier one had."""
        kinds = self._kinds.setdefault(place, set())
        if len(kinds) > 1 or value is None:
            return False
        kind = frozenset(value) if isinstance(value, dict) else type(value)
        is_new = kind not in kinds
        kinds.add(kind)
        if isinstance(value, dict):
            for key, child in value.items():
                is_new |= self.learn(child, (*place, key))
        elif isinstance(value, list):
            for child in value if value and not isinstance(value[0], int) else value[:1]:
                is_new |= self.learn(child, (*place, "[]"))
        return is_new


@contextmanager
def _json_lines(path: Path, format: str) -> Iterator[Write]:
    """A training row whose shape is new past the first chunk goes to the top of the file."""
    shapes = _Shapes()
    hoisted: list[bytes] = []
    with path.open("wb") as file:

        def write(row: dict[str, Any]) -> int:
            line = jsontext.encode(row) + b"\n"
            if format != "records" and shapes.learn(row) and file.tell() > _FIRST_CHUNK:
                hoisted.append(line)
            else:
                file.write(line)
            return len(line)

        yield write
    if hoisted:
        with replacing(path) as reordered, reordered.open("wb") as file, path.open("rb") as rest:
            file.writelines(hoisted)
            shutil.copyfileobj(rest, file)


@contextmanager
def _parquet(path: Path, format: str) -> Iterator[Write]:
    import pyarrow
    import pyarrow.parquet

    from toolwalk.datasets.export.parquet_schemas import SCHEMAS

    rows: list[dict[str, Any]] = []
    held = 0
    with closing(pyarrow.parquet.ParquetWriter(path, SCHEMAS[format], compression="zstd")) as file:

        def flush() -> None:
            nonlocal held
            file.write_table(pyarrow.Table.from_pylist(rows, SCHEMAS[format]))
            rows.clear()
            held = 0

        def write(row: dict[str, Any]) -> int:
            nonlocal held
            if isinstance(row.get("tools"), list):  # unlike schemas fit no one column type
                row = row | {"tools": jsontext.dumps(row["tools"])}
            rows.append(row)
            held += (size := len(jsontext.encode(row)))
            if held > _ROW_GROUP_BYTES:
                flush()
            return size

        yield write
        if rows:
            flush()
