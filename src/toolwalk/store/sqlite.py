"""A versioned SQLite file whose failures are explained."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from toolwalk.records import InputError, RunError, ToolwalkError


class Database:
    """`path` None keeps it in memory. Each statement outside `transaction` commits at once."""

    def __init__(self, path: Path | None, tables: str, version: int, *, writable: bool) -> None:
        self._path = path
        with self._explained():
            self._connection = self._connect(writable)
        try:
            self._prepare(tables, version, writable)
        except BaseException:
            self.close()
            raise

    def _connect(self, writable: bool) -> sqlite3.Connection:
        connect = partial(
            sqlite3.connect, timeout=30, isolation_level=None, check_same_thread=False
        )
        if self._path is None or writable:
            return connect(self._path or ":memory:")
        address = f"{self._path.resolve().as_uri()}?mode=ro"
        connection = connect(address, uri=True)
        try:
            connection.execute("PRAGMA user_version")
        except sqlite3.OperationalError:  # a read-only folder has no room for the WAL's index
            connection.close()
            if Path(f"{self._path}-wal").exists():
                raise
            return connect(f"{address}&immutable=1", uri=True)
        return connection

    def _prepare(self, tables: str, version: int, writable: bool) -> None:
        found = self.value("PRAGMA user_version")
        if found > version:
            raise InputError(
                f"{self._path} has format {found}, and this toolwalk reads up to {version}. "
                "Upgrade toolwalk."
            )
        if not writable:
            if not found:
                raise InputError(f"{self._path} holds no run yet")
            return
        # WAL commits survive a killed process without a sync each.
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = NORMAL")
        if not found:
            with self._explained():
                self._connection.executescript(
                    f"BEGIN IMMEDIATE; {tables}; PRAGMA user_version = {version}; COMMIT"
                )

    def execute(self, statement: str, *values: Any) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def execute_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._explained():
            self._connection.executemany(statement, rows)

    def value(self, query: str, *values: Any) -> Any:
        rows = self.execute(query, *values)
        return rows[0][0] if rows else None

    def stream(self, query: str, *values: Any) -> Iterator[Any]:
        with self._explained():
            cursor = self._connection.execute(query, values)
            while rows := cursor.fetchmany(16):
                yield from rows

    @contextmanager
    def synced(self) -> Iterator[None]:
        """What is written in here survives a power cut too."""
        self.execute("PRAGMA synchronous = FULL")
        yield
        self.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """What is read in here is of one moment, though another process writes."""
        with self._explained(), self._connection:
            self._connection.execute("BEGIN")
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def _explain(self, error: sqlite3.DatabaseError) -> ToolwalkError:
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            return InputError(f"{self._path} is damaged or is not toolwalk's ({error})")
        return RunError(f"Cannot use {self._path}: {error}")
