"""What an export holds, and what it left out."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

from toolwalk.datasets.export.splitting import Split


@dataclass(slots=True)
class ExportSummary:
    """Counts cover both splits. Without a tokenizer, token figures are estimates."""

    format: str
    rows: int = 0
    validation_rows: int = 0
    conversations: int = 0
    trained_turns: int = 0
    turns_with_reasoning: int = 0
    masked_turns: int = 0
    total_tokens: int = 0
    trained_tokens: int = 0
    tokens_estimated: bool = True
    lengths: dict[str, int] = field(default_factory=dict)  # p50, p90, p99 and max, of rows
    max_length: int = 0  # a trainer setting that cuts no row
    left_out: dict[str, int] = field(default_factory=dict)  # turns, by reason
    left_out_why: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)  # conversations, by status or cause
    warnings: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


class Tally:
    def __init__(self, summary: ExportSummary) -> None:
        self.summary = summary
        self.largest_row_bytes = 0
        self.early_reasoning = 0  # trained reasoning that a later user message follows
        self.trained_calls = 0
        self._lengths: Counter[int] = Counter()

    def skip(self, cause: str, count: int = 1) -> None:
        if count:
            self.summary.skipped[cause] = self.summary.skipped.get(cause, 0) + count

    def add(self, split: Split, *, validation: bool) -> None:
        summary, messages = self.summary, split.trajectory.messages
        for reason in split.left_out.values():
            summary.left_out[reason.code] = summary.left_out.get(reason.code, 0) + 1
            summary.left_out_why.setdefault(reason.code, reason.detail)
        if not split.rows:
            self.skip("no_repair" if summary.format == "dpo" else "no_turn_left")
            return
        trained = [index for row in split.rows for index in row.turns]
        reasoned = [index for index in trained if messages[index].reasoning]
        asked = max((i for i in range(max(trained)) if messages[i].role == "user"), default=0)
        self.early_reasoning += sum(index < asked for index in reasoned)
        self.trained_calls += sum(len(messages[index].tool_calls) for index in trained)
        summary.conversations += 1
        summary.rows += len(split.rows)
        summary.validation_rows += len(split.rows) * validation
        summary.trained_turns += len(trained)
        summary.turns_with_reasoning += len(reasoned)
        turns = sum(message.role == "assistant" for message in messages)
        masked = turns - len(trained) - len(split.left_out)
        summary.masked_turns += len(trained) if summary.format == "dpo" else masked
        summary.total_tokens += sum(row.tokens for row in split.rows)
        summary.trained_tokens += sum(row.trained_tokens for row in split.rows)
        self._lengths.update(row.tokens for row in split.rows)

    def percentiles(self) -> dict[str, int]:
        lengths = sorted(self._lengths)
        ranks = list(accumulate(self._lengths[length] for length in lengths))
        return {
            name: next(
                n for n, rank in zip(lengths, ranks, strict=True) if rank >= share * ranks[-1]
            )
            for name, share in (("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1))
        }
