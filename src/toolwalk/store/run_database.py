"""Everything that a run has paid for, planned and decided."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from toolwalk.models.chat import Usage
from toolwalk.records import (
    Attempt,
    Chain,
    Message,
    Reason,
    Tool,
    Trajectory,
    Verdict,
    jsontext,
)
from toolwalk.store.sqlite import Database

FORMAT_VERSION = 1
RUN_WIDE = -1  # the journal's sample number for replies that belong to no one sample
UNANSWERED = "unanswered"  # in place of a role: the worst case of requests that got no reply

_TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE journal (
    sample INTEGER NOT NULL, request BLOB NOT NULL, try INTEGER NOT NULL,
    role TEXT NOT NULL, reply TEXT NOT NULL, PRIMARY KEY (sample, request, try));
CREATE TABLE usage (
    role TEXT, model TEXT, calls INTEGER, input_tokens INTEGER, output_tokens INTEGER,
    cached_tokens INTEGER, reasoning_tokens INTEGER, PRIMARY KEY (role, model));
CREATE TABLE shared_answers (request BLOB PRIMARY KEY, answer TEXT NOT NULL);
CREATE TABLE chains (sample INTEGER PRIMARY KEY, chain TEXT NOT NULL);
CREATE TABLE toolsets (digest BLOB PRIMARY KEY, tools TEXT NOT NULL);
CREATE TABLE trajectories (
    sample INTEGER PRIMARY KEY, id TEXT NOT NULL, toolset BLOB NOT NULL, trajectory TEXT NOT NULL);
CREATE INDEX trajectories_by_id ON trajectories (id);
CREATE TABLE judgements (
    sample INTEGER NOT NULL, pass INTEGER NOT NULL,
    reasons TEXT NOT NULL, verdicts TEXT NOT NULL, PRIMARY KEY (sample, pass));
CREATE TABLE outcomes (
    sample INTEGER PRIMARY KEY, pass INTEGER NOT NULL, status TEXT NOT NULL,
    trained INTEGER NOT NULL, masked INTEGER NOT NULL, without_reasoning INTEGER NOT NULL,
    codes TEXT NOT NULL, mask_codes TEXT NOT NULL, seconds REAL NOT NULL,
    scenario TEXT, sources TEXT NOT NULL, repaired INTEGER NOT NULL);
CREATE TABLE signatures (sample INTEGER PRIMARY KEY, signature BLOB NOT NULL);
CREATE TABLE bands (band INTEGER, sample INTEGER, PRIMARY KEY (band, sample)) WITHOUT ROWID
"""
_ATTEMPTS = """
SELECT sample, status, reasons, verdicts, toolset, trajectory
FROM outcomes JOIN judgements USING (sample, pass) JOIN trajectories USING (sample)
"""
_CHAIN: TypeAdapter[Chain] = TypeAdapter(Chain)
_MESSAGE = TypeAdapter(Message)
_TRAJECTORY = TypeAdapter(Trajectory)
_REASONS = TypeAdapter(tuple[Reason, ...])
_VERDICTS = TypeAdapter(tuple[Verdict, ...])


def _text(value: Any) -> str:
    return jsontext.encode(value).decode()


class RunDatabase(Database):
    def __init__(self, path: Path | None, *, writable: bool) -> None:
        super().__init__(path, _TABLES, FORMAT_VERSION, writable=writable)
        self._last_tools: tuple[object, bytes, str] = None, b"", ""
        self._toolset = lru_cache(maxsize=64)(self._read_toolset)

    def fact(self, name: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM facts WHERE name = ?", name)
        return default if value is None else jsontext.loads(value)

    def set_fact(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?)", name, _text(value))

    def reply(self, sample: int, request: bytes, try_number: int) -> Message | None:
        query = "SELECT reply FROM journal WHERE sample = ? AND request = ? AND try = ?"
        reply = self.value(query, sample, request, try_number)
        return None if reply is None else _MESSAGE.validate_json(reply)

    def add_reply(
        self, sample: int, request: bytes, try_number: int, role: str, reply: Message
    ) -> None:
        query = "REPLACE INTO journal VALUES (?, ?, ?, ?, ?)"
        self.execute(query, sample, request, try_number, role, _text(reply))

    def add_usage(self, role: str, model: str, usage: Usage, times: int = 1) -> None:
        figures = (
            1,
            usage.input_tokens,
            usage.output_tokens,
            usage.cached_tokens,
            usage.reasoning_tokens,
        )
        self.execute(
            """INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            calls = calls + excluded.calls,
            input_tokens = input_tokens + excluded.input_tokens,
            output_tokens = output_tokens + excluded.output_tokens,
            cached_tokens = cached_tokens + excluded.cached_tokens,
            reasoning_tokens = reasoning_tokens + excluded.reasoning_tokens""",
            *(role, model, *(times * figure for figure in figures)),
        )

    def shared_answer(self, request: bytes) -> str | None:
        answer: str | None = self.value(
            "SELECT answer FROM shared_answers WHERE request = ?", request
        )
        return answer

    def add_shared_answer(self, request: bytes, answer: str) -> None:
        self.execute("REPLACE INTO shared_answers VALUES (?, ?)", request, answer)

    def chain(self, sample: int) -> Chain | None:
        chain = self.value("SELECT chain FROM chains WHERE sample = ?", sample)
        return None if chain is None else _CHAIN.validate_json(chain)

    def add_chain(self, sample: int, chain: Chain) -> None:
        self.execute("INSERT INTO chains VALUES (?, ?)", sample, _text(chain))

    def add_attempt(self, attempt: Attempt, seconds: float = 0) -> None:
        """Store the trajectory, and the verdicts as its next pass."""
        trajectory, sample = attempt.trajectory, attempt.index
        if trajectory.tools is not self._last_tools[0]:  # an import's rows often share theirs
            text = _text(trajectory.tools)
            self._last_tools = trajectory.tools, jsontext.digest(text), text
        _, toolset, tools = self._last_tools
        trained = attempt.trained_turns()
        masked = [v for v in attempt.verdicts if not v.train and attempt.status == "accepted"]
        with self.transaction():
            self.execute("INSERT OR IGNORE INTO toolsets VALUES (?, ?)", toolset, tools)
            self.execute(
                "REPLACE INTO trajectories VALUES (?, ?, ?, ?)",
                *(sample, trajectory.id, toolset, _text(replace(trajectory, tools=()))),
            )
            latest = self.execute("SELECT pass, seconds FROM outcomes WHERE sample = ?", sample)
            number, seconds = (latest[0][0] + 1, latest[0][1] + seconds) if latest else (1, seconds)
            self.execute(
                "INSERT INTO judgements VALUES (?, ?, ?, ?)",
                *(sample, number, _text(attempt.reasons), _text(attempt.verdicts)),
            )
            self.execute(
                "REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(sample, number, attempt.status, len(trained), len(masked)),
                sum(not trajectory.messages[turn].reasoning for turn in trained),
                _text(sorted({reason.code for reason in attempt.reasons})),
                _text([code for v in masked for code in {reason.code for reason in v.reasons}]),
                seconds,
                trajectory.scenario and trajectory.scenario.kind,
                _text(Counter(m.source for m in trajectory.messages if m.source)),
                sum(verdict.repair is not None for verdict in masked),
            )

    def add_signature(self, sample: int, signature: bytes, bands: Sequence[int]) -> None:
        self.execute("REPLACE INTO signatures VALUES (?, ?)", sample, signature)
        self.execute_many("REPLACE INTO bands VALUES (?, ?)", [(band, sample) for band in bands])

    def signatures_in(
        self, bands: Sequence[int], first: int, last: int | None, *, accepted_only: bool = False
    ) -> Iterator[tuple[int, bytes]]:
        """Of the samples from `first` to `last` that share a band."""
        query = f"""SELECT sample, signature FROM bands JOIN signatures USING (sample)
            {"JOIN outcomes USING (sample)" * accepted_only}
            WHERE band IN ({",".join("?" * len(bands))}) AND bands.sample BETWEEN ? AND ?
            {"AND status = 'accepted'" * accepted_only}"""
        return self.stream(query, *bands, first, 2**62 if last is None else last)

    def forget_signatures(self) -> None:
        self.execute("DELETE FROM bands")
        self.execute("DELETE FROM signatures")

    def statuses(self) -> dict[int, str]:
        return dict(self.stream("SELECT sample, status FROM outcomes"))

    def attempts(self, status: str | None = None) -> Iterator[Attempt]:
        query = f"{_ATTEMPTS} WHERE ?1 IS NULL OR status = ?1 ORDER BY sample"
        return map(self._attempt, self.stream(query, status))

    def attempt(self, key: int | str) -> Attempt | None:
        """By index, or by the trajectory's id."""
        column = "sample" if isinstance(key, int) else "id"
        rows = self.execute(f"{_ATTEMPTS} WHERE {column} = ? ORDER BY sample LIMIT 1", key)
        return self._attempt(rows[0]) if rows else None

    def _attempt(self, row: Any) -> Attempt:
        sample, status, reasons, verdicts, toolset, trajectory = row
        return Attempt(
            sample,
            status,
            _REASONS.validate_json(reasons),
            replace(_TRAJECTORY.validate_json(trajectory), tools=self._toolset(toolset)),
            _VERDICTS.validate_json(verdicts),
        )

    def _read_toolset(self, digest: bytes) -> tuple[Tool, ...]:
        tools = self.value("SELECT tools FROM toolsets WHERE digest = ?", digest)
        return tuple(Tool(**tool) for tool in jsontext.loads(tools))
