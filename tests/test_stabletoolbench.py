import json
from pathlib import Path

import pytest
from conftest import read_lines, toolwalk
from scripted import ScriptedServer, completion, text_of

API = {
    "category_name": "Food",
    "tool_name": "Tea Shop",
    "api_name": "Find Tea",
    "api_description": "Find a tea.",
    "required_parameters": [{"name": "Kind", "type": "STRING", "description": "", "default": ""}],
    "optional_parameters": [],
}
QUERIES = [
    {"query_id": n, "query": text, "api_list": [API], "relevant APIs": [["Tea Shop", "Find Tea"]]}
    for n, text in enumerate(["Find green tea", "Find a hard tea"], 1)
]
FIND = "find_tea_for_tea_shop"
GIVE_UP = completion(calls=[("Finish", {"return_type": "give_up_and_restart"})])


def load(path):
    return json.loads(Path(path).read_text())


def save(path, value):
    Path(path).write_text(json.dumps(value))
    return path


def scored(*words, exits=0):
    return json.loads(toolwalk("eval", "stabletoolbench", *words, "--json", exits=exits).stdout)


@pytest.fixture
def solving(server):
    """Gives up on the hard query, unless it is told to try another way."""

    def assistant(body):
        last = body["messages"][-1]
        if last["role"] != "tool":
            kind = "black" if FIND in last["content"] else "green"
            return completion(calls=[(FIND, {"kind": kind})])
        if "hard" in text_of(body) and "black" not in json.dumps(body["messages"]):
            return GIVE_UP
        return completion(
            calls=[("Finish", {"return_type": "give_answer", "final_answer": "Tea."})]
        )

    server.on("assistant", assistant)
    return [
        "--queries",
        save("queries.json", QUERIES),
        "--model",
        "scripted",
        "--base-url",
        server.url,
    ]


def test_dfs_backs_out_where_cot_gives_up_and_beats_it(server, solving):
    cot = scored(*solving, "--run", "cot")
    assert (cot["SoPR"], cot["SoPR_std"], cot["FAC"]) == (50, 0, 50)
    dfs = scored(*solving, "--run", "dfs", "--method", "dfs", "--reference", "cot")
    assert dfs["SoPR"] == 100
    assert load("dfs/votes.json")["2"]["candidate"] == 3
    answer = load("dfs/answers.json")["2"]["answer"]
    assert (answer["method"], answer["total_steps"]) == ("DFS_woFilter_w2", 4)
    again = scored("--labels", "dfs/labels.json", "--votes", "dfs/votes.json")
    assert (again["SoPR"], again["SoWR"]) == (dfs["SoPR"], dfs["SoWR"])
    server.requests.clear()
    assert (scored(*solving, "--run", "cot"), server.requests) == (cot, [])


def test_an_unsure_judge_is_shown_the_trace(server, solving):
    server.on("answer_status", completion({"reason": "", "verdict": "Unsure"}))
    assert scored(*solving, "--rounds", 1)["SoPR"] == 25
    assert [FIND in text_of(body) for body in server.of_kind("answer_status")] == [False, True]


def test_a_judges_failure_is_reported_and_asked_again(server, solving):
    server.on("answer_status", completion("no JSON"))
    found = scored(*solving, "--run", "run", exits=3)
    assert (found["items"], list(found["not_scored"])) == (1, ["1"])
    server.on("answer_status", None)
    solved = len(server.of_kind("assistant"))
    assert scored(*solving, "--run", "run")["items"] == 2
    assert len(server.of_kind("assistant")) == solved


def test_solvability_goes_by_the_majority(server, solving):
    def vote(body):
        is_yes = body["model"] == ("a" if "hard" in text_of(body) else body["model"].strip("c"))
        return completion({"reason": "", "verdict": "Yes" if is_yes else "No"})

    server.on("query_solvable", vote)
    judges = ["--judge", "a", "--judge", "b", "--judge", "c"]
    found = scored(*solving, *judges, "--solvability", "--run", "run")
    assert (found["unsolvable"], found["items"]) == (["2"], 1)
    assert load("run/solvable.json") == QUERIES[:1]


def test_public_labels_and_votes_score_as_the_authors_code_has_it(public_data):
    expected = load(public_data / "stabletoolbench/expected.json")
    for case in (*expected["sopr"].values(), *expected["made_up"]["sopr"]):
        labels = {name: {"is_solved": rounds} for name, rounds in case["is_solved"].items()}
        found = scored("--labels", save("labels.json", labels))
        assert found["per_round"] == pytest.approx(case["per_round"])
        assert [found["SoPR"], found["SoPR_std"]] == pytest.approx(
            [case["mean_percent"], case["std_percent"]]
        )
    for case in (expected["sowr"], *expected["made_up"]["sowr"]):
        found = scored(
            "--votes", save("votes.json", case["votes"]), "--reference", case["reference"]
        )
        rates = ("win_rate", "lose_rate", "tie_rate")
        assert [found[rate] for rate in rates] == pytest.approx([case[rate] for rate in rates])


def test_public_converted_answers_are_judged(server, public_data):
    folder = public_data / "stabletoolbench/data_example/model_predictions_converted"
    cot, dfs = (folder / f"virtual_chatgpt_{m}/G1_instruction.json" for m in ("cot", "dfs"))
    found = scored(
        "--answers", dfs, "--reference", cot, "--judge", "scripted", "--base-url", server.url
    )
    assert (found["items"], found["SoPR"]) == (3, 100)
    assert found["win_rate"] >= 1 / 3


def test_seal_drops_a_query_whose_answer_gave_up(solving, flags):
    scored(*solving, "--run", "cot")
    words = ["queries.json", "--answers", "cot/answers.json", "--retrieval-only", *flags[2:]]
    found = json.loads(toolwalk("eval", "seal", *words, "--run", "seal", "--json").stdout)
    assert (found["queries"], found["dropped"]) == (1, {"no answer": 1})
    assert load("seal/benchmark.json")["query2answers"]["1"][0]["arguments"] == {"Kind": "green"}
    assert read_lines("seal/results.jsonl")[0]["scores"]["MRR"] == [1, 1]


def test_a_simulators_failure_is_not_held_against_the_model(server, solving):
    server.on("tool_result", completion("no JSON"))
    assert len(scored(*solving, "--run", "run", exits=3)["not_scored"]) == 2
    server.on("tool_result", None)
    assert scored(*solving, "--run", "run")["SoPR"] == 50


def test_reuse_and_a_short_reference_are_told(solving):
    scored(*solving, "--run", "short", "--limit", 1)
    words = ["eval", "stabletoolbench", *solving]
    assert "reference lacks" in toolwalk(*words, "--run", "run", "--reference", "short").stderr
    assert "has changed, name another folder" in toolwalk(*words, "--run", "run").stderr


def test_the_judge_can_be_served_elsewhere(server, solving):
    with ScriptedServer() as other:
        scored(*solving, "--judge", "wise", "--others-base-url", other.url)
    assert {body["model"] for body in other.requests} == {"wise"}
    assert {body["model"] for body in server.requests} == {"scripted"}
