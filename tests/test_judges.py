import pytest
from conftest import read_lines, toolwalk
from scripted import completion, judged_turn, kind_of, refusal, text_of

from toolwalk import Finding, InputError, ToolwalkWarning

CRITERIA = ("goal_coverage", "coherence", "relevance", "role_consistency")


@pytest.mark.parametrize("criterion", CRITERIA)
async def test_one_failed_criterion_rejects_and_no_turn_is_judged(server, synthesizer, criterion):
    rulings = {name: {"reason": f"On {name}", "passed": name != criterion} for name in CRITERIA}
    server.on("trajectory_ruling", completion(rulings))
    result = await synthesizer().graph.ainvoke({"index": 0})
    assert result["status"] == "rejected"
    assert [str(reason) for reason in result["reasons"]] == [f"{criterion}: On {criterion}"]
    assert not server.of_kind("turn_ruling")


async def test_the_turn_judge_sees_only_what_came_before(server, synthesizer):
    result = await synthesizer(chain_length=6).graph.ainvoke({"index": 0})
    asked = server.of_kind("turn_ruling")
    turns = [index for index, _ in result["trajectory"].turns()]
    assert [text_of(body).count('{"role":') for body in asked] == [turn + 1 for turn in turns]
    assert not any(result["trajectory"].scenario.goal in text_of(body) for body in asked)


def test_a_failed_turn_stays_as_context_with_weight_0(server, synthesizer):
    def fail_answers(body):
        is_answer = "All done" in judged_turn(body)
        return completion({"reason": "Too curt.", "passed": not is_answer})

    server.on("turn_ruling", fail_answers)
    run = synthesizer().run(2, "run")
    toolwalk("export", "run", "--format", "records", "--out", "records.jsonl")
    rows = read_lines("run/dataset.jsonl")
    for row, record in zip(rows, read_lines("records.jsonl"), strict=True):
        turns = {i: m for i, m in enumerate(row["messages"]) if m["role"] == "assistant"}
        assert all(turn["weight"] == ("tool_calls" in turn) for turn in turns.values())
        assert {v["message"]: v["train"] for v in record["verdicts"]} == {
            index: bool(turn["weight"]) for index, turn in turns.items()
        }
        assert all(v["reasons"] == ["turn_judge: Too curt."] for v in record["verdicts"])
    assert run.status().mask_reasons == {"turn_judge": run.status().masked_turns}
    assert "[masked] turn_judge: Too curt." in toolwalk("show", "run").stdout


@pytest.mark.parametrize(
    ("reply", "code"),
    [(completion(""), "empty_reply"), (completion("It was go", finish="length"), "cut_off")],
)
async def test_empty_and_cut_off_replies_are_masked(server, synthesizer, reply, code):
    server.on("assistant", lambda body: reply if body["messages"][-1]["role"] == "tool" else None)
    result = await synthesizer().graph.ainvoke({"index": 0})
    assert {v.reasons[0].code for v in result["verdicts"] if not v.train} == {code}


@pytest.mark.parametrize("kind", ["trajectory_ruling", "turn_ruling"])
@pytest.mark.parametrize(
    "reply",
    [
        completion("Looks good to me!"),
        completion({"reason": "Fine", "passed": "false"}),
        completion({"reason": "Fine", "passed": True}, finish="length"),
        lambda body: refusal(400, "maximum context length exceeded"),
    ],
    ids=["prose", "wrong type", "cut off", "overflow"],
)
def test_a_judge_without_a_ruling_fails_closed_and_is_asked_afresh(
    server, synthesizer, kind, reply
):
    server.on(kind, reply)
    with pytest.warns(ToolwalkWarning, match="Stopped at 0 of 2"):
        run = synthesizer().run(2, "run", max_attempts=2)
    assert run.status().unjudged == 2
    assert not (run.folder / "dataset.jsonl").exists()
    before = [attempt.trajectory for attempt in run.attempts()]
    server.override = lambda body: None
    server.requests.clear()
    synthesizer().run(2, "run", max_attempts=2)
    assert [attempt.trajectory for attempt in run.attempts("accepted")] == before
    assert {kind_of(body) for body in server.requests} <= {"trajectory_ruling", "turn_ruling"}


async def test_a_conversation_with_every_turn_failed_is_rejected(server, synthesizer):
    server.on("turn_ruling", completion({"reason": "No.", "passed": False}))
    result = await synthesizer().graph.ainvoke({"index": 0})
    assert (result["status"], result["reasons"][0].code) == ("rejected", "nothing_to_train")


async def test_a_check_is_a_function(synthesizer):
    def no_first_turn(trajectory):
        yield Finding(2, "too_early", "Not yet.")

    def off_target(trajectory):
        return [Finding(1, "oops", "That is the user's message.")]

    result = await synthesizer(checks=[no_first_turn]).graph.ainvoke({"index": 0})
    assert [v.message for v in result["verdicts"] if not v.train] == [2]
    with pytest.raises(InputError, match="off_target"):
        await synthesizer(checks=[off_target]).graph.ainvoke({"index": 0})
