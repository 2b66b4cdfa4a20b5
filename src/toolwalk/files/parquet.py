"""Stream the rows of a Parquet file as JSON values."""

from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from toolwalk.files.rows import Row
from toolwalk.records import InputError

_MAGIC = b"PAR1"


def is_parquet(path: Path) -> bool:
    try:
        if not path.is_file():  # reading from a pipe would lose the bytes
            return False
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(64)
        values = (value for batch in batches for value in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, value in enumerate(values, 1):
            yield Row(_as_json(value), path, number)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: damaged Parquet file ({error})") from None


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):  # Arrow gives every row the other rows' keys, as nulls
        return {str(key): _as_json(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_as_json(child) for child in value]
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()  # Arrow reads "2024-05-01" as a timestamp
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return float(value) if isinstance(value, Decimal) else value
