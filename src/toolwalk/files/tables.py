"""The rows of a CSV file, by the names in its header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from toolwalk.files.rows import Row
from toolwalk.files.text import read_text
from toolwalk.records import InputError

TABLE_KINDS = (".csv", ".tsv")

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?$', re.I | re.M)  # Excel's


def csv_rows(path: Path, names: tuple[str, ...]) -> Iterator[Row]:
    """The header is the first line with one of `names`, in any case, so a title may precede it."""
    text = read_text(path)
    found = re.search(rf'(?im)^(.*[,;\t])?[ "]*({"|".join(names)})[ "]*([,;\t].*)?$', text)
    if not found:
        raise InputError(f"{path}: no header with a column named {' or '.join(names)}")
    stated = _SEPARATOR_LINE.match(text)
    delimiter = stated[1] if stated else max(",;\t", key=Counter(found[0]).__getitem__)
    lines, before = io.StringIO(text[found.start() :]), text.count("\n", 0, found.start())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = [name.strip().lower() for name in next(reader)]
        for cells in (cells for cells in reader if any(map(str.strip, cells))):
            line = before + reader.line_num
            if len(cells) < len(header) or any(cells[len(header) :]):
                raise InputError(f"{path}:{line}: {len(cells)} values, under {len(header)} names")
            yield Row(dict(zip(header, map(str.strip, cells), strict=False)), path, line)
    except csv.Error as error:
        raise InputError(f"{path}:{before + reader.line_num}: not valid CSV: {error}") from None
