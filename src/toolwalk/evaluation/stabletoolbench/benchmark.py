"""Solves StableToolBench's queries, or takes ready answers, and has them judged."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolwalk.evaluation import answer_judge
from toolwalk.evaluation.answer_judge import WORTH
from toolwalk.evaluation.results import FILES, Evaluation, named, ratios, spread
from toolwalk.evaluation.simulation import virtual_api
from toolwalk.evaluation.stabletoolbench import files, judging, solvers
from toolwalk.evaluation.stabletoolbench.scoring import pass_rate, win_rate
from toolwalk.evaluation.stabletoolbench.stored import TASK, table_of
from toolwalk.files.atomic import write_json
from toolwalk.orchestration.batch import Batch, Result, Setup, batch_in
from toolwalk.records import InputError, jsontext

ANSWERS, LABELS, VOTES, SOLVABLE = "answers.json", "labels.json", "votes.json", "solvable.json"


@dataclass(frozen=True, slots=True)
class Choices:
    queries: Path | None
    answers: Path | None
    reference: Path | None
    cache: Path | None
    method: solvers.Method
    rounds: int
    solvability: bool


async def evaluate(choices: Choices, setup: Setup) -> Evaluation:
    queries = files.read_queries(choices.queries) if choices.queries else {}
    answers = _answers_at(choices.answers) if choices.answers else {}
    references = _answers_at(choices.reference) if choices.reference else None
    warnings = []
    if unknown := [name for name in answers if queries and name not in queries]:
        warnings.append(f"Answers to no query in the file, not scored: {named(unknown)}")
    if answers and len(unknown) == len(answers):
        raise InputError(f"{choices.answers} answers no query in {choices.queries}")
    answered = {name: queries[name] for name in queries if name in answers}
    wanted = list(spread((setup.limit and answered) or queries or answers, setup.limit))
    if references is not None and (lacking := [n for n in wanted if n not in references]):
        if len(lacking) == len(wanted):
            raise InputError(f"{choices.reference} answers none of these queries")
        warnings.append(f"Queries that the reference lacks, and so loses in SoWR: {named(lacking)}")
    solves = not choices.answers and ("assistant" in setup.models or not choices.solvability)
    prompts: dict[str, Any] = {"assistant": solvers.PROMPTS, "tool": ["tool"]} if solves else {}
    judges = ["judge", *(role for role in setup.models if role.startswith("judge_"))]
    prompts |= dict.fromkeys(judges, answer_judge.PROMPTS)
    folder = setup.folder_for(TASK, "assistant" if solves else "judge")
    settings = {"task": TASK, "method": choices.method.name}
    writes = (*FILES, ANSWERS, LABELS, VOTES, SOLVABLE)
    async with batch_in(folder, setup, settings, prompts, writes) as batch:
        results: dict[str, Result] = {}
        figures: dict[str, Any] = {}
        if choices.solvability:
            rulings = await _solvability({n: queries[n] for n in wanted}, judges, batch)
            results |= {name: ruling for name, ruling in rulings.items() if "problem" in ruling}
            figures["unsolvable"] = [n for n, r in rulings.items() if r.get("solvable") is False]
            wanted = [name for name, ruling in rulings.items() if ruling.get("solvable")]
            write_json(folder / SOLVABLE, [queries[name].written for name in wanted])
            if figures["unsolvable"]:
                warnings.append(f"Left out as unsolvable: {named(figures['unsolvable'])}")
        if solves:
            solved = await _solve({n: queries[n] for n in wanted}, choices, folder, batch)
            results |= {name: result for name, result in solved.items() if "problem" in result}
            answers = {name: result for name, result in solved.items() if "problem" not in result}
            write_json(folder / ANSWERS, answers)
        missing = [name for name in wanted if choices.answers and name not in answers]
        if missing:
            warnings.append(f"Queries with no answer, which SoPR leaves out: {named(missing)}")
        given = {name: answers[name] for name in wanted if name in answers}
        judged = await _judge(given, references, choices.rounds, batch)
        figures |= _figures(judged, len(missing), choices.rounds)
        _write_rulings(judged, given, folder)
        made = Evaluation(TASK, figures, table_of(figures), results | judged, warnings)
        made.stopped_short = batch.stopped_short
        return made.saved_in(folder)


def _answers_at(path: Path) -> dict[str, Any]:
    return files.read_answers(path / ANSWERS if path.is_dir() else path)


async def _solvability(
    queries: dict[str, files.Query], judges: list[str], batch: Batch
) -> dict[str, Result]:
    async def rule(name: str, _: Any) -> Result:
        models = [batch.model(role, name) for role in judges]
        return {"solvable": await judging.is_solvable(queries[name], models)}

    return await batch.results({n: ("solvable", q.written) for n, q in queries.items()}, rule)


async def _solve(
    queries: dict[str, files.Query], choices: Choices, folder: Path, batch: Batch
) -> dict[str, Result]:
    api = virtual_api(batch, choices.cache or folder)

    async def solve(name: str, _: Any) -> Result:
        query, model = queries[name], batch.model("assistant", name)
        chain = await solvers.Solver(query, model, api, choices.method).solve()
        tools = (*query.tools, solvers.FINISH_TOOL)
        return dict(files.converted(query, tools, chain, choices.method.name))

    return await batch.results({n: ("solve", q.written) for n, q in queries.items()}, solve)


async def _judge(
    answers: dict[str, Any], references: dict[str, Any] | None, rounds: int, batch: Batch
) -> dict[str, Result]:
    async def rule(name: str, _: Any) -> Result:
        answer, judge = answers[name], batch.model("judge", name)
        statuses = await judging.statuses_of(answer, rounds, judge)
        scores = {"SoPR": [sum(WORTH[status] for status in statuses), rounds]}
        scores["FAC"] = [int(await judging.is_correct(answer, judge)), 1]
        result: Result = {"item": jsontext.digest(answer["query"]).hex(), "statuses": statuses}
        if references is not None:
            seed = jsontext.seed_from(name)
            votes = await judging.votes_for(answer, statuses, references.get(name), judge, seed)
            result["votes"], scores["SoWR"] = votes, [int(votes[1] > votes[0]), 1]
        return result | {"final_answer": files.final_answer_of(answer), "scores": scores}

    def rival(name: str) -> Any:
        return references is not None and [references.get(name)]

    return await batch.results({n: (rounds, a, rival(n)) for n, a in answers.items()}, rule)


def _figures(judged: dict[str, Result], unanswered: int, rounds: int) -> dict[str, Any]:
    scored = {name: result for name, result in judged.items() if "scores" in result}
    if not scored:
        return {"items": 0}
    worth = {n: dict(enumerate(WORTH[s] for s in r["statuses"])) for n, r in scored.items()}
    figures = pass_rate(worth, rounds) | {"FAC": 100 * (ratios(scored.values())["FAC"] or 0)}
    if votes := [result["votes"] for result in scored.values() if "votes" in result]:
        figures |= win_rate(votes + [[rounds, 0]] * unanswered, len(votes) + unanswered)
    return figures | {"items": len(scored)}


def _write_rulings(judged: dict[str, Result], answers: dict[str, Any], folder: Path) -> None:
    scored = {name: result for name, result in judged.items() if "scores" in result}
    write_json(
        folder / LABELS, {n: files.label_row(answers[n], r["statuses"]) for n, r in scored.items()}
    )
    votes = {
        name: dict(zip(("reference", "candidate"), result["votes"], strict=True))
        | {f"round_{number}": "complete" for number in range(len(result["statuses"]))}
        for name, result in scored.items()
        if "votes" in result
    }
    if votes:
        write_json(folder / VOTES, votes)
    else:
        (folder / VOTES).unlink(missing_ok=True)
