import asyncio
import json
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest
from conftest import DATA, SHOP, command_line, read_lines, toolwalk
from scripted import ScriptedServer, completion, kind_of, refusal, text_of

from toolwalk import InputError, Model, ModelError, Run, UserAgent


def spoil_some_rulings(server):
    """Some conversations are rejected and some left unjudged, always the same ones."""
    seen = {}

    def ruling(body):
        luck = seen.setdefault(text_of(body).partition("Your last reply")[0].strip(), len(seen)) % 5
        if luck == 0:
            return completion("I cannot say.")
        names = body["response_format"]["json_schema"]["schema"]["properties"]
        return completion({name: {"reason": "", "passed": luck > 1} for name in names})

    server.on("trajectory_ruling", ruling)


def start_until(server, words, requests):
    """Start the command, and return once the server is holding request number `requests`."""
    script, reached = server.override, threading.Event()

    async def hold(body):
        if len(server.requests) >= requests:
            reached.set()
            await asyncio.sleep(60)
        return script(body)

    server.override = hold
    process = subprocess.Popen(command_line(*words), stderr=subprocess.PIPE, text=True)
    assert reached.wait(60)
    server.override = script
    return process


def test_the_command_fills_a_folder_and_says_what_next(flags):
    done = toolwalk("synthesize", "-n", 3, "--run", "my run", *flags)
    assert "3 accepted of 3" in done.stdout
    assert "toolwalk show 'my run'" in done.stdout
    assert len(read_lines("my run/dataset.jsonl")) == 3
    assert sum(event["event"] == "attempt" for event in read_lines("my run/log.jsonl")) == 3
    assert json.loads(Path("my run/settings.json").read_text())["format"] == 1
    status = json.loads(toolwalk("status", "my run", "--json").stdout)
    assert (status["accepted"], status["usage"]["judge"]["calls"]) == (
        3,
        3 + status["trained_turns"],
    )
    second = json.loads(toolwalk("show", "my run", 1, "--json").stdout)
    assert second["id"] in toolwalk("show", "my run", second["id"]).stdout
    assert "no conversation '9'" in toolwalk("show", "my run", 9, exits=2).stderr


def test_a_finished_run_asks_nothing_and_a_larger_n_extends_it(server, synthesizer):
    synthesizer().run(3, "grown")
    asked = len(server.requests)
    synthesizer().run(3, "grown")
    assert len(server.requests) == asked
    grown, whole = synthesizer().run(10, "grown"), synthesizer().run(10, "whole")
    assert list(grown.attempts()) == list(whole.attempts())


def test_kill_9_loses_only_the_requests_in_flight(server, flags, monkeypatch):
    spoil_some_rulings(server)
    words = ["synthesize", "-n", 6, "--concurrency", 4, "--chain-length", "3-5", *flags, "--run"]
    toolwalk(*words, "clean")
    needed = len(server.requests)
    assert Run("clean").status().rejected
    assert Run("clean").status().unjudged
    server.requests.clear()
    monkeypatch.setenv("TOOLWALK_CACHE", "another-cache")
    moments = [1, 5, needed // 3, needed * 2 // 3, needed - 3]
    for moment in moments:
        process = start_until(server, [*words, "killed"], max(moment, len(server.requests) + 1))
        process.kill()
        process.communicate()
    toolwalk(*words, "killed")
    assert Path("killed/dataset.jsonl").read_bytes() == Path("clean/dataset.jsonl").read_bytes()
    assert list(Run("killed").attempts()) == list(Run("clean").attempts())
    assert len(server.requests) <= needed + 4 * len(moments)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_a_second_process_is_refused(server, flags, stop):
    words = ["synthesize", "--run", "run", *flags]
    process = start_until(server, words, 10)
    assert "in use by another" in toolwalk(*words, exits=1).stderr
    assert "0 accepted" in toolwalk("status", "run").stdout
    process.send_signal(stop)
    [line] = process.communicate(timeout=20)[1].splitlines()
    assert (process.returncode, "same command resumes" in line) == (130, True)
    toolwalk(*words)


class Shy(UserAgent):
    pass


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"catalog": SHOP}, "tools was"),
        ({"model": "other"}, 'model.name was "scripted" and is now "other"'),
        ({"models": {"judge": Model("scripted", temperature=1)}}, "judge.model.temperature"),
        ({"chain_length": 2}, "chain_length"),
        ({"user": Shy}, "user.agent"),
    ],
)
def test_settings_that_would_mix_two_runs_are_refused_by_name(synthesizer, change, name):
    before = list(synthesizer().run(1, "run").attempts())
    with pytest.raises(InputError, match=name):
        synthesizer(**change).run(2, "run")
    assert list(synthesizer().run(1, "run").attempts()) == before


def test_a_mistyped_model_can_be_corrected(server, synthesizer):
    server.override = lambda body: (
        refusal(404, "No such model") if body["model"] == "typo" else None
    )
    with pytest.raises(ModelError, match="Check the model's name"):
        synthesizer(model="typo").run(1, "run")
    assert synthesizer().run(1, "run").status().accepted == 1


def test_a_wrong_key_stops_at_once_and_is_stored_nowhere(server, flags, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    toolwalk("synthesize", "--run", "run", *flags)
    made = Path("run/dataset.jsonl").read_bytes()
    server.override = lambda body: refusal(401, "Incorrect API key: sk-very-secret")
    [line] = toolwalk("synthesize", "-n", 5, "--run", "run", *flags, exits=1).stderr.splitlines()
    assert "OPENAI_API_KEY" in line
    assert "sk-very-secret" not in line
    assert not any(b"sk-very-secret" in file.read_bytes() for file in Path("run").iterdir())
    assert (Path("run/dataset.jsonl").read_bytes(), Run("run").status().attempts) == (made, 1)


def test_an_endpoint_that_is_down_gets_one_message():
    with ScriptedServer() as gone:
        pass
    done = toolwalk("synthesize", "--model", "any", "--base-url", gone.url, exits=1, timeout=30)
    [line] = done.stderr.splitlines()
    assert "cannot connect" in line


def test_spent_attempts_exit_3_with_everything_kept(server, flags):
    server.on("assistant", completion("No."))
    done = toolwalk("synthesize", "-n", 2, "--max-attempts", 3, "--run", "run", *flags, exits=3)
    assert "--max-attempts" in done.stderr
    assert "user_gave_up 3" in done.stdout
    toolwalk("export", "run", "--format", "records", "--out", "all.jsonl")
    assert [row["status"] for row in read_lines("all.jsonl")] == ["rejected"] * 3


def test_a_settings_file_under_flags(server):
    Path("run.toml").write_text(
        f'n = 2\nseed = 5\nchain_length = "2-3"\nembedder = "words"\nbase_url = "{server.url}"\n'
        '[model]\nname = "scripted"\ntemperature = 0.5\n[models]\njudge = "strict"\n'
    )
    toolwalk("synthesize", "--config", "run.toml", "--seed", 7, "--run", "run")
    assert json.loads(Path("run/settings.json").read_text())["seed"] == 7
    assert Run("run").status().accepted == 2
    used = {kind_of(body): (body["model"], body.get("temperature")) for body in server.requests}
    assert (used["assistant"], used["turn_ruling"]) == (("scripted", 0.5), ("strict", None))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede: 3", "no setting 'sede'"),
        ("chain_length: 9-2", "chain_length"),
        ("models: {critic: x}", "no role 'critic'"),
        ("model: {name: x, temp: 1}", "no setting 'temp'"),
        ("concurrency: many", "concurrency"),
        ("seed: [", "run.yaml:2"),
        ("base_url: http://127.0.0.1:1/v1", "needs the name of a model"),
    ],
)
def test_a_mistake_in_the_settings_is_named(text, message):
    Path("run.yaml").write_text(text + "\n")
    assert message in toolwalk("synthesize", "--config", "run.yaml", exits=2).stderr


def test_other_files_are_never_overwritten(synthesizer):
    Path("mine").mkdir()
    Path("mine/dataset.jsonl").write_text("precious")
    with pytest.raises(InputError, match="would be lost"):
        synthesizer().run(1, "mine")
    with pytest.raises(InputError, match="belongs to a run"):
        synthesizer().run(1, "run").export("messages", "run/run.sqlite")


def restore(version):
    Path("stored").mkdir()
    with closing(sqlite3.connect("stored/run.sqlite")) as database:
        database.executescript((DATA / f"run-format-{version}.sql").read_text("utf-8"))


def test_a_stored_run_of_format_1_opens_whole():
    restore(1)
    Run("stored").export("records", "records.jsonl")
    assert read_lines("records.jsonl") == read_lines(DATA / "run-format-1.records.jsonl")
    status = Run("stored").status()
    assert (status.accepted, status.rejected, status.repaired_turns) == (2, 1, status.masked_turns)
    assert status.cost > 0
    assert Run("stored").export("dpo", "pairs.jsonl").rows == status.repaired_turns
    assert "It rambles." in Run("stored").report().read_text("utf-8")


def test_a_newer_format_or_a_damaged_file_is_refused():
    restore(1)
    with closing(sqlite3.connect("stored/run.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "Upgrade toolwalk" in toolwalk("status", "stored", exits=2).stderr
    Path("stored/run.sqlite").write_text("not a database, though long enough to look like one" * 9)
    assert "damaged" in toolwalk("status", "stored", exits=2).stderr


def test_masked_turns_are_listed_with_their_reasons():
    restore(1)
    lines = toolwalk("show", "stored", "--masked").stdout.splitlines()
    assert (len(lines), lines[1], lines[2]) == (6, "  RUDE é😀", "  turn_judge: Manners.")
    assert json.loads(toolwalk("show", "stored", 0, "--masked", "--json").stdout)["by"] == "model"
