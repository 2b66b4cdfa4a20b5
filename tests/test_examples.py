import asyncio
import runpy
import subprocess
import sys

import pytest
from conftest import ROOT, read_lines


@pytest.fixture(autouse=True)
def _endpoint(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)


def output_of(example):
    command = [sys.executable, ROOT / "examples" / example, "scripted", "words"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_stream_graph():
    lines = output_of("stream_graph.py").splitlines()
    assert [line.partition(":")[0] for line in lines[:4]] == ["system", "user", "assistant", "tool"]
    assert lines[-1] == "turn_judge: accepted"


def test_export_dataset():
    assert "1: accepted" in output_of("export_dataset.py")
    assert len(read_lines("runs/example/train.jsonl")) > 2


def test_custom_roles():
    assert output_of("custom_roles.py").endswith("- Acme Travel\naccepted\n")


async def test_all_three_subclasses_through_ainvoke_and_astream(server):
    make = runpy.run_path(str(ROOT / "examples" / "custom_roles.py"))["synthesizer"]
    messages = (await make("scripted", "words").graph.ainvoke({"index": 1}))["trajectory"].messages
    steps = [step async for step in make("scripted", "words").graph.astream({"index": 1})]
    streamed = [m for step in steps for update in step.values() for m in update.get("messages", ())]
    assert tuple(streamed) == messages
    assert all("Terse." in body["messages"][-1]["content"] for body in server.of_kind("user_turn"))
    assert messages[-1].content.endswith("- Acme Travel")
    assert all(m.content.startswith('{"ok": true') for m in messages if m.role == "tool")


def test_real_tools_fall_back_when_their_servers_stop(server):
    async def slowly(body):  # progress is reported four times a second
        await asyncio.sleep(0.4)

    server.on("intent", slowly)
    command = [sys.executable, ROOT / "examples" / "real_tools.py", "scripted", "words"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    first, *_, last = done.stdout.splitlines()
    assert first == "0: accepted, results: real, real"
    assert last.startswith("2: accepted, results: fallback")
    events = read_lines("runs/real-tools/log.jsonl")
    assert {e["tool"] for e in events if e["event"] == "fallback"} == {"search_books", "get_shelf"}
    assert "Real tools failed" in done.stderr
