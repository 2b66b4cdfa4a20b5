import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
from conftest import DATA, command_line, toolwalk
from scripted import completion, text_of

NAMES = {"category": "Food, Drink", "tool_name": "Tea Shop", "api_name": "ID"}
CACHE_FILE = "cache/tool_response_cache/Food_Drink/tea_shop_for_Food_Drink/is_id.json"


@contextmanager
def serving(*flags):
    command = command_line("serve", "--port", 0, "--cache", "cache", *flags)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            with httpx2.Client(trust_env=False, timeout=60) as client:

                def post(tool_input, headers=None, **fields):
                    body = NAMES | {"tool_input": tool_input, "strip": "", "toolbench_key": ""}
                    return client.post(url, json=body | fields, headers=headers)

                yield post, process
        finally:
            process.kill()


def put(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(value))


def reply(response):
    return {"error": "", "response": response}


@pytest.fixture
def their_folders():
    api = {
        "name": "ID",
        "description": "Look a tea up.",
        "required_parameters": [],
        "optional_parameters": [],
    }
    put("cache/tools/Food_Drink/tea_shop.json", {"tool_name": "Tea Shop", "api_list": [api]})
    put(CACHE_FILE, {"{'tea': 'green', 'hot': True}": reply("Sencha")})


@pytest.fixture
def model(server):
    server.on("tool_result", lambda body: completion({"made_up": len(server.requests)}))
    return "--model", "scripted", "--base-url", server.url


def test_their_requests_get_their_replies_with_no_model(their_folders):
    with serving() as (post, _):
        assert post({"hot": True, "tea": "green"}).json() == reply("Sencha")
        assert post('{"tea": "green", "hot": true}').json() == reply("Sencha")
        assert post("{broken").json() == {"error": "Tool input parse error...\n", "response": ""}
        assert post("", api_name="chat_with_user").json() == reply("Chat with user.")
        assert "no model" in post("").json()["error"]
        assert "no API" in post("", api_name="other").json()["error"]
        assert post(7).status_code == post("", strip=None).status_code == 422
        assert post("x" * 2**21).status_code == 413
        assert post("", {"Origin": "http://localhost"}).status_code == 403


def test_every_awkward_public_name_finds_its_cache_file(public_data):
    names = json.loads((public_data / "stabletoolbench/names.json").read_text())
    for name in names:
        put(f"cache/{name['cache_path']}", {"{}": reply(name["cache_path"])})
    with serving() as (post, _):
        found = [post("", **{key: name[key] for key in NAMES}).json() for name in names]
    assert found == [reply(name["cache_path"]) for name in names]
    assert len(found) == 60


def test_no_name_reaches_outside_the_cache(model):
    put("secret_for_../file.json", {"{}": reply("outside")})
    put("outside/secret_for_x/file.json", {"{}": reply("outside")})
    with serving(*model) as (post, _):
        for category, name in (
            ("..", "secret"),
            ("x", "../../outside/secret_for_x"),
            ("x", "\0" + "a" * 999),
        ):
            found = post("", category=category, tool_name=name, api_name="file").json()
            assert found["response"].keys() == {"made_up"}
    assert {path.name.partition("-")[0] for path in Path("cache").iterdir()} <= {"responses.sqlite"}


def test_equal_requests_get_one_answer_guided_by_the_cache(server, their_folders, model):
    before = Path(CACHE_FILE).read_bytes()
    with serving(*model) as (post, _), ThreadPoolExecutor(64) as clients:
        answers = set(clients.map(lambda _: post({"tea": "black"}).text, range(64)))
    [asked] = server.of_kind("tool_result")
    assert len(answers) == 1
    assert all(text in text_of(asked) for text in ("Sencha", "Look a tea up."))
    assert Path(CACHE_FILE).read_bytes() == before


def test_64_clients_and_a_kill_leave_every_answer_in_the_cache(their_folders, model):
    answered = {}
    with serving(*model) as (post, process), ThreadPoolExecutor(64) as clients:

        def ask(number):
            with suppress(httpx2.TransportError):
                answered[number] = post({"tea": number}).json()
            if len(answered) >= 150:
                process.kill()

        list(clients.map(ask, range(600)))
    assert 150 <= len(answered) < 600
    with serving() as (post, _):
        assert {number: post({"tea": number}).json() for number in answered} == answered


def test_a_failed_simulation_is_not_cached(server, their_folders, model):
    with serving(*model) as (post, _):
        server.on("tool_result", completion("not JSON"))
        assert post("").json()["error"] == "Failed to generate fake response"
        server.on("tool_result", completion({"fine": 1}))
        assert post("").json() == reply({"fine": 1})


def test_a_token_is_needed_off_loopback_and_is_checked(their_folders):
    assert "token" in toolwalk("serve", "--host", "0.0.0.0", exits=2).stderr
    with serving("--token", "open sesame") as (post, _):
        assert post("", toolbench_key="guess").status_code == 401
        assert post("", toolbench_key="open sesame").status_code == 200


def test_a_stored_cache_of_format_1_answers():
    Path("cache").mkdir()
    with closing(sqlite3.connect("cache/responses.sqlite")) as database:
        database.executescript((DATA / "responses-format-1.sql").read_text("utf-8"))
    with serving() as (post, _):
        assert post({"tea": "oolong", "cups": 2}).json() == reply("Tieguanyin")
