import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import read_lines, toolwalk, write_lines
from scripted import completion, judged_turn, refusal, text_of

from toolwalk import Filter, InputError, ModelError, Run

FIELDS = {"order_id": {"type": "string"}, "count": {"type": "integer"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": ["order_id"]}
TOOLS = [{"name": name, "description": "", "parameters": SCHEMA} for name in ("refund", "cancel")]


def row(number, **fields):
    arguments = json.dumps({"order_id": f"A-{number}00", "count": 2})
    messages = [
        {"role": "user", "content": f"Refund 2 of order A-{number}00"},
        {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "refund", "arguments": arguments}}],
        },
        {"role": "tool", "content": '{"refunded": 45}'},
        {"role": "assistant", "content": "I refunded 45 dollars."},
        {"role": "user", "content": "Bye"},
    ]
    return {"id": f"row-{number}", "messages": messages, "tools": TOOLS, **fields}


def judge(server, model="judge", **options):
    return Filter(model=model, base_url=server.url, **options)


def fail_turns_with(server, sign, model=None):
    def ruling(body):
        fails = sign in judged_turn(body) and model in (
            None,
            body["model"],
        )
        return completion({"reason": "As scripted.", "passed": not fails})

    server.on("turn_ruling", ruling)


def test_a_judge_must_be_named():
    write_lines("data.jsonl", [row(1)])
    for command in ("filter", "audit"):
        assert "--rules-only" in toolwalk(command, "data.jsonl", "--run", "run", exits=2).stderr


def test_rules_only_says_so_and_loads_no_model_library():
    write_lines("data.jsonl", [row(1)])
    words = [
        "-X",
        "importtime",
        "-m",
        "toolwalk",
        "filter",
        "data.jsonl",
        "--rules-only",
        "--run",
        "run",
    ]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True)
    assert "the checks alone" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"openai", "langgraph", "huggingface_hub", "xllamacpp"}
    assert read_lines("run/dataset.jsonl")[0]["messages"][-1]["role"] == "assistant"


def test_imports_meet_both_judges_and_are_not_held_to_a_plan(server):
    fail_turns_with(server, "dollars")
    run = judge(server).run([row(1), row(2)], "run")
    assert [attempt.trained_turns() for attempt in run.attempts()] == [{1}, {1}]
    assert all("a user who leaves" in text_of(b) for b in server.of_kind("trajectory_ruling"))
    asked = len(server.requests)
    judge(server).run([row(1), row(2)], "run")
    assert len(server.requests) == asked


def test_a_weight_of_0_outlasts_every_judge(server):
    weighted = row(1)
    weighted["messages"][1]["weight"] = 0
    run = judge(server).run([weighted], "run")
    Filter(rules_only=True).run(run)
    [first, _] = run.attempt("row-1").verdicts
    assert (first.train, first.by) == (False, "import")
    assert len(server.of_kind("turn_ruling")) == 1


def test_a_run_is_judged_again_without_regenerating(server, synthesizer):
    run = synthesizer().run(2, "run")
    before = [attempt.trajectory for attempt in run.attempts()]
    server.requests.clear()
    fail_turns_with(server, "All done", model="stricter")
    toolwalk("filter", "run", "--model", "stricter", "--base-url", server.url, "--run", "copy")
    assert (run.status().masked_turns, Run("copy").status().masked_turns > 0) == (0, True)
    toolwalk("filter", "run", "--model", "stricter", "--base-url", server.url)
    assert [attempt.trajectory for attempt in run.attempts()] == before
    assert read_lines("run/dataset.jsonl") == read_lines("copy/dataset.jsonl")
    assert {body["model"] for body in server.requests} == {"stricter"}
    assert synthesizer().run(3, "run").status().accepted == 3


def test_an_interrupted_second_pass_leaves_no_stale_dataset(server):
    Filter(rules_only=True).run([row(1)], "run")
    server.on("turn_ruling", lambda body: refusal(401, "No"))
    with pytest.raises(ModelError):
        judge(server).run([row(1)], "run")
    assert not Path("run/dataset.jsonl").exists()


def test_other_data_or_another_command_is_refused(synthesizer):
    Filter(rules_only=True).run([row(1)], "run")
    with pytest.raises(InputError, match="data was"):
        Filter(rules_only=True).run([row(2)], "run")
    with pytest.raises(InputError, match="toolwalk filter"):
        synthesizer().run(1, "run")


def test_missing_reasoning_is_written_for_passing_turns_only(server):
    fail_turns_with(server, "dollars")
    server.on("reasoning", completion({"reasoning": "A refund is wanted."}))
    plain = judge(server).run([row(1)], "plain").attempt(0).trajectory.messages
    written = judge(server, add_reasoning=True).run([row(1)], "run").attempt(0).trajectory.messages
    assert [m.reasoning for m in written] == ["", "A refund is wanted.", "", "", ""]
    assert [(m.content, m.tool_calls) for m in written] == [
        (m.content, m.tool_calls) for m in plain
    ]
    assert "refunded" not in text_of(server.of_kind("reasoning")[0])


def test_a_check_from_a_file():
    write_lines("data.jsonl", [row(1)])
    Path("mine.py").write_text(
        "from toolwalk import Finding\ndef no_money(t):\n"
        "    return [Finding(i, 'money', '') for i, m in t.turns() if 'dollars' in m.content]"
    )
    words = ["data.jsonl", "--rules-only", "--run", "run", "--check", "mine.py:no_money"]
    assert "money 1" in toolwalk("filter", *words).stdout


def test_audit_separates_the_checks_from_the_model(server):
    fail_turns_with(server, "cancel(")
    report = judge(server).audit([row(n) for n in range(1, 9)])
    checks, both = report.checks, report.with_model
    assert all(share.of == 8 for share in checks.caught.values())
    missed = {kind for kind, share in checks.caught.items() if share.count == 0}
    assert missed == {"wrong_tool", "wrong_value", "contradicting_answer", "role_drift"}
    assert {kind for kind in missed if both.caught[kind].share == 1} == {"wrong_tool"}
    assert (both.untouched_masked.count, both.untouched_masked.of) == (0, 16)
    assert (both.caught["wrong_tool"].low, both.caught["wrong_tool"].high) == pytest.approx(
        (0.6756, 1), abs=1e-3
    )


def test_audit_scores_against_step_labels_that_the_judge_never_sees(server):
    labels = [{"1": 1, "3": -1}, {"1": -1, "3": 1}, {"1": 1, "3": 0}, {"1": 1, "3": -1}]
    write_lines("data.jsonl", [row(n, step_labels=given) for n, given in enumerate(labels, 1)])
    fail_turns_with(server, "dollars")
    words = ["audit", "data.jsonl", "--model", "judge", "--base-url", server.url, "--run", "kept"]
    scores = json.loads(toolwalk(*words, "--json").stdout)["with_model"]
    assert [(scores[n]["count"], scores[n]["of"]) for n in ("precision", "recall")] == [
        (2, 3),
        (2, 3),
    ]
    assert "label" not in json.dumps(server.requests)
    asked = len(server.requests)
    assert "66.7%" in toolwalk(*words).stdout
    assert len(server.requests) == asked


def test_a_silent_judge_is_reported_and_not_credited(server):
    server.on("turn_ruling", completion("Pass, I suppose"))
    report = judge(server).audit([row(1)])
    assert (report.unjudged_turns, report.with_model.caught["role_drift"].share) == (6, None)
