"""Answers about tools, and embeddings, which any run on this machine may use again."""

from functools import cached_property

from toolwalk.files.cache import cache_folder
from toolwalk.records import ToolwalkError
from toolwalk.records.log import log_event
from toolwalk.store.sqlite import Database

FORMAT_VERSION = 1
_TABLES = "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)"


class SharedCache:
    @cached_property
    def _database(self) -> Database:
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            return Database(cache_folder() / "cache.sqlite", _TABLES, FORMAT_VERSION, writable=True)
        except (OSError, ToolwalkError) as error:  # a read-only home must not stop a run
            log_event("cache_unusable", problem=str(error))
            return Database(None, _TABLES, FORMAT_VERSION, writable=True)

    def get(self, key: bytes) -> bytes | None:
        value: bytes | None = self._database.value("SELECT value FROM entries WHERE key = ?", key)
        return value

    def put(self, entries: dict[bytes, bytes]) -> None:
        with self._database.transaction():
            self._database.execute_many("REPLACE INTO entries VALUES (?, ?)", list(entries.items()))

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()
            del self._database
