"""Solvable pass rate and solvable win rate, as the authors compute them."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any


def pass_rate(labels: Mapping[str, Mapping[int, float]], rounds: int) -> dict[str, Any]:
    """In percent. A round that a query lacks counts as unsolved."""
    per_round = [
        sum(each.get(n, 0) for each in labels.values()) / len(labels) for n in range(rounds)
    ]
    return {
        "SoPR": 100 * statistics.fmean(per_round),
        "SoPR_std": 100 * statistics.pstdev(per_round),
        "per_round": per_round,
    }


def win_rate(votes: Sequence[Sequence[int]], queries: int) -> dict[str, float]:
    """`votes` has the reference's and then the candidate's. A tie earns nothing."""
    wins = sum(candidate > reference for reference, candidate in votes)
    losses = sum(candidate < reference for reference, candidate in votes)
    return {
        "SoWR": 100 * wins / queries,
        "win_rate": wins / queries,
        "lose_rate": losses / queries,
        "tie_rate": (queries - wins - losses) / queries,
    }
