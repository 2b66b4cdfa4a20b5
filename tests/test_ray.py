import os
import runpy
import signal
from pathlib import Path

import pytest
from conftest import ROOT, read_lines, toolwalk
from scripted import refusal
from test_money import PRICED, billing, cost_of  # noqa: F401 - a fixture

from toolwalk import Filter, ModelError, ToolAgent

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::toolwalk.ToolwalkWarning")]


@pytest.fixture(scope="module")
def cluster():
    import toolwalk.orchestration.ray_driver as driver

    driver.ray.init(address="local", include_dashboard=False, log_to_driver=False)
    yield
    driver.ray.shutdown()


class TellsItsProcess(ToolAgent):
    async def respond(self, call, messages):
        Path(self.style, str(os.getpid())).touch()
        return await super().respond(call, messages)


def test_the_command_gives_what_one_process_gives_and_stores_no_key(flags, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    words = ["synthesize", "-n", 6, "--chain-length", 4, *flags]
    toolwalk(*words, "--run", "here")
    toolwalk(*words, "--ray", "--run", "spread")
    assert read_lines("spread/dataset.jsonl") == read_lines("here/dataset.jsonl")
    assert all(headers["Authorization"] == "Bearer sk-very-secret" for headers in server.headers)
    assert not any(b"sk-very-secret" in file.read_bytes() for file in Path("spread").iterdir())


def test_subclasses_and_prompts_travel_to_the_workers(cluster, synthesizer):
    example = runpy.run_path(str(ROOT / "examples" / "custom_roles.py"))
    Path("prompts").mkdir()
    Path("prompts/assistant.jinja").write_text("You work for Acme.")
    made = synthesizer(
        user=example["HurriedUser"], tool=example["EnvelopeTools"], prompts="prompts"
    )
    Path("prompts/assistant.jinja").unlink()
    assert list(made.run(4, "spread", ray=True).attempts()) == list(made.run(4, "here").attempts())


def test_a_killed_worker_costs_only_its_calls_in_flight(cluster, server, synthesizer, tmp_path):
    TellsItsProcess.style = str(processes := tmp_path / "processes")
    processes.mkdir()
    made = synthesizer(tool=TellsItsProcess, validate_edges=False)
    clean = list(made.run(8, "here").attempts())
    needed = len(server.requests)
    (processes / str(os.getpid())).unlink()

    def kill_one_midway(body):
        if len(server.requests) == needed + needed // 2:
            os.kill(int(min(processes.iterdir()).name), signal.SIGKILL)

    server.override = kill_one_midway
    assert list(made.run(8, "spread", ray=True, ray_workers=2, concurrency=4).attempts()) == clean
    assert "worker_lost" in [event["event"] for event in read_lines("spread/log.jsonl")]
    assert len(server.requests) <= 2 * needed + 2


@pytest.mark.usefixtures("billing")
def test_the_workers_share_one_budget(cluster, server, synthesizer):
    run = synthesizer(model=PRICED).run(50, "run", max_cost=0.8, ray=True, ray_workers=2)
    assert 0.7 < cost_of(server.requests) <= 0.8
    assert "--max-cost" in run.status().stopped_short


def test_filter_runs_on_ray_and_errors_arrive_as_themselves(cluster, server, synthesizer):
    source = synthesizer().run(3, "source")
    judge = Filter(model="judge", base_url=server.url)
    assert list(judge.run(source, "spread", ray=True).attempts()) == list(
        judge.run(source, "here").attempts()
    )
    server.on("turn_ruling", lambda body: refusal(401, "Revoked"))
    with pytest.raises(ModelError, match="the key was refused"):
        judge.run(source, "refused", ray=True)
