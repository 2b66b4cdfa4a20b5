"""Pools of APIs of growing size, and the scores of one query."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from toolwalk.evaluation.seal.standard import Standard
from toolwalk.records import InputError, jsontext

_SIZES = "10,50,100,200,500,1000,2000,all"


def sizes_named(listed: str | None) -> tuple[str, ...]:
    sizes = tuple(dict.fromkeys(size.strip().lower() for size in (listed or _SIZES).split(",")))
    if not all(re.fullmatch(r"all|[1-9][0-9]{0,8}", size) for size in sizes):
        raise InputError(f"Give the pools' sizes as in {_SIZES}")
    return sizes


def pools(
    data: Standard, sizes: Sequence[str], trials: int, seed: int
) -> Iterator[tuple[str, int, set[str]]]:
    """Each with its size and trial. A size that the benchmark cannot fill is passed over."""
    gold_sets = sorted({tuple(sorted(apis)) for apis in data.query2apis.values()})
    for size in sizes:
        if size == "all":
            yield size, 0, set(data.api_data)
        elif int(size) <= min(len(data.api_data), sum(map(len, gold_sets))):
            for trial in range(trials):
                rng = random.Random(jsontext.seed_from(seed, size, trial))
                yield size, trial, _filled(rng.sample(gold_sets, len(gold_sets)), int(size))


def _filled(gold_sets: list[tuple[str, ...]], room: int) -> set[str]:
    pool: set[str] = set()
    for apis in gold_sets:
        # As the authors do, where no single API could fill the last place.
        if len(apis) <= room and (room - len(apis) != 1 or len(apis) == 1):
            pool.update(apis)
            room -= len(apis)
    return pool


def retrieval_scores(
    ranking: Sequence[str], gold: Sequence[str], top_k: int
) -> dict[str, list[float]]:
    best = min(map(ranking.index, gold)) + 1
    return {
        f"Recall@{top_k}": [len(set(gold) & set(ranking[:top_k])), len(gold)],
        "MRR": [1 / best, 1],
    }


def call_scores(calls: Sequence[Any], gold: Sequence[Any]) -> dict[str, list[float]]:
    matched = Counter(call["name"] for call in gold) & Counter(call["name"] for call in calls)
    return {
        "call_recall": [matched.total(), len(gold)],
        "param_accuracy": [sum(call in calls for call in gold), len(gold)],
    }
