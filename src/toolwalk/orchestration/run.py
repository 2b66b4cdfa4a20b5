"""A run folder, seen from Python."""

import os
from collections.abc import Iterator
from pathlib import Path

from toolwalk.datasets.formats import messages_row, record_row
from toolwalk.files.atomic import replacing
from toolwalk.records import Attempt, InputError, Outcome, RunError, jsontext
from toolwalk.store.folder import is_run_file, open_for_reading
from toolwalk.store.status import Status, status_of

_LARGEST_INDEX = 2**62


class Run:
    """Reads a run folder, also while another process is filling it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        with open_for_reading(self.folder):
            pass

    def status(self) -> Status:
        with open_for_reading(self.folder) as database:
            return status_of(database)

    def attempts(self, status: Outcome | None = None) -> Iterator[Attempt]:
        """In index order."""
        with open_for_reading(self.folder) as database:
            yield from database.attempts(status)

    def attempt(self, key: int | str) -> Attempt:
        """By the trajectory's id, or by index."""
        with open_for_reading(self.folder) as database:
            attempt = None
            if str(key).isdecimal() and len(str(key)) < len(str(_LARGEST_INDEX)):
                attempt = database.attempt(int(key))
            if attempt := attempt or database.attempt(str(key)):
                return attempt
        raise InputError(f"{self.folder} has no conversation '{key}'")

    def export(self, format: str, path: str | os.PathLike[str]) -> int:
        if format not in ("messages", "records"):
            raise InputError(f"There is no format '{format}'. The formats are: messages, records")
        if is_run_file(Path(path)):
            raise InputError(f"{path} belongs to a run. Name another file.")
        records = format == "records"
        rows = 0
        with replacing(Path(path)) as partial, partial.open("wb") as file:
            for attempt in self.attempts(None if records else "accepted"):
                file.write(jsontext.encode((record_row if records else messages_row)(attempt)))
                file.write(b"\n")
                rows += 1
            if not rows:
                raise RunError(f"{self.folder} has nothing to export")
        return rows

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"
