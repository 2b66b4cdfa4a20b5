import json

import pytest
from conftest import SHOP, read_lines
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from scripted import completion, reply_to, text_of

from toolwalk import AssistantAgent, InputError, Message, Model, ToolwalkWarning, UserAgent

NODES = ["intent", "user", "assistant", "tool", "checks", "trajectory_judge", "turn_judge"]


async def first(synthesizer):
    return await synthesizer.graph.ainvoke({"index": 0})


def said_by(role, result):
    return [message for message in result["trajectory"].messages if message.role == role]


async def test_the_graph_has_the_seven_nodes_and_keeps_its_state_private(synthesizer):
    graph = synthesizer().graph
    assert set(graph.get_graph().nodes) == {"__start__", *NODES, "__end__"}
    steps = [step async for step in graph.astream({"index": 3})]
    assert list(dict.fromkeys(name for step in steps for name in step)) == NODES
    assert not any("players" in update for step in steps for update in step.values())
    result = await graph.ainvoke({"index": 3})
    assert result.keys() == {"index", "status", "reasons", "trajectory", "verdicts"}
    assert result["status"] == "accepted"


async def test_the_graph_gives_what_a_run_stores(synthesizer):
    run = await synthesizer().arun(1, "run")
    assert run.attempt(0).trajectory == (await first(synthesizer()))["trajectory"]


async def test_run_works_inside_a_running_loop(synthesizer):
    assert synthesizer().run(1, "run").status().accepted == 1


async def test_the_plan_reaches_neither_the_assistant_nor_the_sample(server, synthesizer):
    def intent(body):
        planned = json.loads(reply_to(body)["choices"][0]["message"]["content"])
        return completion(planned | {"persona": "SECRET persona", "goal": "SECRET goal"})

    server.on("intent", intent)
    run = await synthesizer().arun(2, "run")
    assert all("SECRET" in text_of(body) for body in server.of_kind("user_turn"))
    assert "SECRET" not in json.dumps(server.of_kind("assistant"))
    assert "SECRET" not in (run.folder / "dataset.jsonl").read_text()
    assert "so I call them" not in json.dumps(server.of_kind("user_turn"))


async def test_the_user_voices_each_request_in_turn_and_sees_no_further(server, synthesizer):
    result = await first(synthesizer(chain_length=8))
    requests = [request.text for request in result["trajectory"].scenario.requests]
    assert [message.content for message in said_by("user", result)] == requests
    assert not any(text in text_of(server.of_kind("user_turn")[0]) for text in requests[1:])


async def test_the_user_does_not_leave_on_an_empty_claim(server, synthesizer):
    server.on("assistant", completion("Done!"))
    result = await first(synthesizer(chain_length=1))
    assert len(said_by("user", result)) == 3
    assert (result["status"], result["reasons"][0].code) == ("rejected", "user_gave_up")
    assert not server.of_kind("trajectory_ruling")


async def test_a_user_who_plays_the_assistant_is_asked_again(server, synthesizer):
    drift = completion({"message": "Sure! How can I help you today?"})
    server.on("user_turn", lambda body: drift if len(server.of_kind("user_turn")) == 1 else None)
    assert said_by("user", await first(synthesizer()))[0].content.startswith("Please run")


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("no_such_tool", {}, "unknown_tool"),
        ("find_product", '{"query": "tea', "unparsable_arguments"),
        ("find_product", "[1]", "unparsable_arguments"),
        ("find_product", {"query": 7}, "invalid_arguments"),
        ("find_product", {}, "invalid_arguments"),
    ],
)
async def test_a_bad_call_gets_an_error_and_a_mask(server, synthesizer, name, arguments, code):
    def stumble(body):
        if len(body["messages"]) == 2:
            return completion(calls=[(name, arguments)])
        if len(body["messages"]) == 4:
            return completion(calls=[("find_product", {"query": "tea"})])
        return None

    server.on("assistant", stumble)
    result = await first(synthesizer(SHOP[0]))
    assert json.loads(said_by("tool", result)[0].content)["error"]["code"] == code
    assert result["status"] == "accepted"
    mistake, *others = result["verdicts"]
    assert (mistake.message, mistake.train, mistake.by) == (2, False, "rule")
    assert mistake.reasons[0].code == code
    assert all(verdict.train for verdict in others)
    assert len(server.of_kind("turn_ruling")) == len(others)
    assert mistake.reasons[0].detail in text_of(server.of_kind("trajectory_ruling")[0])


async def test_parallel_calls_get_distinct_ids_and_a_result_each(server, synthesizer):
    both = completion(calls=[("find_product", {"query": word}) for word in ("tea", "jam")])
    for call in both["choices"][0]["message"]["tool_calls"]:
        call["id"] = "same"
    server.on("assistant", lambda body: both if body["messages"][-1]["role"] == "user" else None)
    result = await first(synthesizer(SHOP[0]))
    ids = [call.id for _, call in result["trajectory"].calls()]
    assert len(set(ids)) == len(ids) == 4
    assert [message.tool_call_id for message in said_by("tool", result)] == ids


async def test_a_result_that_breaks_the_output_schema_is_never_used(server, synthesizer):
    server.on("tool_result", completion({"product_code": 5}))
    result = await first(synthesizer(SHOP[0]))
    assert (result["status"], result["reasons"][0].code) == ("failed", "unusable_reply")
    assert not said_by("tool", result)


@pytest.mark.parametrize(
    ("limit", "code"), [("max_turns", "turn_limit"), ("max_calls", "call_limit")]
)
async def test_limits_end_a_loop_with_a_reason(server, synthesizer, limit, code):
    server.on("assistant", completion(calls=[("find_product", {"query": "tea"})]))
    result = await first(synthesizer(SHOP[0], **{limit: 4}))
    assert (result["status"], result["trajectory"].stop_reason) == ("rejected", code)
    assert len(said_by("tool", result)) == 4


def test_prompted_tools_give_the_same_records(server, synthesizer):
    native = synthesizer(SHOP, chain_length=1).run(1, "native").attempt(0)
    server.requests.clear()
    prompted = synthesizer(SHOP, chain_length=1, model=Model("scripted", tool_calls="prompted"))
    attempt = prompted.run(1, "prompted").attempt(0)

    def shape(messages):
        return [(m.role, m.reasoning, [(c.id, c.name) for c in m.tool_calls]) for m in messages]

    assert shape(attempt.trajectory.messages) == shape(native.trajectory.messages)
    assert not any("tools" in body for body in server.requests)


def test_missing_reasoning_is_warned_of_and_can_be_prompted_for(server, synthesizer):
    def thinks_if_asked(body):
        reply = reply_to(body)
        message = reply["choices"][0]["message"]
        reasoning = message.pop("reasoning_content")
        if "<think>" in body["messages"][0]["content"]:
            message["content"] = f"<think>{reasoning}</think>{message['content']}"
        return reply

    server.on("assistant", thinks_if_asked)
    with pytest.warns(ToolwalkWarning, match="have no reasoning"):
        synthesizer().run(1, "plain")
    synthesizer(prompt_reasoning=True).run(1, "prompted")
    [row] = read_lines("prompted/dataset.jsonl")
    assert all(m["reasoning_content"] for m in row["messages"] if m["role"] == "assistant")
    assert "<think>" not in json.dumps(row)


def test_each_role_can_have_its_own_model_and_key(server, synthesizer, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "judge-key")
    judge = Model("strict", api_key_env="JUDGE_KEY")
    synthesizer(models={"judge": judge, "user": "chatty"}).run(1, "run")
    assert {body["model"] for body in server.of_kind("user_turn")} == {"chatty"}
    assert {body["model"] for body in server.of_kind("turn_ruling")} == {"strict"}
    for body, headers in zip(server.requests, server.headers, strict=True):
        assert ("judge-key" in headers["Authorization"]) == (body["model"] == "strict")


class ScriptedLangChain(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self.bind(tools=tools)

    def _generate(self, messages, stop=None, run_manager=None, **body):
        body["messages"] = convert_to_openai_messages(messages)
        reply = reply_to(body)["choices"][0]["message"]
        extras = {key: reply[key] for key in ("tool_calls", "reasoning_content") if key in reply}
        message = AIMessage(reply["content"], additional_kwargs=extras)
        return ChatResult(generations=[ChatGeneration(message=message)])


async def test_a_langchain_model_plays_a_role(synthesizer):
    theirs = await first(synthesizer(models={"assistant": ScriptedLangChain()}))
    assert theirs["trajectory"] == (await first(synthesizer()))["trajectory"]


async def test_replaced_prompts_are_used_and_checked(server, synthesizer, tmp_path):
    folder = tmp_path / "prompts"
    folder.mkdir()
    (folder / "assistant.jinja").write_text("You work for Acme.")
    assert (
        said_by("system", await first(synthesizer(prompts=folder)))[0].content
        == "You work for Acme."
    )
    (folder / "assistant.jinja").write_text("{{ today.__class__.__mro__ }}")
    with pytest.raises(InputError, match="unsafe"):
        await first(synthesizer(prompts=folder))
    (folder / "asistant.jinja").write_text("")
    with pytest.raises(InputError, match="no prompt has this name"):
        synthesizer(prompts=folder)


async def test_a_subclass_that_returns_the_wrong_thing_is_named(synthesizer):
    class Confused(AssistantAgent):
        async def respond(self, messages):
            return Message("user", "Hello")

    with pytest.raises(InputError, match=r"Confused\.respond"):
        await first(synthesizer(assistant=Confused))
    with pytest.raises(InputError, match="subclass of UserAgent"):
        synthesizer(user=Confused)


async def test_a_style_reaches_its_own_role_only(server, synthesizer):
    class Gruff(UserAgent):
        style = "GRUFF"

    await first(synthesizer(user=Gruff))
    assert [b for b in server.requests if "GRUFF" in text_of(b)] == server.of_kind("user_turn")
