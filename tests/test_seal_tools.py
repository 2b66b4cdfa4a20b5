import json
from pathlib import Path

import pytest
from conftest import read_lines, toolwalk, write_lines
from scripted import completion, text_of


def call(api, responses=("API_call_0",), **parameters):
    return {"api": api, "parameters": parameters, "responses": list(responses)}


GOLD = [
    {"id": "one", "query": "Find O'Hara's boat", "calling": [call("findBoat", owner="O'Hara")]},
    {
        "id": "two",
        "query": "Find Ann's boat and moor it for 5 days",
        "calling": [
            call("findBoat", owner="Ann"),
            call("moorBoat", ["API_call_1"], boat="API_call_0", days=5),
        ],
    },
]


def scores(*predictions, flags=()):
    write_lines("gold.jsonl", GOLD)
    write_lines("predictions.jsonl", ({"id": name, "predict": text} for name, text in predictions))
    words = ["--gold", "gold.jsonl", "--predictions", "predictions.jsonl", "--json", *flags]
    done = toolwalk("eval", "seal-tools", *words)
    return json.loads(done.stdout), done.stderr


def test_the_authors_quirks_are_kept_and_corrected_beside():
    twice = [GOLD[1]["calling"][0]] * 2 + [call("moorBoat", boat="API_call_0", days="5")]
    found, _ = scores(("one", json.dumps(GOLD[0]["calling"])), ("two", f"Here: {twice!r}"))
    assert (found["AMOUNT"], found["P_api"], found["R_param"]) == (0.5, 1, 1)
    corrected = found["corrected"]
    assert (corrected["AMOUNT"], corrected["P_api"], corrected["R_api"]) == (1, 0.75, 1)
    assert [found["subsets"][name]["rows"] for name in ("single", "multi", "nested")] == [1, 1, 1]
    assert "F1_api" not in found["subsets"]["single"]


def test_unknown_missing_and_repeated_ids_are_named_and_counted():
    found, said = scores(("two", "[]"), ("two", "[]"), ("stray", "[]"))
    assert {kind: each["ids"] for kind, each in found["ids"].items()} == {
        "unknown": ["stray"],
        "missing": ["one"],
        "repeated": ["two"],
    }
    assert all(f"1 ({name})" in said for name in ("stray", "one", "two"))


@pytest.mark.parametrize("name", ["dev", "dev_multi"])
def test_public_predictions_score_as_the_authors_scorer_has_it(public_data, name):
    folder = public_data / "seal-tools"
    expected = json.loads((folder / f"expected_{name}.json").read_text())
    words = [
        "--gold",
        folder / expected["gold"],
        "--predictions",
        folder / f"predictions_{name}.jsonl",
    ]
    found = json.loads(toolwalk("eval", "seal-tools", *words, "--json", "--run", "out").stdout)
    rows = {row["id"]: list(row["counts"].values()) for row in read_lines("out/results.jsonl")}
    assert rows == expected["per_row"]
    assert {key: found[key] for key in expected["metrics"]} == pytest.approx(expected["metrics"])
    for subset, wanted in expected["subsets"].items():
        ours = {"easy": "single", "difficult": "multi"}.get(subset, subset)
        assert found["subsets"][ours]["counts"] == wanted["counts"]


def test_a_model_is_scored_once_and_resumes_past_a_budget(server, flags):
    field = {"type": "str", "description": "A value"}
    names = ["findBoat", "moorBoat", *(f"paintFence{n}" for n in range(9))]
    tools = [
        {
            "api_name": name,
            "api_description": name,
            "parameters": {"x": field},
            "required": [],
            "responses": {"y": field},
        }
        for name in names
    ]
    write_lines("tool.jsonl", tools)
    write_lines("gold.jsonl", GOLD)
    server.on(
        "plain", lambda body: completion(GOLD[1]["calling"]) if "Ann" in text_of(body) else None
    )
    words = ["eval", "seal-tools", "--gold", "gold.jsonl", *flags, "--run", "run", "--json"]
    assert "Raise --max-tokens" in toolwalk(*words, "--max-tokens", 1000, exits=3).stderr
    first = json.loads(toolwalk(*words).stdout)
    assert (first["AMOUNT"], first["P_api"], first["tools_shown"]) == (0.5, 1, 1)
    assert text_of(server.requests[-1]).count('"outputs": ["y"]') == 5
    server.requests.clear()
    assert (
        json.loads(toolwalk(*words).stdout)
        == first
        == json.loads(Path("run/summary.json").read_text())
    )
    assert server.requests == []


def generate(flags, *words, exits=0):
    words = ["tools", "generate", *flags[:2], *flags[4:], "--run", "made", "--json", *words]
    return json.loads(toolwalk(*words, exits=exits).stdout)


@pytest.fixture
def inventive(server):
    names = ["bookBerth", "bookBerths", "has space", "checkTide", "hireCrew", "orderFuel"]

    def tools(body):
        field = {"name": "code", "type": "str", "description": "A code (e.g., K9, L4)"}
        written = {
            "api_description": "Does it.",
            "parameters": [field | {"required": True}],
            "responses": [field],
        }
        return completion({"tools": [written | {"api_name": name} for name in names]})

    def instance(body):
        fields = body["response_format"]["json_schema"]["schema"]["properties"]
        reply = {
            key: dict.fromkeys(form["properties"], "K9")
            for key, form in fields.items()
            if key != "query"
        }
        if "anyOf" in json.dumps(fields):
            reply["call_2"] = {"code": "API_call_0"}
        return completion(reply | {"query": f"Use K9 or L4, as in case {body['seed']}"})

    server.on("subjects", completion({"names": ["Sailing", "Rowing"]}))
    server.on("tools", tools)
    server.on("selection", completion({"apis": ["bookBerth", "checkTide"]}))
    server.on("instance", instance)


def test_generated_tools_and_instances_feed_the_other_commands(server, flags, inventive):
    words = ["--domain", "harbours", "-n", 4, "--single", 2, "--multi", 1, "--nested", 1]
    made = generate(flags, *words)
    assert made["refused_tools"] == {"duplicate": 1, "unusable name": 1}
    assert read_lines("made/field.jsonl") == [{"harbours": ["Sailing", "Rowing"]}]
    assert {tool["field"] for tool in read_lines("made/tool.jsonl")} == {"harbours/Sailing"}
    instances = read_lines("made/instances.jsonl")
    assert [len(each["calling"]) for each in instances] == [1, 1, 2, 2]
    assert instances[3]["calling"][1]["parameters"] == {"code": "API_call_0"}
    server.requests.clear()
    assert (generate(flags, *words), server.requests) == (made, [])

    assert "1 accepted" in toolwalk("synthesize", "made/tool.jsonl", *flags).stdout
    words = [
        "made/instances.jsonl",
        "--tools",
        "made/tool.jsonl",
        "--rules-only",
        "--run",
        "checked",
    ]
    assert "4 accepted" in toolwalk("filter", *words).stdout
    write_lines("p.jsonl", instances)
    words = ["--gold", "made/instances.jsonl", "--predictions", "p.jsonl", "--json"]
    assert json.loads(toolwalk("eval", "seal-tools", *words).stdout)["F1_param"] == 1


def test_generation_from_scratch_says_when_the_model_runs_dry(server, flags, inventive):
    server.on("instance", completion({"call_1": {}, "query": "Call bookBerth or checkTide"}))
    made = generate(flags, "-n", 9, "--single", 1, exits=3)
    assert [next(iter(row)) for row in read_lines("made/field.jsonl")] == ["Sailing", "Rowing"]
    assert made["stopped_short"].startswith("Made 4 of 9 tools and 0 of 1 single instances.")
    assert made["refused_instances"] == {"failed its checks": 3}
