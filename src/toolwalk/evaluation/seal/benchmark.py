"""Retrieval and, with a model, tool use over pools of APIs."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolwalk.catalog.names import distinctly_named
from toolwalk.evaluation import answer_judge
from toolwalk.evaluation.results import FILES, Evaluation, Table, ratios, spread
from toolwalk.evaluation.retrieval import embedder_name, retriever_for
from toolwalk.evaluation.seal.pools import call_scores, pools, retrieval_scores
from toolwalk.evaluation.seal.standard import Standard
from toolwalk.evaluation.simulation import virtual_api
from toolwalk.files.atomic import write_json
from toolwalk.orchestration.batch import Batch, Result, Setup, batch_in
from toolwalk.records import InputError, Tool, jsontext
from toolwalk.records.transcript import json_line

TASK = "eval seal"
STANDARD = "benchmark.json"


@dataclass(frozen=True, slots=True)
class Choices:
    sizes: tuple[str, ...]
    trials: int
    top_k: int
    plans: bool
    retrieval_only: bool
    cache: Path | None


async def evaluate(data: Standard, choices: Choices, setup: Setup) -> Evaluation:
    prompts = {
        "assistant": ("seal_planner", "seal_manager", "assistant_tools"),
        "tool": ("tool",),
        "judge": answer_judge.PROMPTS,
    }
    folder = setup.folder_for(TASK, "" if choices.retrieval_only else "assistant")
    settings = {"task": TASK, "embedder": embedder_name(setup), "planner": choices.plans}
    roles = {} if choices.retrieval_only else prompts
    async with batch_in(folder, setup, settings, roles, (*FILES, STANDARD)) as batch:
        write_json(folder / STANDARD, data.as_json())
        results = await _retrieved(data, choices, setup)
        if not choices.retrieval_only:
            results = await _answered(data, results, choices, folder, batch)
        table = _table(results)
        figures = {"queries": len(data.id2query), "apis": len(data.api_data), "pools": table}
        warnings = [
            f"Queries dropped ({cause}): {count:,}" for cause, count in data.dropped.items()
        ]
        labelled = {f"pool of {size}": row for size, row in table.items()}
        made = Evaluation(TASK, figures | {"dropped": data.dropped}, labelled, results, warnings)
        made.stopped_short = batch.stopped_short
        return made.saved_in(folder)


async def _retrieved(data: Standard, choices: Choices, setup: Setup) -> dict[str, Result]:
    apis = list(data.api_data)
    drawn = []
    for size, trial, pool in pools(data, choices.sizes, choices.trials, setup.seed):
        inside = {name: gold for name, gold in data.query2apis.items() if pool.issuperset(gold)}
        drawn.append((size, trial, pool, spread(inside, setup.limit)))
    rows = {
        name: n for n, name in enumerate(dict.fromkeys(n for *_, inside in drawn for n in inside))
    }
    if not rows:
        raise InputError(
            f"No pool of that size can be drawn from {len(apis):,} APIs. Try --pools all."
        )
    documents = [jsontext.dumps(document) for document in data.api_data.values()]
    retriever = await retriever_for([data.id2query[name] for name in rows], documents, setup)
    results = {}
    for size, trial, pool, inside in drawn:
        among = [place for place, api in enumerate(apis) if api in pool]
        for name, gold in inside.items():
            ranking = [apis[place] for place in retriever.ranking(rows[name], among)]
            results[f"{size}/{trial}/{name}"] = {
                "item": jsontext.digest(data.id2query[name], among).hex(),
                "group": name,
                "pool": size,
                "trial": trial,
                "retrieved": ranking[: choices.top_k],
                "scores": retrieval_scores(ranking, gold, choices.top_k),
            }
    return results


async def _answered(
    data: Standard, retrieved: dict[str, Result], choices: Choices, folder: Path, batch: Batch
) -> dict[str, Result]:
    from langsmith import tracing_context

    from toolwalk.evaluation.seal.agents import TERMINATE, agent_graph

    def offered(key: str) -> tuple[Tool, ...]:
        return distinctly_named(map(data.tool, retrieved[key]["retrieved"]))

    api = virtual_api(batch, choices.cache or folder)
    graph = agent_graph(offered, api, batch, plans=choices.plans)

    async def answer(key: str, item: Any) -> Result:
        result, gold, _ = item
        query = data.id2query[result["group"]]
        with tracing_context(enabled=False):
            state = await graph.ainvoke({"key": key, "query": query})
        messages = state["messages"]
        names = {tool.name: tool.original_name or tool.name for tool in state["tools"]}
        calls = [
            {"name": names.get(call.name, call.name), "arguments": call.arguments_object()}
            for message in messages
            for call in message.tool_calls
        ]
        final, status = messages[-1].content.replace(TERMINATE, "").strip(), "Unsolved"
        if final:
            trace = "\n".join(map(json_line, messages))
            status = await answer_judge.status_of(query, final, trace, batch.model("judge", key))
        scores = result["scores"] | (call_scores(calls, gold) if gold else {})
        scores["pass_rate"] = [int(status == "Solved"), 1]
        return {**result, "calls": calls, "answer": final, "status": status, "scores": scores}

    items = {
        key: (r, data.query2answers.get(r["group"]), [data.api_data[a] for a in r["retrieved"]])
        for key, r in retrieved.items()
    }
    return await batch.results(items, answer)


def _table(results: dict[str, Result]) -> Table:
    """For each size, the mean over its trials."""
    trials: dict[str, dict[int, list[Result]]] = {}
    for result in results.values():
        if "scores" in result:
            trials.setdefault(result["pool"], {}).setdefault(result["trial"], []).append(result)
    table: Table = {}
    for size, by_trial in trials.items():
        rows = [ratios(each) for each in by_trial.values()]
        table[size] = {"items": sum(map(len, by_trial.values()))}
        for name in dict.fromkeys(name for row in rows for name in row if name != "items"):
            table[size][name] = statistics.fmean(
                v for row in rows if (v := row.get(name)) is not None
            )
    return table
