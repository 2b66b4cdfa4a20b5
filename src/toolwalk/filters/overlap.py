"""Conversations whose user says much the same as a benchmark's."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from toolwalk.files.data import JSON_KINDS, data_rows
from toolwalk.files.folders import files_at, kind_of
from toolwalk.files.rows import Row, refuse
from toolwalk.files.tables import TABLE_KINDS, csv_rows
from toolwalk.files.text import read_text
from toolwalk.records import InputError, Reason, Trajectory, jsontext
from toolwalk.records.wording import tokens_of

_KINDS = (*JSON_KINDS, *TABLE_KINDS, ".parquet", ".txt")
_KEYS = ("query", "question", "instruction", "prompt", "input", "request")
_EXPECTED = f"Expected lines of text, conversations, or rows with one of: {', '.join(_KEYS)}."
_PHRASE = 4  # words
_FEWEST_WORDS = 6  # anyone might say less
_SHARE = 0.6


class Benchmarks:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._places: list[tuple[str, int]] = []  # with the number of phrases
        self._by_phrase: dict[str, list[int]] = defaultdict(list)
        for path in paths:
            before = len(self._places)
            for file in files_at(Path(path).expanduser(), _KINDS):
                for row in _rows(file):
                    for text in _questions(row.value, is_asked=True):
                        self._add(text, f"{file.name}:{row.line}")
            if len(self._places) == before:
                raise InputError(f"{path}: no question of {_FEWEST_WORDS} words. {_EXPECTED}")
        self.digest = jsontext.digest(sorted(self._by_phrase)).hex()[:12]

    def overlap(self, trajectory: Trajectory) -> Reason | None:
        said = (_phrases(tokens_of(m.content)) for m in trajectory.messages if m.role == "user")
        hits = Counter(n for phrase in set().union(*said) for n in self._by_phrase.get(phrase, ()))
        for number in sorted(hits):
            place, phrases = self._places[number]
            if (share := hits[number] / phrases) >= _SHARE:
                return Reason("benchmark_overlap", f"The user says {share:.0%} of {place}.")
        return None

    def _add(self, text: str, place: str) -> None:
        if len(words := tokens_of(text)) >= _FEWEST_WORDS:
            for phrase in (phrases := _phrases(words)):
                self._by_phrase[phrase].append(len(self._places))
            self._places.append((place, len(phrases)))


def _phrases(words: list[str]) -> set[str]:
    return {" ".join(words[n : n + _PHRASE]) for n in range(len(words) - _PHRASE + 1)}


def _rows(path: Path) -> Iterator[Row]:
    if kind_of(path) == ".txt" and not read_text(path).lstrip().startswith(("{", "[")):
        return (Row(line, path, n) for n, line in enumerate(read_text(path).splitlines(), 1))
    if kind_of(path) in TABLE_KINDS:
        return csv_rows(path, _KEYS)
    return data_rows(path, refuse, _EXPECTED)


def _questions(value: Any, *, is_asked: bool) -> Iterator[str]:
    """Of a conversation, only the first request: later ones say things like "yes, go ahead"."""
    if isinstance(value, str) and is_asked:
        yield value
    elif isinstance(value, list):
        spoken = [item for item in value if isinstance(item, dict) and _is_users(item)]
        if spoken:
            yield str(spoken[0].get("content") or spoken[0].get("value") or "")
        for item in () if spoken else value:
            yield from _questions(item, is_asked=is_asked)
    elif isinstance(value, dict):
        for key, child in value.items():
            if key not in ("tools", "function", "functions", "parameters", "arguments"):
                yield from _questions(child, is_asked=key.lower() in _KEYS)


def _is_users(message: dict[str, Any]) -> bool:
    return str(message.get("role") or message.get("from")).lower() in ("user", "human")
