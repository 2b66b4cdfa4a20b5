"""Two evaluations side by side, on the items that both scored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolwalk.evaluation.results import FORMAT_VERSION, RESULTS, SUMMARY, named
from toolwalk.files.documents import read_json
from toolwalk.files.rows import read_rows
from toolwalk.records import InputError
from toolwalk.store.folder import DATABASE, open_for_reading

Pairs = NDArray[np.float64]  # a count and what it is out of, for each item

_DRAWS = 5000


@dataclass(frozen=True, slots=True)
class Difference:
    """B less A, with a 95% interval from a paired bootstrap and a paired permutation test."""

    items: int
    a: float
    b: float
    difference: float
    low: float
    high: float
    p: float
    beyond_noise: bool


@dataclass(frozen=True, slots=True)
class Comparison:
    task: str
    models: tuple[str, str]  # empty where no model was asked
    metrics: dict[str, Difference]
    warnings: list[str]


def compare(first: Path, second: Path) -> Comparison:
    first, second = (p.parent if p.name in (RESULTS, SUMMARY) else p for p in (first, second))
    (task, a), (other_task, b) = _read(first), _read(second)
    if task != other_task:
        raise InputError(f"{first} holds `{task}` and {second} holds `{other_task}`")
    shared = [name for name in a if name in b and a[name].get("item") == b[name].get("item")]
    if not shared:
        raise InputError(f"{first} and {second} have no scored item in common")
    alone = sorted({*a, *b} - set(shared))
    metrics = {}
    for metric in dict.fromkeys(metric for name in shared for metric in a[name]["scores"]):
        both = [n for n in shared if metric in a[n]["scores"] and metric in b[n]["scores"]]
        # One query can stand in several pools and trials, which are then drawn together.
        groups = np.unique([a[n].get("group", n) for n in both], return_inverse=True)[1]
        sides = [np.zeros((len(set(groups.tolist())), 2)) for _ in (a, b)]
        for side, results in zip(sides, (a, b), strict=True):
            np.add.at(
                side, groups, np.reshape([results[n]["scores"][metric] for n in both], (-1, 2))
            )
        if all(side[:, 1].sum() for side in sides):
            metrics[metric] = _difference(*sides)
    warnings = [f"Left out, as not in both: {named(alone)}"] * bool(alone)
    ours, theirs = _roles(first), _roles(second)
    if unlike := [r for r in ours if r != "assistant" and ours[r] != theirs.get(r, ours[r])]:
        warnings.append(f"They differ in more than the model under test: {', '.join(unlike)}")
    names = [each.get("assistant", {}).get("model", {}).get("name", "") for each in (ours, theirs)]
    return Comparison(task, (names[0], names[1]), metrics, warnings)


def _roles(folder: Path) -> dict[str, Any]:
    if not (folder / DATABASE).is_file():
        return {}
    with open_for_reading(folder) as database:
        return dict(database.fact("settings", {}).get("roles", {}))


def _difference(a: Pairs, b: Pairs) -> Difference:
    def ratio(pairs: Pairs) -> float:
        count, of = pairs.sum(axis=0)
        return float(count / of) if of else 0.0

    rng, size, observed = np.random.default_rng(0), len(a), ratio(b) - ratio(a)
    resampled, as_large = [], 0
    for _ in range(_DRAWS):
        drawn = rng.integers(size, size=size)
        resampled.append(ratio(b[drawn]) - ratio(a[drawn]))
        swapped = (b - a) * rng.integers(2, size=(size, 1))
        as_large += abs(ratio(b - swapped) - ratio(a + swapped)) >= abs(observed) - 1e-12
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    p = (as_large + 1) / (_DRAWS + 1)
    # On a few items the interval is too narrow, and the test is not.
    beyond_noise = p < 0.05 and not low <= 0 <= high
    return Difference(size, ratio(a), ratio(b), observed, low, high, p, beyond_noise)


def _read(folder: Path) -> tuple[str, dict[str, Any]]:
    if not (folder / SUMMARY).is_file():
        raise InputError(f"{folder} holds no evaluation. Name the --run folder of `toolwalk eval`.")
    summary = read_json(folder / SUMMARY)
    if not isinstance(summary, dict) or summary.get("format") != FORMAT_VERSION:
        raise InputError(f"{folder / SUMMARY} is not of format {FORMAT_VERSION}. Upgrade toolwalk.")
    results = {}
    for row in read_rows(folder / RESULTS):
        try:
            for count, of in row.value.get("scores", {}).values():
                results[str(row.value["id"])] = row.value
                float(count + of)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InputError(f"{row.where}: not a result of `toolwalk eval`") from None
    return str(summary.get("task")), results
