"""The function graph: recall of gold links, build time, memory and coverage.

Usage: python benchmarks/graph.py DATA [recall] [build] [coverage] [memory]     (default: all)
DATA holds seal-tools/ and nestful/.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from gold_links import nestful_links, seal_links
from measuring import measured

from toolwalk import Catalog
from toolwalk.models.embeddings import embedder
from toolwalk.orchestration.auditing import share_of
from toolwalk.orchestration.settings import Settings
from toolwalk.planning.chains import ChainSampler
from toolwalk.planning.planner import Planner
from toolwalk.planning.vectors import CachedVectors
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.shared_cache import SharedCache


def planner_for(catalog, **settings):
    vectors = CachedVectors(embedder("local", None), SharedCache())
    return Planner(list(catalog), vectors, None, Settings(**settings).edge_settings, validate=False)


async def edges_of(catalog, **settings):
    graph = planner_for(catalog, **settings).graph
    await graph.work_out_all()
    names = {tool.name: tool.original_name or tool.name for tool in catalog}
    return {(names[n], names[edge.target]) for n in names for edge in await graph.edges_from(n)}


def recall(data):
    seal, nestful = data / "seal-tools", data / "nestful"
    sets = {
        (20, seal / "tool.jsonl"): {
            n: seal_links(seal / f"{n}.jsonl") for n in ("dev", "test_in_domain")
        },
        (10, *sorted(nestful.glob("*-spec.json"))): {
            file.stem: nestful_links(file) for file in sorted(nestful.glob("*-data.json"))
        },
    }
    for (top_k, *files), links in sets.items():
        catalog = Catalog.load(*files)
        known = {tool.original_name or tool.name for tool in catalog}
        links["both"] = set().union(*links.values())
        for formula in ("toolmind", "toolwalk"):
            edges = asyncio.run(edges_of(catalog, top_k=top_k, edge_formula=formula))
            for name, gold in links.items():
                gold = {link for link in gold if known.issuperset(link)}
                found = share_of(len(gold & edges), len(gold))
                print(
                    f"{formula}, K={top_k}, {name}: {found.share:.2f} ({found.low:.2f}-{found.high:.2f}) of {found.of}"
                )


def build(data):
    with tempfile.TemporaryDirectory() as cache:
        words = ["tools", "graph", data / "seal-tools/tool.jsonl", "--no-validate", "--top-k", 20]
        for name in ("cold", "cached"):
            cost = measured(
                "-m", "toolwalk", *words, "--json", environment={"TOOLWALK_CACHE": cache}
            )
            print(f"Seal-Tools' graph, {name}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


def coverage(data):
    catalog = Catalog.load(data / "seal-tools/tool.jsonl")

    async def share_touched(length):
        settings = Settings(chain_length=length, validate_edges=False).resolved()
        planner = planner_for(catalog, min_edge_score=settings.min_edge_score)
        walks = settings.walk_settings
        chains = ChainSampler(
            planner.graph, planner.is_sound, RunDatabase(None, writable=True), walks
        )
        touched = {step.tool for index in range(2000) for step in await chains.chain(index)}
        return len(touched) / len(catalog)

    for length in ("5", "5-20"):
        print(f"2,000 chains of {length} steps touch {asyncio.run(share_touched(length)):.1%}")


def memory(data):
    """Five renamed copies of Seal-Tools. Their fields repeat, so it is quick but no smaller."""
    tools = [json.loads(line) for line in (data / "seal-tools/tool.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tools.jsonl")
        copies = (t | {"api_name": f"{t['api_name']}{'_' * n}"} for n in range(5) for t in tools)
        file.write_text("\n".join(map(json.dumps, copies)))
        cost = measured("-m", "toolwalk", "tools", "graph", file, "--no-validate", "--json")
    print(f"{5 * len(tools):,} tools: {cost.megabytes:.0f} MB at most, {cost.seconds:.0f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recall, build, coverage, memory)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
