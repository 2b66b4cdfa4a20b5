"""The ways in which real servers bend the wire format, each against a server on loopback."""

import json
import re

import pytest
from aiohttp import web
from conftest import SHOP
from scripted import ScriptedServer, completion, instance_of, kind_of, refusal, reply_to, text_of

from toolwalk import Filter, Model, ModelError, ToolwalkWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*have no reasoning")

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
PASS = {"reason": "Fine.", "passed": True}


async def first_turn(server, synthesizer, reply):
    server.on("assistant", lambda body: reply if len(body["messages"]) == 2 else None)
    result = await synthesizer(SHOP[0], chain_length=1).graph.ainvoke({"index": 0})
    return result["trajectory"].messages[2]


@pytest.mark.parametrize(
    "reply",
    [
        completion("Hi", reasoning_content="Hmm"),
        completion("Hi", reasoning="Hmm"),
        completion("<think>\nHmm\n</think>\n\nHi"),
        completion("Hmm</think>Hi"),
    ],
    ids=["reasoning_content", "reasoning", "tags", "closing tag"],
)
async def test_reasoning_wherever_it_comes(server, synthesizer, reply):
    turn = await first_turn(server, synthesizer, reply)
    assert (turn.reasoning, turn.content) == ("Hmm", "Hi")


CALL = '{"name": "find_product", "arguments": {"query": "tea"}}'


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        CALL.replace("arguments", "parameters"),
        f"[TOOL_CALLS] [{CALL}]",
        f"```json\n{CALL}\n```",
        "<tool_call>\n<function=find_product>\n<parameter=query>\ntea\n</parameter>\n</function>\n</tool_call>",
    ],
    ids=["hermes", "llama", "mistral", "fenced", "qwen coder"],
)
async def test_a_call_that_comes_as_text(server, synthesizer, text):
    turn = await first_turn(server, synthesizer, completion(text))
    assert turn.content == ""
    assert [(c.name, c.parse_arguments()) for c in turn.tool_calls] == [
        ("find_product", {"query": "tea"})
    ]


async def test_an_answer_in_json_and_a_refusal_stay_text(server, synthesizer):
    answer = '{"name": "Mia", "parameters": {}}'
    assert (await first_turn(server, synthesizer, completion(answer))).content == answer
    assert (await first_turn(server, synthesizer, completion(None, refusal="No."))).content == "No."


async def test_broken_arguments_are_kept_and_never_sent_back(server, synthesizer):
    turn = await first_turn(
        server, synthesizer, completion(calls=[("find_product", '{"query": "t')])
    )
    assert turn.tool_calls[0].arguments == '{"query": "t'
    sent = server.of_kind("assistant")[1]["messages"][2]["tool_calls"][0]
    assert json.loads(sent["function"]["arguments"])


@pytest.mark.parametrize(
    "reply",
    [
        lambda: refusal(400, "This model's maximum context length is 8192 tokens"),
        lambda: web.json_response(
            {"error": {"code": "context_length_exceeded", "message": "Long"}}
        ),
    ],
    ids=["400", "200"],
)
async def test_an_overflow_fails_the_attempt_and_never_becomes_a_turn(server, synthesizer, reply):
    server.on("assistant", lambda body: reply())
    result = await synthesizer().graph.ainvoke({"index": 0})
    assert (result["status"], result["reasons"][0].code) == ("failed", "context_overflow")
    assert not list(result["trajectory"].turns())


@pytest.mark.parametrize(
    "reply",
    [
        lambda: web.Response(text="<html>Bad gateway</html>", content_type="text/html"),
        lambda: web.json_response({"error": {"message": "Upstream failed"}}),
        lambda: web.json_response({"choices": []}),
    ],
    ids=["html", "error", "no choice"],
)
async def test_a_200_that_is_no_answer_is_tried_again(server, synthesizer, reply):
    server.on("assistant", lambda body: reply() if len(server.of_kind("assistant")) == 1 else None)
    assert (await synthesizer().graph.ainvoke({"index": 0}))["status"] == "accepted"
    assert server.of_kind("assistant")[0] == server.of_kind("assistant")[1]


def refusing(server, is_wrong, message):
    """Gives the list of refused requests, which fills as the run goes."""
    refused, before = [], server.override

    def override(body):
        if not is_wrong(body):
            return before(body)
        refused.append(body)
        return refusal(400, message)

    server.override = override
    return refused


def test_max_completion_tokens_is_found_out_once_and_remembered(server, synthesizer):
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    refused = refusing(server, lambda body: "max_tokens" in body, message)
    for n in (4, 8):
        synthesizer(model=Model("scripted", max_tokens=900)).run(n, "run")
    assert len(refused) == 1
    assert server.requests[-1]["max_completion_tokens"] == 900


def test_a_refused_temperature_is_dropped_aloud(server, synthesizer):
    message = "Unsupported value: 'temperature' does not support 0.2 with this model."
    refused = refusing(server, lambda body: "temperature" in body, message)
    with pytest.warns(ToolwalkWarning, match="takes no temperature"):
        synthesizer(model=Model("scripted", temperature=0.2)).run(4, "run")
    assert len(refused) == 1


@pytest.mark.parametrize("takes_json_object", [True, False])
def test_a_server_without_json_schema(server, takes_json_object):
    def judge(body):
        is_whole = "Rule on the whole" in text_of(body)
        criteria = re.findall(r'^- "(\w+)":', text_of(body), re.M) if is_whole else []
        return completion(
            f"Sure:\n```json\n{json.dumps(dict.fromkeys(criteria, PASS) or PASS)}\n```"
        )

    server.on("plain", judge)
    taken = [None, {"type": "json_object"}] if takes_json_object else [None]
    message = "This response_format type is unavailable now"
    refused = refusing(server, lambda body: body.get("response_format") not in taken, message)
    rows = [{"messages": CHAT}] * 20
    assert Filter(model="judge", base_url=server.url).run(rows, "run").status().accepted == 20
    assert len(refused) == 3 - len(taken)
    assert server.requests[-1].get("response_format") == taken[-1]


def test_strict_mode_is_claimed_only_where_it_holds_and_one_schema_does_not_spoil_the_rest(
    server, synthesizer
):
    server.on("plain", completion({"product_code": "P-1"}))
    message = "Invalid schema for response_format 'tool_result': too many properties"
    refused = refusing(server, lambda body: kind_of(body) == "tool_result", message)
    assert synthesizer(SHOP[0]).run(2, "run", concurrency=1).status().accepted == 2
    assert [body["response_format"]["json_schema"]["strict"] for body in refused] == [False]
    assert server.of_kind("turn_ruling")[-1]["response_format"]["json_schema"]["strict"] is True


def has_history_without_reasoning(body):
    return any(m["role"] == "assistant" and "reasoning_content" not in m for m in body["messages"])


def test_reasoning_goes_back_only_to_a_server_that_demands_it(server, synthesizer):
    synthesizer().run(1, "plain")
    assert "reasoning_content" not in json.dumps(server.requests)
    message = "Missing `reasoning_content` field in the assistant message"
    refused = refusing(server, has_history_without_reasoning, message)
    assert synthesizer().run(1, "demanding").status().accepted == 1
    assert len(refused) == 1
    assert server.of_kind("assistant")[-1]["messages"][2]["reasoning_content"].startswith(
        "The user"
    )


def test_headers_and_body_fields_pass_through(server, synthesizer):
    model = Model("scripted", headers={"X-Team": "blue"}, extra_body={"top_k": 20})
    synthesizer(model=model).run(1, "run")
    assert all(headers["X-Team"] == "blue" for headers in server.headers)
    assert all(body["top_k"] == 20 for body in server.requests)


def as_responses(body):
    """The script's reply to a request in the Responses format."""
    messages = [
        {"role": item.get("role", "tool"), "content": item.get("content", item.get("output"))}
        for item in body["input"]
        if item.get("type") != "function_call"
    ]
    chat = {"messages": messages}
    if "tools" in body:
        chat["tools"] = [{"function": tool} for tool in body["tools"]]
    if "text" in body:
        chat["response_format"] = {"json_schema": body["text"]["format"]}
    message = reply_to(chat)["choices"][0]["message"]
    output = [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "In short."}]}]
    output += [
        {"type": "function_call", "call_id": "c", **c["function"]}
        for c in message.get("tool_calls", ())
    ]
    output += [
        {"type": "message", "content": [{"type": "output_text", "text": message["content"]}]}
    ]
    usage = {
        "input_tokens": 50,
        "output_tokens": 9,
        "output_tokens_details": {"reasoning_tokens": 4},
    }
    return {"status": "completed", "output": output, "usage": usage}


def test_the_responses_api_takes_over_and_reasoning_is_not_lowered(server, synthesizer):
    server.override = lambda body: as_responses(body) if "input" in body else None
    message = (
        "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
        "Use /v1/responses or set reasoning_effort to 'none'."
    )
    refused = refusing(server, lambda body: "messages" in body and "tools" in body, message)
    run = synthesizer(model=Model("scripted", reasoning_effort="high")).run(1, "run")
    assert (len(refused), run.status().accepted) == (1, 1)
    assert {turn.reasoning for _, turn in run.attempt(0).trajectory.turns()} == {"In short."}
    assert run.status().usage["assistant"].reasoning_tokens > 0
    sent = [body for body in server.requests if "input" in body]
    assert all((body["reasoning"]["effort"], body["store"]) == ("high", False) for body in sent)
    items = [body for body in sent if "tools" in body][-1]["input"]
    ids = [
        [i["call_id"] for i in items if i.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    ]
    assert ids[0] == ids[1] != []
    with pytest.raises(ModelError, match="not supported"):
        synthesizer(model=Model("scripted", reasoning_effort="high", api="chat")).run(1, "chat")


def test_turns_can_be_judged_in_one_call(server, synthesizer):
    def fail_the_first(body):
        rulings = instance_of(body["response_format"]["json_schema"]["schema"])
        return completion(rulings | {"turn_2": {"reason": "Wrong.", "passed": False}})

    server.on("turn_rulings", fail_the_first)
    attempt = synthesizer(judge_turns_together=True).run(1, "run").attempt(0)
    assert [v.message for v in attempt.verdicts] == [i for i, _ in attempt.trajectory.turns()]
    assert [v.message for v in attempt.verdicts if not v.train] == [2]
    assert (len(server.of_kind("turn_rulings")), server.of_kind("turn_ruling")) == (1, [])


async def one_conversation(synthesizer, url):
    graph = synthesizer(SHOP[0], chain_length=1, model=Model("scripted", base_url=url)).graph
    return (await graph.ainvoke({"index": 0}))["status"]


async def test_a_proxy_in_the_environment_is_used(server, synthesizer, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    assert await one_conversation(synthesizer, "http://model.invalid/v1") == "accepted"
    assert {headers["Host"] for headers in server.headers} == {"model.invalid"}


async def test_a_login_in_the_base_url_is_sent(server, synthesizer):
    url = server.url.replace("://", "://ada:p%40ss@")
    assert await one_conversation(synthesizer, url) == "accepted"
    assert {headers["Authorization"] for headers in server.headers} == {"Basic YWRhOnBAc3M="}


async def test_a_redirect_to_a_server_that_compresses(server, synthesizer, monkeypatch):
    def compressed(body):
        response = web.json_response(reply_to(body))
        response.enable_compression(web.ContentCoding.gzip)
        return response

    monkeypatch.setenv("OPENAI_API_KEY", "for-the-first-server")
    with ScriptedServer() as other:
        other.override = compressed
        moved = {"Location": f"{other.url}/chat/completions"}
        server.override = lambda body: web.Response(status=307, headers=moved)
        assert await one_conversation(synthesizer, server.url) == "accepted"
    assert other.requests == server.requests
    assert not any("Authorization" in headers for headers in other.headers)
