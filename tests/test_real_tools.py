import json
import shlex
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import DATA, SHOP, read_lines
from langchain_core.tools import StructuredTool
from scripted import completion, refusal, text_of
from test_tool_sources import MCP_SERVER

from toolwalk import InputError, ModelError

READ, WRITE = (
    ("get_stock", {"item": "mug", "shop": "A"}),
    ("set_stock", {"item": "mug", "count": 9}),
)


@pytest.fixture
def results(server, synthesizer):
    """The results of a conversation in which the assistant makes these calls, one a turn."""

    def made(catalog, calls, folder="run", **settings):
        def assistant(body):
            done = sum(message["role"] == "tool" for message in body["messages"])
            return completion("Done." * (done == len(calls)), calls=calls[done : done + 1])

        server.on("assistant", assistant)
        ready = synthesizer(catalog, chain_length=1, distractors="all", **settings)
        messages = ready.run(1, folder, max_attempts=1).attempt(0).trajectory.messages
        return [message for message in messages if message.role == "tool"]

    return made


def sources(messages):
    return [message.source for message in messages]


@pytest.fixture
def stock():
    ran, counts = [], {"mug": 3}

    def get_stock(item: str, shop: str) -> int:
        "Count an item."
        ran.append("get")
        if item == "slow":
            time.sleep(5)
        return "x" * 200_000 if item == "huge" else counts[item]

    def set_stock(item: str, count: int) -> int:
        "Set an item's count."
        ran.append("set")
        counts[item] = count
        return count

    get_stock.read_only = True
    return [get_stock, set_stock], ran


def test_nothing_runs_unasked_and_a_write_runs_only_by_name(results, stock):
    tools, ran = stock
    assert sources(results(tools, [READ, WRITE], "none")) == ["simulated", "simulated"]
    assert ran == []
    made = results(tools, [READ, WRITE], "reads", real=True)
    assert (sources(made), made[0].content, ran) == (["real", "simulated"], "3", ["get"])


def test_the_cache_comes_first_whatever_the_order_of_arguments(results, stock):
    tools, ran = stock
    results(tools, [READ], "first", real=True, cache="cache")
    reordered = ("get_stock", {"shop": "A", "item": "mug"})
    [found] = results(tools, [reordered], "second", real=True, cache="cache")
    assert (found.source, found.content, ran) == ("cache", "3", ["get"])


def test_neither_cache_nor_real_read_hides_a_write(results, stock):
    tools, _ = stock
    simulated = results(tools, [READ, WRITE, READ], "one", real=True, cache="cache")
    assert sources(simulated) == ["real", "simulated", "simulated"]
    real = results(
        tools, [READ, WRITE, READ], "two", real=True, real_write="set_stock", cache="cache"
    )
    assert [(m.source, m.content) for m in real] == [("cache", "3"), ("real", "9"), ("real", "9")]


def test_failures_are_not_cached_and_silence_falls_back_on_examples(server, results, stock):
    tools, ran = stock
    calls = [READ, *(("get_stock", {"item": i, "shop": "A"}) for i in ("no", "no", "slow", "huge"))]
    made = results(tools, calls, real=True, tool_timeout=1)
    assert sources(made) == ["real", "real", "real", "fallback", "fallback"]
    assert (made[1].is_error, len(ran)) == (True, 5)
    assert '"mug", "shop": "A"} returned 3' in text_of(server.of_kind("tool_result")[0])
    problems = [e["problem"] for e in read_lines("run/log.jsonl") if e["event"] == "fallback"]
    assert problems == ["no answer in 1 s", "the result is over 100,000 bytes"]


def test_a_resume_repeats_no_real_call(server, results, stock):
    tools, ran = stock
    settings = {"real": True, "real_write": "set_stock"}
    server.on("trajectory_ruling", lambda body: refusal(401, "Bad key"))
    with pytest.raises(ModelError):
        results(tools, [WRITE, READ], **settings)
    server.on("trajectory_ruling", None)
    assert sources(results(tools, [WRITE, READ], **settings)) == ["real", "real"]
    assert ran == ["set", "get"]


def test_a_langchain_tool_and_an_mcp_server_run(results, stock):
    wrapped = StructuredTool.from_function(stock[0][0], metadata={"read_only": True})
    Path("sums.py").write_text(MCP_SERVER)
    catalog = [wrapped, f"mcp:{shlex.quote(sys.executable)} sums.py"]
    made = results(catalog, [READ, ("add", {"a": 2, "b": 5})], real=True, real_read="add")
    assert [(m.source, m.content) for m in made] == [("real", "3"), ("real", '{"result": 7}')]


@pytest.fixture
def api():
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append((self.command, self.path, self.headers["X-Key"], body))
            self.send_response({"3": 302, "4": 404, "5": 503}.get(self.path[-1], 200))
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(
                json.dumps({"echo": self.headers["X-Key"], "day": "2024-06-01"}).encode()
            )

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}/v1", seen
        running.shutdown()


def test_http_calls_carry_the_key_to_the_base_url_and_nowhere_else(results, api):
    url, seen = api
    calls = [("get_shelves_id", {"id": n}) for n in (3, 4, 5)]
    calls = [
        ("get_shelves_id", {"id": 1, "since": "a&b=/ c"}),
        *calls[1:2],
        ("addShelf", {"label": "é"}),
        calls[0],
        calls[2],
    ]
    settings = {
        "api_url": url,
        "api_headers": {"X-Key": "very-secret-key", "X-Version": "2024-06-01"},
        "real_write": "addShelf",
    }
    made = results(DATA / "openapi.yaml", calls, real=True, **settings)
    assert sources(made) == ["real", "real", "real", "fallback", "fallback"]
    assert [message.is_error for message in made[:3]] == [False, True, False]
    assert seen[0] == ("GET", "/v1/shelves/1?since=a%26b%3D%2F+c", "very-secret-key", b"")
    assert (seen[2][:2], json.loads(seen[2][3])) == (("POST", "/v1/shelves"), {"label": "é"})
    assert json.loads(made[0].content) == {"echo": "[hidden]", "day": "2024-06-01"}
    assert len(seen) == 5  # the redirect was not followed
    assert not any(b"very-secret-key" in file.read_bytes() for file in Path("run").iterdir())


def test_a_value_stays_in_its_segment_of_the_path(results, api):
    url, seen = api
    parameter = {"name": "name", "in": "path", "schema": {"type": "string"}}
    paths = {"/files/{name}": {"get": {"operationId": "read", "parameters": [parameter]}}}
    Path("api.json").write_text(json.dumps({"openapi": "3.0.0", "paths": paths}))
    calls = [("read", {"name": name}) for name in ("a/b?c#d", "../admin", "..")]
    made = results("api.json", calls, real=True, api_url=url)
    assert [path for _, path, *_ in seen] == ["/v1/files/a%2Fb%3Fc%23d"]
    assert [message.is_error for message in made] == [False, True, True]


@pytest.mark.parametrize(
    ("catalog", "settings", "message"),
    [
        (SHOP, {"real": True}, "No tool can really run"),
        (SHOP, {"real_write": "nothing"}, "no tool 'nothing'"),
        (DATA / "openapi.yaml", {"real_write": "addShelf"}, "give --api-url"),
        (DATA / "openapi.yaml", {"real": True, "api_url": "file:///tmp"}, "give an address"),
    ],
)
def test_what_cannot_run_is_refused_at_once(synthesizer, catalog, settings, message):
    with pytest.raises(InputError, match=message):
        synthesizer(catalog, **settings)


COUNTING_SERVER = """
from mcp import MCPError
from mcp.server import MCPServer
server, seen = MCPServer("counts"), []

@server.tool()
def count(word: str) -> int:
    "Count the words so far."
    if word == "missing":
        raise MCPError(-32602, "No such word")
    seen.append(word)
    return len(seen)

server.run()
"""


def test_an_mcp_servers_refusal_reaches_the_assistant_and_keeps_its_state(results):
    Path("counts.py").write_text(COUNTING_SERVER)
    calls = [("count", {"word": word}) for word in ("one", "missing", "two")]
    made = results(f"mcp:{shlex.quote(sys.executable)} counts.py", calls, real_write="count")
    assert sources(made) == ["real"] * 3
    assert (made[1].is_error, made[2].content) == (True, '{"result": 2}')
