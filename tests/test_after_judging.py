import json
from pathlib import Path

import pytest
from conftest import SHOP, read_lines, write_lines
from scripted import completion, text_of

from toolwalk import Filter, InputError, RunError

QUESTION = "Could you find me a quiet hotel near the old harbour in Bergen for two nights in May"


def chat(question, answer="Certainly."):
    return {
        "messages": [
            {"role": "user", "content": question},
            {"role": "assistant", "content": answer},
        ]
    }


@pytest.fixture
def rude_at_first(server):
    def assistant(body):
        if body["messages"][-1]["role"] == "tool":
            is_repair = "RUDE" in body["messages"][0]["content"]
            return completion("Gladly done." if is_repair else "RUDE", reasoning_content="Report.")
        return None

    def judge(body):
        is_rude = "RUDE" in text_of(body).rstrip().rpartition('{"role":"assistant"')[2]
        return completion({"reason": "Manners.", "passed": not is_rude})

    server.on("assistant", assistant)
    server.on("turn_ruling", judge)


def test_a_repair_pairs_with_its_masked_turn_and_changes_no_conversation(
    rude_at_first, synthesizer
):
    run = synthesizer(SHOP, repair=True).run(2, "run")
    status = run.status()
    assert status.repaired_turns == status.masked_turns > 0
    assert "Gladly" not in Path("run/dataset.jsonl").read_text()
    run.export("dpo", "pairs.jsonl")
    pairs = read_lines("pairs.jsonl")
    assert len(pairs) == status.masked_turns
    for pair in pairs:
        assert pair["prompt"][-1]["role"] == "tool"
        assert [m["content"] for m in pair["chosen"] + pair["rejected"]] == ["Gladly done.", "RUDE"]
        assert "Manners" not in json.dumps(pair)


def test_a_repair_that_fails_the_judge_is_not_kept(server, rude_at_first, synthesizer):
    server.on(
        "assistant",
        lambda body: (
            completion(f"RUDE {len(text_of(body))}")
            if body["messages"][-1]["role"] == "tool"
            else None
        ),
    )
    run = synthesizer(SHOP, repair=True).run(1, "run")
    assert (run.status().repaired_turns, run.status().masked_turns > 0) == (0, True)
    with pytest.raises(RunError, match="repair"):
        run.export("dpo", "pairs.jsonl")


def test_of_two_near_duplicates_the_first_stays():
    long = f"{QUESTION}, {' '.join(f'with extra {n}' for n in range(20))}"
    rows = [
        chat(long),
        chat("Something else entirely, about trains"),
        chat(f"{long} please", "Yes."),
    ]
    run = Filter(rules_only=True, max_similarity=0.85).run(rows, "run")
    assert [attempt.status for attempt in run.attempts()] == ["accepted", "accepted", "rejected"]
    assert run.status().reasons == {"near_duplicate": 1}


def test_duplicates_are_the_same_at_any_concurrency(synthesizer):
    def statuses(concurrency):
        made = synthesizer(SHOP[:2], chain_length=2, max_similarity=0.5)
        run = made.run(12, f"run-{concurrency}", concurrency=concurrency, max_attempts=12)
        return [attempt.status for attempt in run.attempts()]

    assert statuses(1) == statuses(12)
    assert set(statuses(1)) == {"accepted", "rejected"}


@pytest.mark.parametrize(
    "row",
    [{"query": QUESTION}, {"question": [[{"role": "user", "content": QUESTION}]]}, chat(QUESTION)],
)
def test_overlap_with_a_benchmark_rejects(row):
    judge = Filter(rules_only=True, exclude=[write_lines("bench.jsonl", [row])])
    run = judge.run([chat(f"Hi! {QUESTION.upper()}?"), chat("Find me a hotel in Bergen")], "run")
    first, second = run.attempts()
    assert (first.status, second.status) == ("rejected", "accepted")
    assert "bench.jsonl:1" in first.reasons[0].detail


def test_a_benchmark_without_questions_is_refused():
    with pytest.raises(InputError, match="no question"):
        Filter(rules_only=True, exclude=[write_lines("bench.jsonl", [{"answer": QUESTION}])])


@pytest.mark.parametrize(
    "text",
    [
        "id,question\n1,{}\n",
        "sep=;\r\nid;Question\r\n1;{}\r\n",
        'Our benchmark, 2025\n\nid, query,\n1, "{}",\n,,\n',
        "PROMPT\n{}",
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(text):
    Path("bench.csv").write_text(
        text.format("Which cafe\u0301 near the old harbour opens early"), "utf-16"
    )
    judge = Filter(rules_only=True, exclude=["bench.csv"])
    run = judge.run([chat("Which café near the old harbour opens early?")], "run")
    assert run.status().reasons == {"benchmark_overlap": 1}
