import json
from pathlib import Path

import pytest
from conftest import toolwalk, write_lines
from scripted import completion, text_of

WORDS = ("amber", "birch", "cedar", "heron", "maple", "fjord", "grove", "otter")


def apigen(word):
    parameters = {"size": {"type": "int", "description": "How large"}}
    tool = {"name": f"get_{word}", "description": f"Get {word}, {word}", "parameters": parameters}
    answers = [{"name": f"get_{word}", "arguments": {"size": 5}}]
    return {
        "id": word,
        "query": f"{word} of 5",
        "tools": json.dumps([tool]),
        "answers": json.dumps(answers),
    }


def scored(*words):
    return json.loads(toolwalk("eval", "seal", *words, "--json").stdout)


def test_the_agents_retrieve_call_and_answer_once(server, flags):
    def manager(body):
        word = body["tools"][0]["function"]["name"].removeprefix("get_")
        if body["messages"][-1]["role"] == "tool":
            return completion("Got it. ##TERMINATE##")
        return completion(calls=[(f"get_{word}", {"size": "5" if word == "amber" else 5})])

    server.on("assistant", manager)
    server.on("plain", completion("THE PLAN"))
    words = [
        write_lines("rows.jsonl", map(apigen, WORDS)),
        *flags,
        "--pools",
        "4,all",
        "--top-k",
        2,
        "--planner",
    ]
    found = scored(*words)
    assert found["pools"]["4"]["items"] == 12
    assert found["pools"]["all"] == {
        "items": 8,
        "Recall@2": 1,
        "MRR": 1,
        "call_recall": 1,
        "param_accuracy": 7 / 8,
        "pass_rate": 1,
    }
    assert all(
        len(b["tools"]) == 2 and "THE PLAN" in text_of(b) for b in server.of_kind("assistant")
    )
    assert len(server.of_kind("tool_result")) == 8  # the pools share the simulator's cache
    server.requests.clear()
    assert (scored(*words), server.requests) == (found, [])


def test_retrieval_alone_asks_no_chat_model(server, flags):
    Path("tools.json").write_text(json.dumps({"Sky": "rain and wind", "Oven": "bread and cake"}))
    Path("queries.csv").write_text('Query,Tool\n"rain, wind",Sky\nbread,Sky\nhello,Gone\n')
    words = ["--retrieval-only", *flags[2:], "--top-k", 1]
    found = scored("queries.csv", "--tools", "tools.json", *words, "--run", "first")
    assert found["pools"] == {"all": {"items": 2, "Recall@1": 0.5, "MRR": 0.75}}
    assert (found["dropped"], server.requests) == ({"unknown tool": 1}, [])
    assert scored("first/benchmark.json", *words)["pools"] == found["pools"]


def test_a_file_of_another_kind_is_named_by_line(flags):
    write_lines("rows.jsonl", [apigen("amber"), {"other": 1}])
    assert "rows.jsonl:2" in toolwalk("eval", "seal", "rows.jsonl", *flags, exits=2).stderr


@pytest.mark.parametrize(
    ("file", "queries"),
    [
        ("anytool/anytoolbench.json", 331),
        ("hammer/toolalpaca.json", 103),
        ("stabletoolbench/G3_instruction.json", 61),
    ],
)
def test_public_files_convert(public_data, flags, file, queries):
    found = scored(public_data / file, "--retrieval-only", "--pools", "all", *flags[2:])
    assert found["queries"] + sum(found["dropped"].values()) == queries
    assert found["queries"] > 0.8 * queries
