"""A model answers Seal-Tools' instances, shown five tools for each."""

import random
from pathlib import Path
from typing import Any

from toolwalk.catalog import Catalog
from toolwalk.evaluation.results import FILES, Evaluation, ratios, spread
from toolwalk.evaluation.retrieval import embedder_name, retriever_for
from toolwalk.evaluation.seal_tools.benchmark import TASK, evaluation, read_gold, scored
from toolwalk.orchestration.batch import Result, Setup, batch_in
from toolwalk.planning.fields import subject_of
from toolwalk.records import InputError, Tool, jsontext
from toolwalk.records.schemas import properties_of

_OFFERED = 5


async def score_model(
    gold_path: Path, sources: list[str], gold_tools: bool, setup: Setup
) -> Evaluation:
    """With `gold_tools`, the right tools are always among those shown."""
    gold = spread(read_gold(gold_path), setup.limit)
    if not sources and not gold_path.with_name("tool.jsonl").is_file():
        raise InputError(f"There is no tool.jsonl beside {gold_path}. Name the tools with --tools.")
    tools = list(Catalog.load(sources or gold_path.with_name("tool.jsonl")))
    places = {tool.original_name or tool.name: place for place, tool in enumerate(tools)}
    folder = setup.folder_for(TASK, "assistant")
    settings = {"task": TASK, "embedder": embedder_name(setup), "gold_tools": gold_tools}
    async with batch_in(
        folder, setup, settings, {"assistant": ["seal_tools_calls"]}, FILES
    ) as batch:
        queries = [instance["query"] for instance in gold.values()]
        retriever = await retriever_for(queries, [subject_of(tool) for tool in tools], setup)
        items = {}
        for number, (name, instance) in enumerate(gold.items()):
            right = [
                places[c["api"]] for c in instance["calling"] if gold_tools and c["api"] in places
            ]
            ranked = dict.fromkeys([*right, *retriever.ranking(number)[:_OFFERED]])
            offered = list(ranked)[: max(_OFFERED, len(set(right)))]
            random.Random(jsontext.seed_from(setup.seed, name)).shuffle(offered)
            items[name] = instance, [_shown(tools[place]) for place in offered]

        async def predict(name: str, item: Any) -> Result:
            instance, shown = item
            model = batch.model("assistant", name)
            prompt = model.prompt("seal_tools_calls", tools=shown, query=instance["query"])
            result = scored((await model.chat(prompt)).content, instance)
            needed = {call["api"] for call in instance["calling"]}
            result["scores"]["tools_shown"] = [sum(t["api"] in needed for t in shown), len(needed)]
            return result

        made = evaluation(await batch.results(items, predict))
        made.figures["tools_shown"] = ratios(made.results.values()).get("tools_shown")
        made.stopped_short = batch.stopped_short
        return made.saved_in(folder)


def _shown(tool: Tool) -> dict[str, Any]:
    return {
        "api": tool.original_name or tool.name,
        "description": tool.description,
        "parameters": properties_of(tool.parameters),
        "required": tool.parameters.get("required", []),
        "outputs": list(properties_of(tool.returns or {})),
    }
