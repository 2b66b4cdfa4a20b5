"""Scores from label and vote files, with no model."""

from pathlib import Path
from typing import Any

from toolwalk.evaluation.results import Evaluation, Table, named
from toolwalk.evaluation.stabletoolbench import files
from toolwalk.evaluation.stabletoolbench.scoring import pass_rate, win_rate
from toolwalk.orchestration.batch import Result
from toolwalk.records import InputError

TASK = "eval stabletoolbench"


def table_of(figures: dict[str, Any]) -> Table:
    shares: dict[str, Any] = {
        name: figures[name] / 100 for name in ("SoPR", "SoPR_std", "SoWR", "FAC") if name in figures
    }
    return {"all": {"items": figures["items"], **shares}}


def score_files(
    labels: Path | None,
    votes: Path | None,
    queries: Path | None,
    reference: str | None,
    rounds: int | None,
) -> Evaluation:
    figures: dict[str, Any] = {}
    results: dict[str, Result] = {}
    warnings = []
    if labels:
        worth = files.read_labels(labels)
        rounds = rounds or max((n + 1 for each in worth.values() for n in each), default=1)
        if rounds > 100:
            raise InputError(f"{labels}: a round is numbered past the limit of 100")
        figures |= pass_rate(worth, rounds)
        for name, each in worth.items():
            results[name] = {
                "scores": {"SoPR": [sum(each.get(n, 0) for n in range(rounds)), rounds]}
            }
        if short := [name for name, each in worth.items() if not each.keys() >= set(range(rounds))]:
            warnings.append(f"Queries that lack a round, which counts as unsolved: {named(short)}")
    known = list(files.read_queries(queries)) if queries else []
    if votes:
        pairs = _pairs(votes, reference)
        figures |= win_rate(list(pairs.values()), len({*known, *pairs}))
        for name, (theirs, ours) in pairs.items():
            results.setdefault(name, {"scores": {}})["scores"]["SoWR"] = [int(ours > theirs), 1]
    if unknown := [name for name in results if known and name not in known]:
        warnings.append(f"Ids that the query file lacks: {named(unknown)}")
    if missing := [name for name in known if name not in results]:
        warnings.append(f"Queries with no label or vote: {named(missing)}")
    figures["items"] = len(results)
    return Evaluation(TASK, figures, table_of(figures), results, warnings)


def _pairs(path: Path, reference: str | None) -> dict[str, tuple[int, int]]:
    """Their file is named `<set>_<reference>_<candidate>`, and lists the reference first."""
    votes = files.read_votes(path)
    names = list(next(iter(votes.values())))
    if reference == names[1] or (not reference and path.stem.endswith(f"{names[1]}_{names[0]}")):
        names.reverse()
    if reference not in (None, names[0]) or any(
        each.keys() != set(names) for each in votes.values()
    ):
        raise InputError(
            f"{path}: expected votes for {reference or names[0]} and one other throughout"
        )
    return {name: (each[names[0]], each[names[1]]) for name, each in votes.items()}
