import asyncio
import json
import resource
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web
from conftest import command_line, toolwalk
from scripted import ScriptedServer, completion, number_from, refusal

from toolwalk import Model, ModelError, Run, Synthesizer, ToolwalkWarning


async def reset(request):
    request.transport.abort()
    return web.Response()


async def stall(request):
    await asyncio.sleep(30)


async def half_a_body(request):
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    response.content_length = 400
    await response.prepare(request)
    await response.write(b'{"choices": [{"message": {"content": "Hal')
    request.transport.close()
    return response


def fail_30_percent(server):
    tries, kinds = Counter(), Counter()
    failures = {
        "429": lambda: refusal(429, "Slow down", **{"retry-after-ms": "20"}),
        "500": lambda: refusal(500, "Oops"),
        "reset": lambda: reset,
        "stall": lambda: stall,
        "half": lambda: half_a_body,
    }

    def override(body):
        tries[key := json.dumps(body)] += 1
        luck = number_from(number_from(key, tries[key]) // 7) % 50
        if luck >= 15 or tries[key] > 4:
            return None
        kinds[kind := list(failures)[luck % 5]] += 1
        return failures[kind]()

    server.override = override
    return kinds


def test_with_30_percent_of_requests_failing_the_dataset_is_that_of_a_clean_run(
    server, synthesizer, monkeypatch
):
    synthesizer().run(8, "clean")
    monkeypatch.setenv("TOOLWALK_CACHE", "another-cache")
    server.requests.clear()
    kinds = fail_30_percent(server)
    run = synthesizer(model=Model("scripted", timeout=1)).run(8, "rough")
    assert Path("rough/dataset.jsonl").read_bytes() == Path("clean/dataset.jsonl").read_bytes()
    assert (len(kinds), run.status().attempts) == (5, 8)
    assert kinds.total() > 0.22 * len(server.requests)


@pytest.mark.parametrize(
    "hint",
    [
        lambda: refusal(429, "Slow down", **{"Retry-After": "1"}),
        lambda: refusal(503, "Busy", **{"retry-after-ms": "1000"}),
        lambda: refusal(429, "Rate limit reached. Please try again in 1.0s."),
    ],
    ids=["seconds", "milliseconds", "prose"],
)
def test_a_request_to_wait_is_honoured(server, synthesizer, hint):
    times = []
    server.on(
        "intent",
        lambda body: (times.append(time.monotonic()), hint() if len(times) == 1 else None)[1],
    )
    synthesizer().run(1, "run")
    assert times[1] - times[0] >= 1


def test_concurrency_adapts_to_what_the_server_takes(server, synthesizer):
    busy, refused = [], []

    async def takes_four(body):
        if len(busy) >= 4:
            refused.append(body)
            return refusal(429, "Too many at once")
        busy.append(body)
        await asyncio.sleep(0.03)
        busy.remove(body)
        return None

    server.override = takes_four
    assert synthesizer().run(24, "run", concurrency=24).status().attempts == 24
    assert 0 < len(refused) < 0.3 * len(server.requests)


@pytest.mark.parametrize("rate", [{"requests_per_minute": 1200}, {"tokens_per_minute": 1200 * 110}])
def test_rates_are_kept(server, synthesizer, rate):
    times = []
    server.override = lambda body: times.append(time.monotonic())
    synthesizer(model=Model("scripted", **rate), chain_length=1).run(4, "run")
    assert times[-1] - times[0] >= 0.8 * (len(times) - 1) / 20


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (lambda: refusal(401, "Revoked"), "the key was refused"),
        (lambda: refusal(429, "insufficient_quota"), "quota is spent"),
        (lambda: refusal(502, "Bad gateway"), "server is up"),
    ],
    ids=["key", "quota", "outage"],
)
def test_a_lasting_failure_stops_the_run_and_burns_no_attempt(
    server, synthesizer, failure, message
):
    server.override = lambda body: failure() if len(server.requests) > 40 else None
    made = synthesizer(model=Model("scripted", patience=1))
    with pytest.raises(ModelError, match=message):
        made.run(6, "run", concurrency=2)
    assert Run("run").status().attempts == Run("run").status().accepted < 6
    server.override = lambda body: None
    assert made.run(6, "run").status().attempts == 6


def test_one_request_that_always_crashes_the_server_does_not_block_the_run(
    server, synthesizer, monkeypatch
):
    monkeypatch.setattr("random.uniform", lambda *_: 0.01)
    server.on(
        "intent", lambda body: refusal(500, "Oops") if body == server.of_kind("intent")[0] else None
    )
    status = synthesizer().run(1, "run").status()
    assert (status.accepted, status.reasons) == (1, {"server_error": 1})


def test_several_servers_share_the_load_and_a_conversation_stays_on_one(server):
    with ScriptedServer() as other:
        urls = [server.url, other.url]
        made = Synthesizer(model="scripted", embedder="words", base_url=urls, chain_length=3)
        made.run(6, "run")
        starts = [{str(b["messages"][:2]) for b in s.of_kind("assistant")} for s in (server, other)]
        assert ([len(seen) for seen in starts], starts[0] & starts[1]) == ([3, 3], set())
    assert made.run(8, "run").status().attempts == 8  # with one of the two gone


def test_a_run_that_rejects_nearly_everything_stops_and_explains(server, synthesizer):
    server.on("assistant", completion("No."))
    with pytest.warns(ToolwalkWarning, match="Only 0 of the last 40 .* user_gave_up"):
        run = synthesizer(chain_length=1).run(1000, "run", concurrency=4)
    assert run.status().attempts < 50
    with pytest.warns(ToolwalkWarning, match="All 95 attempts"):
        synthesizer(chain_length=1).run(1000, "run", max_attempts=95, min_acceptance=0)


def test_a_full_disk_loses_only_the_requests_in_flight(server, flags):
    words = [
        "synthesize",
        "-n",
        8,
        "--concurrency",
        4,
        "--chain-length",
        4,
        "--no-validate",
        *flags,
    ]
    toolwalk(*words, "--run", "clean")
    needed = len(server.requests)
    server.requests.clear()
    done = subprocess.run(
        command_line(*words, "--run", "full"),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000)),
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "Cannot use full/run.sqlite" in done.stderr
    assert 20 < len(server.requests) < needed
    toolwalk(*words, "--run", "full")
    assert Path("full/dataset.jsonl").read_bytes() == Path("clean/dataset.jsonl").read_bytes()
    assert len(server.requests) <= needed + 4
