"""Scores a model, or a file of its predictions, on Seal-Tools' instances."""

from collections import Counter
from pathlib import Path
from typing import Any

from toolwalk.datasets.imports.seal_instances import is_instance, references_in
from toolwalk.evaluation.results import Evaluation, Table, named, spread
from toolwalk.evaluation.seal_tools import scoring
from toolwalk.files.data import data_rows
from toolwalk.files.rows import refuse
from toolwalk.orchestration.batch import Result
from toolwalk.records import InputError, jsontext
from toolwalk.records.call_text import as_text

TASK = "eval seal-tools"

_GOLD = 'Expected rows of {"id", "query", "calling": [{"api", "parameters", "responses"}]}'
_PREDICTIONS = 'Expected rows of {"id", "predict"}'
_TEXT_KEYS = ("predict", "prediction", "calling")
_ID_PROBLEMS = {
    "unknown": "Predictions with an id that the gold file lacks, not scored",
    "missing": "Gold instances without a prediction, not scored",
    "repeated": "Ids with several predictions, of which the first is scored",
}
_COLUMNS = ("AMOUNT", "P_api", "R_api", "F1_api", "P_param", "R_param", "F1_param")


def read_gold(path: Path) -> dict[str, Any]:
    gold: dict[str, Any] = {}
    for row in data_rows(path, refuse, _GOLD):
        if not is_instance(row.value) or "id" not in row.value:
            raise InputError(f"{row.where}: not a Seal-Tools instance. {_GOLD}")
        if gold.setdefault(str(row.value["id"]), row.value) is not row.value:
            raise InputError(f"{row.where}: the id {row.value['id']} is used twice")
    if not gold:
        raise InputError(f"{path}: no instances. {_GOLD}")
    return gold


def score_file(gold_path: Path, path: Path, limit: int | None) -> Evaluation:
    gold, texts, seen = read_gold(gold_path), dict[str, str](), Counter[str]()
    for row in data_rows(path, refuse, _PREDICTIONS):
        value = row.value if isinstance(row.value, dict) else {}
        if "id" not in value or not (keys := [key for key in _TEXT_KEYS if key in value]):
            raise InputError(f"{row.where}: not a prediction. {_PREDICTIONS}")
        texts.setdefault(str(value["id"]), as_text(value[keys[0]]))
        seen[str(value["id"])] += 1
    ids = {
        "unknown": [name for name in texts if name not in gold],
        "missing": [name for name in gold if name not in texts],
        "repeated": [name for name, count in seen.items() if count > 1],
    }
    if not texts:
        raise InputError(f"{path}: no predictions. {_PREDICTIONS}")
    if len(ids["unknown"]) == len(texts):
        raise InputError(f"{path}: no id is one of {gold_path}. Its ids: {named(texts)}")
    chosen = spread({name: text for name, text in texts.items() if name in gold}, limit)
    made = evaluation({name: scored(text, gold[name]) for name, text in chosen.items()})
    made.figures["ids"] = {kind: {"count": len(each), "ids": each} for kind, each in ids.items()}
    made.warnings += [f"{_ID_PROBLEMS[kind]}: {named(each)}" for kind, each in ids.items() if each]
    return made


def scored(text: str, instance: dict[str, Any]) -> Result:
    gold = instance["calling"]
    counts, corrected = scoring.authors_counts(text, gold), scoring.corrected_counts(text, gold)
    subsets = ["single" if len(gold) <= 1 else "multi"]
    subsets += ["nested"] * any(any(references_in(call)) for call in gold)
    scores = {}
    for prefix, c in (("", counts), ("corrected_", corrected)):
        scores[f"{prefix}AMOUNT"] = [c.correct_format_num, 1]
        scores[f"{prefix}F1_api"] = [2 * c[1], c[2] + c[3]]
        scores[f"{prefix}F1_param"] = [2 * c[4], c[5] + c[6]]
    return {
        "item": jsontext.digest(instance).hex(),
        "predict": text,
        "subsets": subsets,
        "counts": counts._asdict(),
        "corrected_counts": corrected._asdict(),
        "scores": scores,
    }


def evaluation(results: dict[str, Result]) -> Evaluation:
    def figures(subset: str, key: str) -> dict[str, Any]:
        rows = [r for r in results.values() if "scores" in r and subset in ("all", *r["subsets"])]
        counts = scoring.total(scoring.Counts(**row[key]) for row in rows)
        return scoring.metrics(counts, len(rows)) | {"rows": len(rows), "counts": counts._asdict()}

    table: Table = {}
    by_scorer = []
    for label, key in (("", "counts"), (", corrected", "corrected_counts")):
        subsets = {name: figures(name, key) for name in ("all", "single", "multi", "nested")}
        for name, found in subsets.items():
            if found["rows"]:
                table[name + label] = {"items": found["rows"]} | {c: found.get(c) for c in _COLUMNS}
        by_scorer.append(subsets.pop("all") | {"subsets": subsets})
    return Evaluation(TASK, by_scorer[0] | {"corrected": by_scorer[1]}, table, results)
