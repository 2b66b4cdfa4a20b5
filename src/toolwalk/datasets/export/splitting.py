"""One accepted conversation as the rows of a training format."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from toolwalk.datasets.export import flagged, per_turn
from toolwalk.datasets.export.flagged import Row
from toolwalk.datasets.export.options import ExportOptions
from toolwalk.datasets.export.tokens.labeller import Labeller
from toolwalk.datasets.export.tokens.rows import TokenRow, TurnTokens, merged_rows
from toolwalk.records import Attempt, Message, Reason, Trajectory, jsontext
from toolwalk.records.transcript import json_line

FLAGGED: dict[str, Callable[[Trajectory, Collection[int]], Row]] = {
    "messages": flagged.messages_row,
    "axolotl": flagged.axolotl_row,
    "swift": flagged.swift_row,
}
PER_TURN: dict[str, Callable[[Trajectory, int], Row]] = {
    "toolmind": per_turn.toolmind_row,
    "trl": per_turn.trl_row,
    "llamafactory": per_turn.llamafactory_row,
}
TRAINING_FORMATS = (*FLAGGED, *PER_TURN, "tokens", "dpo")
BYTES_PER_TOKEN = 4  # for estimates where there is no tokenizer

_UNPARSABLE = Reason("unparsable_arguments", "The arguments are not a JSON object.")
_NO_PROMPT = Reason("no_prompt", "Nothing comes before the turn.")
_TOO_LONG = Reason("too_long", "The turn and its context are over the maximum length.")


@dataclass(frozen=True, slots=True)
class TrainingRow:
    data: Row
    turns: tuple[int, ...]
    tokens: int
    trained_tokens: int


@dataclass(slots=True)
class Split:
    trajectory: Trajectory
    rows: list[TrainingRow] = field(default_factory=list)
    left_out: dict[int, Reason] = field(default_factory=dict)


def split(
    attempt: Attempt, format: str, options: ExportOptions, labeller: Labeller | None
) -> Split:
    if format == "dpo":
        return _pairs(attempt, options, labeller)
    trajectory = attempt.trajectory
    if options.reasoning == "drop":
        messages = tuple(replace(message, reasoning="") for message in trajectory.messages)
        trajectory = replace(trajectory, messages=messages)
    wanted = attempt.trained_turns()
    if attempt.status == "accepted" and not options.turn_mask:
        wanted = frozenset(index for index, _ in trajectory.turns())
    made = Split(trajectory)
    for index in wanted:
        if not all(call.arguments_parse() for call in trajectory.messages[index].tool_calls):
            made.left_out[index] = _UNPARSABLE
        elif index == 0 and format != "messages":
            made.left_out[index] = _NO_PROMPT
    turns = sorted(wanted - made.left_out.keys())
    if labeller is None:
        made.rows += _text_rows(
            trajectory, format, _estimates(trajectory, turns, format), cut=False
        )
        return made
    tokens: dict[int, TurnTokens] = {}
    sizes: dict[int, tuple[int, int]] = {}
    for index, found in labeller.turns(trajectory, turns).items():
        if isinstance(found, Reason):
            made.left_out[index] = found
            continue
        length = len(found.ids)
        if format in FLAGGED:  # the trainer may show reasoning that this template erases
            length += sum(
                len(labeller.encoder.encode(m.reasoning)) for m in trajectory.messages[:index]
            )
        if options.max_length and length > options.max_length:
            made.left_out[index] = _TOO_LONG
        else:
            tokens[index], sizes[index] = found, (length, len(found.ids) - found.start)
    if format == "tokens":
        rows = merged_rows(tokens, labeller.encoder, options.max_length)
        made.rows += (_token_row(row, sum(sizes[i][1] for i in row.turns)) for row in rows)
    else:
        made.rows += _text_rows(trajectory, format, sizes, cut=bool(options.max_length))
    return made


def _pairs(attempt: Attempt, options: ExportOptions, labeller: Labeller | None) -> Split:
    """A row for each repaired turn. Its length is that of the longer side."""
    shown = list(attempt.trajectory.messages)
    made = Split(attempt.trajectory)
    for verdict in attempt.verdicts:
        if verdict.repair is None or attempt.status != "accepted":
            continue
        index = verdict.message
        sides = [verdict.repair, attempt.trajectory.messages[index]]
        # Reasoning on one side only would be the difference that the model learns.
        if options.reasoning == "drop" or not all(side.reasoning for side in sides):
            sides = [replace(side, reasoning="") for side in sides]
        shown[index] = sides[0]
        mended = replace(
            attempt.trajectory, messages=(*attempt.trajectory.messages[:index], sides[0])
        )
        alone = replace(attempt, trajectory=mended, verdicts=(replace(verdict, train=True),))
        chosen = split(alone, "trl", options.changed(turn_mask=True), labeller)
        made.left_out |= chosen.left_out
        for row in chosen.rows:
            other = json_line(sides[1], reasoning=True)
            size = (
                len(labeller.encoder.encode(other)) if labeller else len(other) // BYTES_PER_TOKEN
            )
            length = row.tokens + max(0, size - row.trained_tokens)
            if options.max_length and length > options.max_length:
                made.left_out[index] = _TOO_LONG
            else:
                data = per_turn.dpo_row(chosen.trajectory, sides[1])
                made.rows.append(replace(row, data=data, tokens=length))
    made.trajectory = replace(attempt.trajectory, messages=tuple(shown))
    return made


def _token_row(row: TokenRow, trained: int) -> TrainingRow:
    data = {"input_ids": row.ids, "attention_mask": [1] * len(row.ids), "labels": row.labels}
    return TrainingRow(data, row.turns, len(row.ids), trained)


def _text_rows(
    trajectory: Trajectory, format: str, sizes: dict[int, tuple[int, int]], *, cut: bool
) -> Iterator[TrainingRow]:
    """`sizes` has the tokens up to the end of each turn to train, and those of the turn itself."""
    if format in PER_TURN:
        for index, size in sizes.items():
            yield TrainingRow(PER_TURN[format](trajectory, index), (index,), *size)
    elif sizes:
        # `messages` is also the form that `filter` reads back, so it keeps masked last turns.
        last = max(sizes if cut or format != "messages" else dict(trajectory.turns()))
        shortened = replace(trajectory, messages=trajectory.messages[: last + 1])
        trained = sum(own for _, own in sizes.values())
        data = FLAGGED[format](shortened, sizes)
        yield TrainingRow(data, tuple(sizes), sizes[max(sizes)][0], trained)


def _estimates(trajectory: Trajectory, turns: list[int], format: str) -> dict[int, tuple[int, int]]:
    def size(message: Message) -> int:
        calls = sum(len(call.name) + len(call.arguments) + 40 for call in message.tool_calls)
        return len(message.content.encode(errors="replace")) + calls + 16

    before = len(jsontext.encode(flagged.tool_list(trajectory)))
    sizes = {}
    for index, message in enumerate(trajectory.messages):
        own = size(message) + len(message.reasoning.encode(errors="replace"))
        sizes[index] = (before + own) // BYTES_PER_TOKEN, own // BYTES_PER_TOKEN
        before += own if format in FLAGGED else size(message)
    return {index: sizes[index] for index in turns}
