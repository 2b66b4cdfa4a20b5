import asyncio
import json
from collections import Counter

import pytest
from conftest import SHOP, tool, toolwalk, write_lines
from langchain_core.embeddings import Embeddings
from scripted import completion, number_from, text_of, vector_of

from toolwalk import Catalog, Synthesizer


def chains(run):
    plans = (attempt.trajectory.scenario.requests for attempt in run.attempts())
    return [[step for request in plan for step in request.steps] for plan in plans]


def test_graph_keeps_the_matched_pair_and_asks_no_chat_model(server, flags):
    write_lines("shop.jsonl", SHOP)
    done = toolwalk("tools", "graph", "shop.jsonl", *flags, "--no-validate", "--top-k", 1, "--json")
    edges = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(e["source"], e["output"], e["target"], e["input"]) for e in edges[:2]] == [
        ("find_product", "product_code", "place_order", "product_code"),
        ("place_order", "order_reference", "track_order", "order_reference"),
    ]
    assert all(edges[2]["score"] + 0.2 < edge["score"] <= 1 for edge in edges[:2])
    assert not server.requests


def test_graph_needs_a_model_to_validate():
    assert "--no-validate" in toolwalk("tools", "graph", exits=2).stderr


def test_walks_follow_only_validated_edges_and_ask_about_each_once(server, synthesizer):
    def ruling(body):
        sound = text_of(body).endswith(
            '"product_code"\nParameter of the second tool: "product_code"'
        )
        return completion({"reason": "", "value_carries_over": sound, "one_goal": True})

    server.on("edge", ruling)
    run = synthesizer(SHOP).run(6, "first")
    linked = {step.tool for chain in chains(run) for step in chain if step.links}
    assert linked == {"place_order"}
    asked = [text_of(body) for body in server.of_kind("edge")]
    assert len(asked) == len(set(asked))
    synthesizer(SHOP, seed=1).run(6, "second")
    assert len(server.of_kind("edge")) == len(asked)


def test_only_the_edges_and_tools_that_walks_reach_are_paid_for(server, synthesizer):
    catalog = [tool(f"tool_{n}", ["record_key"]) for n in range(300)]
    synthesizer(catalog, chain_length=3, min_edge_score=-1).run(1, "run")
    assert len(server.of_kind("edge")) <= 2
    assert len(server.of_kind("completion")) == 3


def test_completion_guides_simulation_but_not_the_assistant(server, synthesizer):
    written = {"name": "lookup", "parameters": {"type": "object", "properties": {"key": {}}}}
    field = {"name": "key", "type": "string", "description": "GUESSED"}
    answer = {"description": "GUESSED", "parameters": [field], "returns": [field]}
    server.on("completion", completion(answer))
    run = synthesizer(written).run(3, "run")
    assert len(server.of_kind("completion")) == 1
    assert all("GUESSED" in text_of(body) for body in server.of_kind("tool_result"))
    assert "GUESSED" not in json.dumps(server.of_kind("assistant"))
    assert "GUESSED" not in (run.folder / "dataset.jsonl").read_text()


def test_default_chains_are_5_to_20_long_and_cover_the_catalog(server):
    run = Synthesizer(model="scripted", embedder="words", base_url=server.url).run(12, "run")
    made = chains(run)
    assert all(5 <= len(chain) <= 20 for chain in made)
    assert {step.tool for chain in made for step in chain} == {t.name for t in Catalog.starter()}
    for chain in made:
        for place, step in enumerate(chain):
            assert {link.source for link in step.links} <= {s.tool for s in chain[:place]}


def test_the_visit_cap_holds_back_a_tool_that_everything_leads_to(synthesizer):
    spokes = [tool(f"spoke_{n}", [], ["hub_key"]) for n in range(60)]

    def hub_visits(cap):
        made = synthesizer([tool("hub", ["hub_key"]), *spokes], chain_length=2, visit_cap=cap)
        return Counter(s.tool for c in chains(made.run(24, f"cap-{cap}")) for s in c)["hub"]

    assert hub_visits(1) <= 8 < 18 <= hub_visits(100)


@pytest.mark.parametrize("catalog", [SHOP[:1], SHOP, [tool("ping"), tool("pong")]], ids=len)
def test_tiny_catalogs_and_dead_ends(synthesizer, catalog):
    run = synthesizer(catalog, chain_length=(5, 20)).run(3, "run")
    assert run.status().accepted == 3
    assert all(2 <= len(chain) <= 2 * len(catalog) for chain in chains(run))


def test_random_edges_carry_no_link(synthesizer):
    run = synthesizer(random_edges=1).run(3, "run")
    assert not any(step.links for chain in chains(run) for step in chain)


def test_the_order_of_completion_decides_nothing(server, synthesizer, monkeypatch):
    def reject_some(body):
        ruling = {"reason": "", "passed": number_from(text_of(body)) % 3 > 0}
        schema = body["response_format"]["json_schema"]["schema"]
        return completion(dict.fromkeys(schema["properties"], ruling))

    server.on("trajectory_ruling", reject_some)
    steady = synthesizer().run(12, "steady", concurrency=1)
    script = server.override

    async def unevenly(body):
        await asyncio.sleep(number_from(body) % 20 / 1000)
        return script(body)

    server.override = unevenly
    monkeypatch.setenv("TOOLWALK_CACHE", "another-cache")
    hurried = synthesizer().run(12, "hurried", concurrency=12)
    assert steady.status().rejected
    assert list(hurried.attempts()) == list(steady.attempts())
    assert chains(synthesizer(seed=1).run(2, "other"))[:2] != chains(steady)[:2]


def test_a_langchain_embedder(synthesizer):
    class Words(Embeddings):
        def embed_documents(self, texts):
            return [vector_of(text) for text in texts]

        def embed_query(self, text):
            return vector_of(text)

    ours, theirs = synthesizer().run(2, "ours"), synthesizer(embedder=Words()).run(2, "theirs")
    assert chains(theirs) == chains(ours)


def test_all_of_seal_tools(synthesizer, public_data):
    made = synthesizer(public_data / "seal-tools" / "tool.jsonl", chain_length=(5, 20))
    assert made.run(5, "run").status().accepted == 5
