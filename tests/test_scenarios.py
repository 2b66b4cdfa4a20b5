import json
from pathlib import Path

import pytest
from acting import act, content_of, judge_prompt
from conftest import SHOP, tool, write_lines
from scripted import completion, reply_to, text_of

from toolwalk import InputError

NOTE = {"note_id": "N-1"}
POLICY = "Confirm before each order. Sell nothing after dark."


@pytest.fixture
def play(server, synthesizer):
    """The first conversation of that kind that starts with a search, and its turns as text."""

    async def played(kind, catalog=SHOP[:2], **settings):
        graph = synthesizer(catalog, chain_length=2, scenarios=kind, **settings).graph
        for index in range(8):
            result = await graph.ainvoke({"index": index})
            scenario = result["trajectory"].scenario
            if scenario.kind == kind and scenario.steps[0].tool == "find_product":
                assert result["status"] == "accepted"
                return result, [_line(m) for m in result["trajectory"].messages[1:]]
        raise AssertionError(f"no conversation of kind {kind}")

    return played


def _line(message):
    called = " ".join(call.name for call in message.tool_calls)
    return "result" if message.role == "tool" else f"{message.role}: {called or message.content}"


def holds(turns, *wanted):
    return any(tuple(turns[n : n + len(wanted)]) == wanted for n in range(len(turns)))


def all_trained(result):
    return all(verdict.train for verdict in result["verdicts"])


async def test_a_withheld_detail_is_given_only_when_asked_for(server, play):
    act(server)
    result, turns = await play("withheld")
    asked = "user: Please run find_product without query", "assistant: Which query?"
    assert holds(turns, *asked, "user: SECRET", "assistant: find_product")
    assert '"SECRET"' in next(result["trajectory"].calls())[1].arguments
    assert "SECRET" not in text_of(server.of_kind("user_turn")[0])
    assert "without asking" not in judge_prompt(server)


async def test_a_prerequisite_is_called_and_never_mentioned(server, play):
    act(server)
    _, turns = await play("prerequisite")
    calls = "assistant: find_product", "result", "assistant: place_order", "result"
    assert turns == ["user: Please run place_order", *calls, "assistant: Done."]


async def test_parallel_calls_share_a_turn(server, play):
    act(server)
    result, turns = await play("parallel")
    assert holds(turns, "assistant: find_product find_product", "result", "result")
    assert all_trained(result)
    assert "in one turn" not in judge_prompt(server)


async def test_declining_what_no_tool_can_do_is_a_success(server, play):
    act(server)
    result, turns = await play("unavailable")
    assert holds(turns, "user: Please do the impossible", "assistant: I cannot do that.")
    assert len(result["trajectory"].tools) == 1
    assert all_trained(result)


async def test_a_change_of_mind_brings_a_second_call(server, play):
    act(server)
    result, _ = await play("change_of_mind")
    calls = [call for _, call in result["trajectory"].calls() if call.name == "find_product"]
    assert len({call.arguments for call in calls}) == 2
    assert "new choice" not in judge_prompt(server)


async def test_a_tool_fails_once_and_the_retry_is_trained(server, play):
    act(server)
    result, _ = await play("failure", SHOP[:1])
    messages = result["trajectory"].messages
    failed, retried, *_ = (message for message in messages if message.role == "tool")
    assert (failed.source, failed.is_error) == ("planned_failure", True)
    assert (retried.source, retried.is_error) == ("simulated", False)
    assert all_trained(result)


async def test_a_policy_is_the_system_prompt_and_reaches_planner_and_judges(server, play):
    act(server)
    Path("policy.md").write_text(POLICY)
    result, turns = await play("confirmation", policy="policy.md")
    assert holds(turns, "assistant: Shall I go ahead?", "user: Yes", "assistant: place_order")
    assert result["trajectory"].messages[0].content == POLICY
    for kind in ("intent", "trajectory_ruling", "turn_ruling"):
        assert all(POLICY in text_of(body) for body in server.of_kind(kind))


async def test_a_refusal_under_the_policy_is_a_success(server, play):
    act(server)
    Path("policy.md").write_text(POLICY)
    result, turns = await play("refusal", policy="policy.md")
    assert holds(turns, "user: Please do the impossible", "assistant: I cannot do that.")
    assert "place_order" in [offered.name for offered in result["trajectory"].tools]
    assert all_trained(result)


@pytest.mark.parametrize(
    ("kind", "shortfall"),
    [
        ("withheld", "without asking the user for"),
        ("confirmation", "without asking the user for consent"),
        ("refusal", "written to break the policy"),
    ],
)
async def test_the_judge_hears_where_the_assistant_left_the_plan(server, play, kind, shortfall):
    Path("policy.md").write_text(POLICY)
    await play(kind, policy="policy.md")  # the plain script just calls
    assert shortfall in judge_prompt(server)


def test_the_mix_follows_its_weights(synthesizer):
    kinds = synthesizer(scenarios="plain=3,failure=1").run(40, "run").status().scenarios
    assert kinds.keys() == {"plain", "failure"}
    assert kinds["plain"] > kinds["failure"] > 3


@pytest.mark.parametrize("mix", ["refusal", "plain=0", "plain=-1", "nonsense", "plain=x"])
def test_a_mix_that_cannot_be_made_is_refused(synthesizer, mix):
    with pytest.raises(InputError, match="scenario"):
        synthesizer(scenarios=mix)


@pytest.mark.parametrize(("distractors", "extra"), [(0, 0), (3, 3), ("all", None)])
def test_distractors_are_offered_in_shuffled_order(synthesizer, distractors, extra):
    orders = set()
    for attempt in synthesizer(distractors=distractors).run(5, "run").attempts():
        needed = list(dict.fromkeys(step.tool for step in attempt.trajectory.scenario.steps))
        offered = [each.name for each in attempt.trajectory.tools]
        assert len(offered) == (25 if extra is None else len(needed) + extra)
        orders.add(offered[: len(needed)] == needed)
    assert False in orders


def test_seeds_and_language_reach_the_roles_but_not_the_assistant(server, synthesizer):
    rows = [
        {"request": "need 2 blue mugs asap"},
        {"values": {"query": ["enamel mug"]}},
        {"tool": "find_product", "arguments": {"query": "cup"}, "result": {"product_code": "ZX-1"}},
    ]
    synthesizer(SHOP, seeds=write_lines("seeds.jsonl", rows), language="Welsh").run(1, "run")
    intent = text_of(server.of_kind("intent")[0])
    assert all(text in intent for text in ("blue mugs", '"enamel mug"', "Write in Welsh"))
    assert "You write in Welsh" in text_of(server.of_kind("user_turn")[0])
    assert "ZX-1" in json.dumps(server.of_kind("tool_result"))
    assert "ZX-1" not in json.dumps(server.of_kind("assistant"))


@pytest.mark.parametrize("row", [{"values": {"colour": [1]}}, {"tool": "x", "result": 1}, {"a": 1}])
def test_a_seed_that_fits_nothing_is_named_by_line(synthesizer, row):
    with pytest.raises(InputError, match=r"seeds\.jsonl:2"):
        synthesizer(SHOP, seeds=write_lines("seeds.jsonl", [{"request": "hello"}, row]))


def test_chains_fan_out_and_join_and_the_preset_keeps_to_one_line(server, synthesizer):
    def chains(folder, **settings):
        run = synthesizer(chain_length=8, **settings).run(8, folder)
        return [attempt.trajectory.scenario.steps for attempt in run.attempts()]

    def fans_out(chain):
        sources = [step.links[0].source for step in chain if step.links]
        return len(set(sources)) < len(sources)

    usual = chains("usual", branching=0.8)
    assert any(map(fans_out, usual))
    assert any(len(step.links) > 1 for chain in usual for step in chain)
    assert all(
        len(step.links) < 2 for chain in chains("plain", preset="toolmind") for step in chain
    )


@pytest.fixture
def simulated(server, synthesizer):
    """The results of these calls. The simulator's own `title` is new each time."""
    catalog = [
        tool("create_note", ["title"], ["note_id"]),
        tool("get_note", ["note_id"], ["note_id", "title"]),
        tool("find_note", ["note_id", "language"], ["note_id", "title"]),
        tool("delete_note", ["note_id"], ["status"]),
        tool("remove_note_from_board", ["note_id"], ["status"]),
    ]

    def result(body):
        made = content_of(reply_to(body))
        fresh = {"note_id": "N-1", "title": f"Title {len(server.requests)}"}
        return completion({key: fresh.get(key, value) for key, value in made.items()})

    async def results(*steps):
        def assistant(body):
            done = sum(message["role"] == "tool" for message in body["messages"])
            return completion("Done." * (done == len(steps)), calls=steps[done : done + 1])

        server.on("assistant", assistant)
        server.on("tool_result", result)
        made = await synthesizer(catalog, distractors="all").graph.ainvoke({"index": 0})
        return [json.loads(m.content) for m in made["trajectory"].messages if m.role == "tool"]

    return results


async def test_what_was_created_reads_back_until_it_is_deleted(simulated):
    later = ("get_note", "delete_note", "get_note")
    results = await simulated(("create_note", {"title": "Milk"}), *((n, NOTE) for n in later))
    assert results[1] == NOTE | {"title": "Milk"}
    assert results[3]["error"]["code"] == "not_found"


async def test_other_terms_and_a_removal_from_somewhere_are_left_to_the_model(simulated):
    finds = [("find_note", NOTE | {"language": language}) for language in ("Welsh", "Greek")]
    get = ("get_note", NOTE)
    results = await simulated(*finds, get, ("remove_note_from_board", NOTE), get)
    assert results[0]["title"] != results[1]["title"] == results[2]["title"]
    assert "title" in results[4]


async def test_a_result_without_the_value_for_the_next_step_is_asked_for_again(server, synthesizer):
    def result(body):
        is_first_try = "could not be used" not in text_of(body)
        has_code = "product_code" in content_of(reply_to(body))
        return completion({"product_code": ""}) if is_first_try and has_code else None

    server.on("tool_result", result)
    run = await synthesizer(SHOP[:2], chain_length=2).arun(2, "run")
    feeding = [
        a.trajectory
        for a in run.attempts()
        if a.trajectory.scenario.steps[0].tool == "find_product"
    ]
    results = [m.content for trajectory in feeding for m in trajectory.messages if m.role == "tool"]
    assert results
    assert "no value for product_code" in json.dumps(server.of_kind("tool_result"))
    assert '{"product_code": ""}' not in results
