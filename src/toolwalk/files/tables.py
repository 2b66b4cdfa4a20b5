"""The rows of a CSV file, by the names in its first line."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from toolwalk.files.rows import Row
from toolwalk.files.text import read_text
from toolwalk.records import InputError


def csv_rows(path: Path) -> Iterator[Row]:
    """Names are in lower case. A spreadsheet may have saved it with semicolons or tabs."""
    text = read_text(path)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    rows = (cells for cells in reader if any(map(str.strip, cells)))
    try:
        names = [name.strip().lower() for name in next(rows, [])]
        for cells in rows:
            if len(cells) != len(names):
                problem = f"{len(cells)} values, under {len(names)} names"
                raise InputError(f"{path}:{reader.line_num}: {problem}")
            yield Row(dict(zip(names, cells, strict=True)), path, reader.line_num)
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: not valid CSV: {error}") from None
