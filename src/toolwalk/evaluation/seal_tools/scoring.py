"""Seal-Tools' scores as its authors compute them, and corrected."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from toolwalk.records.literals import loose_loads

Call = dict[str, Any]

_START = re.compile(r'\[\s*\{\s*"api"')
_LOOSE_START = re.compile(r"(?:\[\s*)?\{\s*[\"'](?:api|parameters|responses)[\"']")
_QUOTED_OR_BRACKET = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\[\]{}]""", re.S)
_STARTS_TRIED = 20


class Counts(NamedTuple):
    """Under the authors' names."""

    correct_format_num: int
    correct_api_num: int
    predict_api_num: int
    gold_api_num: int
    correct_param_num: int
    predict_param_num: int
    gold_param_num: int


def authors_counts(text: str, gold: Sequence[Call]) -> Counts:
    """A gold call is never used up, so a repeated prediction scores again."""
    parsed = _parsed_as_authors_do(text)
    calls = _calls(parsed)
    firsts = ((call, next((g for g in gold if g["api"] == call["api"]), None)) for call in calls)
    return _counts(parsed is not None, calls, gold, [(c, g) for c, g in firsts if g])


def corrected_counts(text: str, gold: Sequence[Call]) -> Counts:
    """Each gold call is matched once, the closest pairs first."""
    parsed = _parsed(text)
    calls = _calls(parsed)
    pairs = [
        (c, g)
        for c, call in enumerate(calls)
        for g, o in enumerate(gold)
        if o["api"] == call["api"]
    ]
    matched: dict[int, int] = {}
    for c, g in sorted(pairs, key=lambda pair: -_agreeing(calls[pair[0]], gold[pair[1]])):
        if c not in matched and g not in matched.values():
            matched[c] = g
    return _counts(
        parsed is not None, calls, gold, [(calls[c], gold[g]) for c, g in matched.items()]
    )


def total(rows: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(Counts(0, 0, 0, 0, 0, 0, 0), *rows, strict=True)))


def metrics(counts: Counts, rows: int) -> dict[str, float]:
    """As in the authors' output, a group is left out where one of its counts is 0."""
    figures = {"AMOUNT": counts.correct_format_num / rows} if rows else {}
    for name, (correct, predicted, gold) in (("api", counts[1:4]), ("param", counts[4:])):
        if correct and predicted and gold:
            p, r = correct / predicted, correct / gold
            figures |= {f"P_{name}": p, f"R_{name}": r, f"F1_{name}": 2 * p * r / (p + r)}
    return figures


def _parsed_as_authors_do(text: str) -> Any:
    text = text.replace("'", '"').replace("\n", "")
    if not (start := _START.search(text)):
        return None
    depth = 0
    for bracket in re.compile(r"[\[\]]").finditer(text, start.start()):
        depth += 1 if bracket[0] == "[" else -1
        if not depth:
            cut = text[start.start() : bracket.end()]
            with suppress(ValueError, RecursionError):
                return json.loads(cut) if "parameters" in cut and "responses" in cut else None
            break
    return None


def _parsed(text: str) -> Any:
    for _, cut in zip(range(_STARTS_TRIED), _bracketed(text), strict=False):
        with suppress(ValueError):
            value = loose_loads(cut)
            return value if isinstance(value, list) else [value]
    return [] if text.strip() == "[]" else _parsed_as_authors_do(text)


def _bracketed(text: str) -> Iterator[str]:
    for start in _LOOSE_START.finditer(text):
        depth = 0
        for token in _QUOTED_OR_BRACKET.finditer(text, start.start()):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if not depth:
                yield text[start.start() : token.end()]
                break
        else:
            return  # it was cut off


def _calls(parsed: Any) -> list[Call]:
    return [item for item in parsed or () if isinstance(item, dict) and "api" in item]


def _parameters(call: Call) -> dict[str, Any]:
    parameters = call.get("parameters")
    return parameters if isinstance(parameters, dict) else {}


def _agreeing(call: Call, gold: Call) -> int:
    wanted = _parameters(gold)
    return sum(n in wanted and str(v) == str(wanted[n]) for n, v in _parameters(call).items())


def _counts(
    parsed: bool, calls: list[Call], gold: Sequence[Call], pairs: list[tuple[Call, Call]]
) -> Counts:
    return Counts(
        int(parsed),
        len(pairs),
        len(calls),
        len(gold),
        sum(_agreeing(*pair) for pair in pairs),
        sum(len(_parameters(call)) for call in calls),
        sum(len(_parameters(call)) for call in gold),
    )
