import json
import shutil
from pathlib import Path

import pytest
from conftest import DATA, SHOP, read_lines, toolwalk
from scripted import ScriptedServer, completion, refusal, text_of


@pytest.fixture
def replayed(server, synthesizer):
    """The model `idle` never calls a tool."""
    synthesizer(scenarios="plain,failure").run(12, "run")
    server.on("assistant", lambda body: completion("Done!") if body["model"] == "idle" else None)
    server.requests.clear()

    def replay(model, *flags):
        words = ["run", "--model", model, "--base-url", server.url, "--run", model, *flags]
        return json.loads(toolwalk("eval", "run", *words, "--json").stdout)

    return replay


def compared(a, b):
    return json.loads(toolwalk("eval", "compare", a, b, "--json").stdout)


def test_two_models_meet_the_same_new_scenarios_and_are_told_apart(server, replayed):
    able = replayed("able", "--limit", 10)
    assert {body["model"] for body in server.of_kind("assistant")} == {"able"}
    assert {body["model"] for body in server.of_kind("user_turn")} == {"scripted"}
    idle = replayed("idle", "--limit", 10)
    assert len(server.of_kind("intent")) == 10
    assert (able["success"], idle["success"], idle["steps_taken"]) == (1, 0, 0)
    assert (able["scenarios"].keys(), able["scenarios"]["plain"]["steps_taken"]) == (
        {"plain", "failure"},
        1,
    )
    success = compared("idle", "able")["metrics"]["success"]
    assert (success["difference"], success["low"], success["beyond_noise"]) == (1, 1, True)
    assert not any(each["beyond_noise"] for each in compared("able", "able")["metrics"].values())
    server.requests.clear()
    assert (replayed("able", "--limit", 10), server.requests) == (able, [])


def test_the_validation_split_is_the_exports(replayed):
    toolwalk("export", "run", "--out", "train.jsonl", "--validation", 0.4)
    replayed("able", "--validation", 0.4)

    def openings(path):
        return [row["messages"][:2] for row in read_lines(path)]

    assert openings("able/results.jsonl") == openings("train.validation.jsonl")


def test_three_items_are_not_beyond_noise_and_the_rest_are_named(replayed):
    replayed("able", "--limit", 3)
    replayed("idle", "--limit", 4)
    found = compared("idle", "able")
    assert found["warnings"] == ["Left out, as not in both: 1 (new-3)"]
    assert (
        found["metrics"]["success"]["difference"],
        found["metrics"]["success"]["beyond_noise"],
    ) == (1, False)


def test_what_is_not_an_evaluation_or_a_synthesized_run_is_refused(synthesizer):
    synthesizer(SHOP).run(1, "run")
    assert "holds no evaluation" in toolwalk("eval", "compare", "run", "run", exits=2).stderr
    toolwalk("filter", "run/dataset.jsonl", "--rules-only", "--run", "imported")
    assert "no scenarios" in toolwalk("eval", "run", "imported", "--model", "x", exits=2).stderr


def test_stored_results_and_scenarios_of_format_1_are_used(server, replayed):
    stored = DATA / "evaluation-format-1"
    shutil.copytree(stored / "held-out", Path("run/held-out"))
    replayed("able", "--limit", 1)
    assert "A stored persona" in text_of(server.of_kind("user_turn")[0])
    assert compared(stored, "able")["metrics"]["success"]["items"] == 1


def test_another_roles_failure_is_asked_again_and_the_candidates_counts(server, replayed):
    server.on("user_turn", completion("no JSON"))
    words = ["run", "--model", "able", "--base-url", server.url, "--run", "able", "--limit", 2]
    assert "Not scored" in toolwalk("eval", "run", *words, exits=3).stderr
    server.on("user_turn", None)
    assert replayed("able", "--limit", 2)["success"] == 1
    server.on(
        "assistant",
        lambda body: refusal(400, "tool_use_failed") if len(body["messages"]) > 2 else None,
    )
    found = replayed("broken", "--limit", 2)
    assert (found["items"], found["success"]) == (2, 0)


def test_a_candidate_at_another_address_and_its_conversations(server, replayed):
    with ScriptedServer() as candidate:
        candidate.override = lambda body: None if body["model"] == "able" else refusal(404, "No")
        words = ["eval", "run", "run", "--model", "able", "--base-url", candidate.url, "--limit", 2]
        assert "--others-base-url" in toolwalk(*words, "--run", "able", exits=1).stderr
        toolwalk(*words, "--run", "able", "--others-base-url", server.url)
    assert (server.of_kind("assistant"), candidate.of_kind("user_turn")) == ([], [])
    assert "(new-1): accepted" in toolwalk("show", "able", "new-1").stdout
    Path("other.toml").write_text('[models.judge]\nname = "lenient"')
    replayed("idle", "--limit", 2, "--config", "other.toml")
    found = compared("able", "idle")
    assert (found["models"], found["warnings"][0].split()[-1]) == (["able", "idle"], "judge")
