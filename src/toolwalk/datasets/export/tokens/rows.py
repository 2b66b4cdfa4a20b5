"""Turns joined into as few rows as keep each one's context as it is at inference."""

from collections.abc import Mapping
from dataclasses import dataclass

from toolwalk.datasets.export.tokens.encoder import Encoder

IGNORED = -100


@dataclass(frozen=True, slots=True)
class TurnTokens:
    prompt: str
    reply: str
    ids: list[int]
    start: int  # of the reply's tokens, which run to the end


@dataclass(frozen=True, slots=True)
class TokenRow:
    text: str
    ids: list[int]
    labels: list[int]
    turns: tuple[int, ...]


def merged_rows(
    turns: Mapping[int, TurnTokens], encoder: Encoder, max_length: int | None
) -> list[TokenRow]:
    """A turn goes on the end of a row that its prompt starts with."""
    rows: list[TokenRow] = []
    for index, turn in sorted(turns.items()):
        earlier = TokenRow("", [], [], ())
        context, reply = turn.ids[: turn.start], turn.ids[turn.start :]
        for row in reversed(rows):
            longer = _extended(row, turn, encoder) if turn.prompt.startswith(row.text) else None
            if longer and not (max_length and len(longer) + len(reply) > max_length):
                earlier, context = row, longer
                rows.remove(row)
                break
        labels = earlier.labels + [IGNORED] * (len(context) - len(earlier.ids)) + reply
        text = turn.prompt + turn.reply
        rows.append(TokenRow(text, context + reply, labels, (*earlier.turns, index)))
    return rows


def _extended(row: TokenRow, turn: TurnTokens, encoder: Encoder) -> list[int] | None:
    """The turn's prompt, starting with the row's own tokens."""
    prompt = turn.ids[: turn.start]
    if prompt[: len(row.ids)] == row.ids:
        return prompt
    # The same text can split otherwise where an earlier prompt ended.
    joined = row.ids + encoder.encode(turn.prompt[len(row.text) :])
    return joined if encoder.decode(joined) == encoder.decode(prompt) else None
