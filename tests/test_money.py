import asyncio
import json
from pathlib import Path

import pytest
from conftest import toolwalk
from scripted import reply_to
from test_resilience import reset
from test_run_folder import start_until

from toolwalk import Filter, InputError, Model, Run

pytestmark = pytest.mark.filterwarnings("ignore::toolwalk.ToolwalkWarning")

PRICED = Model("scripted", price=(2, 10, 0.5), max_tokens=300)


def bill(body):
    """Every request uses all the output that it may."""
    return len(json.dumps(body["messages"])) // 4, body.get("max_tokens", 10)


def cost_of(requests):
    return sum(2 * given + 10 * written for given, written in map(bill, requests)) / 1e6


@pytest.fixture
def billing(server):
    async def billed(body):
        await asyncio.sleep(0.002)
        given, written = bill(body)
        return reply_to(body) | {"usage": {"prompt_tokens": given, "completion_tokens": written}}

    server.override = billed


def test_status_has_tokens_and_cost_by_role(server, synthesizer):
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 600},
        "completion_tokens_details": {"reasoning_tokens": 70},
    }
    server.override = lambda body: reply_to(body) | {"usage": usage}
    assert synthesizer().run(1, "run").status().cost is None
    status = synthesizer(model=PRICED).run(1, "run").status()
    judge, each = status.usage["judge"], (400 * 2 + 600 * 0.5 + 100 * 10) / 1e6
    assert (judge.cached_tokens, judge.reasoning_tokens) == (600 * judge.calls, 70 * judge.calls)
    assert (judge.cost, status.cost) == pytest.approx(
        (each * judge.calls, each * len(server.requests))
    )
    assert f"{status.cost:.4f}" in toolwalk("status", "run").stdout


def test_the_cost_cap_holds_across_resumes_and_is_spent_on_whole_conversations(
    server, synthesizer, billing
):
    for cap in (0.3, 0.3, 0.8):
        status = synthesizer(model=PRICED).run(50, "run", max_cost=cap, concurrency=32).status()
        assert 0.9 * cap < cost_of(server.requests) <= cap
        assert status.cost == pytest.approx(cost_of(server.requests))
        assert "--max-cost" in status.stopped_short
    assert len(server.of_kind("intent")) - status.accepted <= 2
    capped = list(synthesizer(model=PRICED).run(12, "run").attempts())
    assert capped == list(synthesizer(model=PRICED).run(12, "free").attempts())


def test_the_token_cap_gives_every_request_an_output_limit(server, flags, billing):
    done = toolwalk("synthesize", "-n", 50, "--max-tokens", 60_000, "--run", "run", *flags, exits=3)
    assert "--max-tokens" in done.stderr
    assert all("max_tokens" in body for body in server.requests)
    assert 40_000 < sum(sum(bill(body)) for body in server.requests) <= 60_000


def test_requests_that_were_killed_or_cut_count_towards_the_cap(server, flags, billing):
    words = ["synthesize", "-n", 50, "--price", "2,10", "--max-cost", 1.5, "--run", "run", *flags]
    for _ in range(2):
        process = start_until(server, words, len(server.requests) + 6)
        process.kill()
        process.communicate()
    assert Run("run").status().usage["unanswered"].calls >= 2
    billed = server.override
    server.override = lambda body: reset if len(server.requests) % 3 == 0 else billed(body)
    toolwalk(*words, exits=3)
    assert 1.2 < cost_of(server.requests) <= Run("run").status().cost <= 1.5


def test_a_cost_cap_without_a_price_is_refused(server, synthesizer):
    with pytest.raises(InputError, match="needs the price of strict"):
        synthesizer(model=PRICED, models={"judge": "strict"}).run(1, "run", max_cost=5)
    assert not server.requests
    assert not Path("run").exists()


def test_filter_keeps_to_a_cap_too(server, billing):
    chats = [
        [{"role": "user", "content": f"Hi {n}"}, {"role": "gpt", "content": "Hello"}]
        for n in range(99)
    ]
    status = Filter(model=PRICED, base_url=server.url).run(chats, "run", max_cost=0.1).status()
    assert cost_of(server.requests) <= 0.1
    assert 5 < status.accepted < 99
    assert status.stopped_short.startswith(f"Stopped at {status.accepted} of 99")


def test_a_pilot_projects_the_full_run_which_reuses_it(server, flags, billing):
    words = [
        "synthesize",
        "-n",
        24,
        "--chain-length",
        4,
        "--no-validate",
        "--price",
        "2,10",
        *flags,
    ]
    pilot = json.loads(toolwalk(*words, "--pilot", 6, "--json").stdout)
    assert (pilot["accepted"], pilot["target"]) == (6, 24)
    assert "Per accepted conversation" in toolwalk(*words, "--pilot", 6).stdout
    full = json.loads(toolwalk(*words, "--json").stdout)
    assert pilot["cost"] + pilot["projection"]["cost_left"] == pytest.approx(full["cost"], rel=0.25)
    assert len(server.of_kind("intent")) == 24
