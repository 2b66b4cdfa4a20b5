import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from conftest import DATA, read_lines, toolwalk
from conversations import SCHEMA, TOOLS, call, judged, recovery, stored
from tokenizing import write_tokenizer

from toolwalk import InputError, Message, Run, RunError, Tool, ToolwalkWarning

pytestmark = pytest.mark.filterwarnings("ignore::toolwalk.ToolwalkWarning")

TEXT_FORMATS = ["messages", "axolotl", "swift", "toolmind", "trl", "llamafactory"]
DELICATE = {"rate": 0.3, "tiny": 1e-12, "day": "2024-05-01", "note": None, "big": 2**70, "one": 1}


def rows_of(format, attempts=None, **options):
    stored("run", attempts or [recovery()]).export(format, "out/train.jsonl", **options)
    return read_lines("out/train.jsonl")


def settings(name):
    return yaml.safe_load(Path("out", name).read_text())


def test_messages_has_a_weight_on_every_assistant_message():
    [row] = rows_of("messages")
    assert [m.get("weight") for m in row["messages"]] == [None, None, 0, None, 1, None, 1, None, 1]
    assert row["messages"][4]["tool_calls"][0]["function"]["arguments"] == '{"key": "ARG4Z"}'
    assert row["tools"] == [tool.as_openai() for tool in TOOLS]


def test_axolotl_names_its_flag_in_the_settings():
    [row] = rows_of("axolotl")
    [dataset] = settings("train.axolotl.yaml")["datasets"]
    flags = [
        m[dataset["message_field_training"]] for m in row["messages"] if m["role"] == "assistant"
    ]
    assert flags == [False, True, True, True]
    assert Path(dataset["path"]).samefile("out/train.jsonl")


def test_swift_flags_both_the_text_and_the_calls_and_ends_on_a_trained_turn():
    [row] = rows_of("swift", [judged(recovery().trajectory.messages, {2, 8})])
    assert [(m["role"], m.get("loss")) for m in row["messages"][2:]] == [
        *[("assistant", False), ("tool_call", False), ("tool_response", None)],
        *[("assistant", True), ("tool_call", True), ("tool_response", None)],
        ("assistant", True),
    ]
    assert row["messages"][-1]["content"] == "<think>\nTHINK6Z\n</think>\n\nTEXT6Z"


def test_toolmind_has_reasoning_on_the_last_turn_only():
    rows = rows_of("toolmind")
    assert [len(row["conversations"]) for row in rows] == [5, 7, 9]
    assert all(json.dumps(row).count("THINK") == 1 for row in rows)
    assert all(row["conversations"][-1]["content"].startswith("<think>") for row in rows)


@pytest.mark.parametrize("reasoning", ["keep", "drop"])
def test_trl_completes_each_trained_turn_in_the_matching_mode(reasoning):
    rows = rows_of("trl", reasoning=reasoning)
    assert [(len(row["prompt"]), len(row["completion"])) for row in rows] == [
        (4, 1),
        (6, 1),
        (8, 1),
    ]
    assert {row["chat_template_kwargs"]["enable_thinking"] for row in rows} == {reasoning == "keep"}
    assert ("THINK" in json.dumps(rows)) == (reasoning == "keep")
    assert settings("train.trl.yaml")["max_length"] > max(len(json.dumps(row)) for row in rows)


def test_llamafactory_alternates_and_keeps_other_datasets_listed():
    calls = (call("2x0"), call("2x1"))
    messages = [
        Message("assistant", "Welcome"),
        Message("user", "Hi"),
        Message("assistant", tool_calls=calls),
        *(Message("tool", "Found", tool_call_id=made.id) for made in calls),
        Message("user", "Hurry"),
        Message("assistant", "Aside", tool_calls=calls[:1]),
        Message("tool", "Found", tool_call_id=calls[0].id),
        Message("assistant", "Done"),
    ]
    Path("out").mkdir()
    Path("out/dataset_info.json").write_text('{"mine": {"file_name": "mine.json"}}')
    first, wordy, last = rows_of("llamafactory", [judged(messages)])
    assert wordy["conversations"][-1]["value"].startswith('Aside\n<tool_call>{"name": "lookup"')
    assert len(json.loads(first["conversations"][-1]["value"])) == 2
    assert [turn["from"] for turn in last["conversations"]] == [
        *("human", "gpt", "human", "function_call"),
        *("observation", "function_call", "observation", "gpt"),
    ]
    assert settings("dataset_info.json").keys() == {"mine", "train"}
    assert settings("train.llamafactory.yaml")["mask_history"] is True


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_only_accepted_conversations_are_exported_even_without_the_turn_mask(format):
    statuses = ["rejected", "accepted", "unjudged", "failed"]
    run = stored("run", [recovery(n, status=status) for n, status in enumerate(statuses)])
    assert run.export(format, "train.jsonl").trained_turns == 3
    summary = run.export(format, "train.jsonl", turn_mask=False)
    assert (summary.trained_turns, summary.masked_turns) == (4, 0)
    assert summary.skipped == {"rejected": 1, "unjudged": 1, "failed": 1}
    assert all("number 1" in json.dumps(row) for row in read_lines("train.jsonl"))


def test_nothing_to_train_on_fails_and_leaves_the_old_file():
    stored("run", [recovery(status="unjudged")])
    Path("train.jsonl").write_text("old")
    assert "1 unjudged" in toolwalk("export", "run", "--out", "train.jsonl", exits=1).stderr
    assert Path("train.jsonl").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["run", "train.jsonl"]


def test_merged_runs_split_by_conversation_and_hold_each_once():
    stored("first", [recovery(n) for n in range(30)])
    stored("second", [recovery(n) for n in range(20, 50)])
    words = ["--format", "trl", "--validation", 0.3, "--out", "train.jsonl", "--json"]
    summary = json.loads(toolwalk("export", "first", "second", *words).stdout)
    train, held = (
        {row["prompt"][1]["content"] for row in read_lines(file)}
        for file in ("train.jsonl", "train.validation.jsonl")
    )
    assert (len(train | held), train & held) == (50, set())
    assert 5 < len(held) < 25
    assert (summary["rows"], summary["validation_rows"]) == (150, 3 * len(held))
    assert summary["skipped"] == {"duplicate": 10}
    with pytest.warns(ToolwalkWarning, match="from an earlier export"):
        Run("first").export("trl", "train.jsonl")


def test_a_split_that_leaves_nothing_to_train_on_fails():
    with pytest.raises(RunError, match="validation"):
        rows_of("messages", validation=0.9999)


def test_mixed_reasoning_is_warned_of():
    stored("run", [recovery(0), recovery(1, reasoning=False)])
    words = ["export", "run", "--format", "trl", "--dry-run"]
    assert "Reasoning is mixed: 3 of 6" in toolwalk(*words).stderr
    assert toolwalk(*words, "--reasoning", "drop").stderr == ""


def test_a_dry_run_gives_the_figures_and_writes_nothing(tmp_path):
    tokenizer = write_tokenizer(tmp_path / "tokenizer", (DATA / "template.jinja").read_text())
    run = stored("run", [recovery(n, padding="x" * 50 * n) for n in range(5)])
    dry = run.export("tokens", "out/train.jsonl", tokenizer=tokenizer.folder, dry_run=True)
    assert not Path("out").exists()
    run.export("tokens", "out/train.jsonl", tokenizer=tokenizer.folder)
    lengths = sorted(len(row["input_ids"]) for row in read_lines("out/train.jsonl"))
    assert (dry.rows, dry.total_tokens) == (len(lengths), sum(lengths))
    assert (dry.lengths["p50"], dry.lengths["max"]) == (lengths[4], lengths[-1])
    assert settings("train.trl.yaml")["max_length"] == lengths[-1]


def test_the_card_and_the_tools_stand_beside_the_data(synthesizer):
    run = synthesizer().run(2, "run")
    summary = run.export("messages", "out/<b>.jsonl")
    card = Path("out/<b>.card.md").read_text()
    assert card.startswith(r"# \<b\>")
    assert f"| Trained turns | {summary.trained_turns} |" in card
    assert '"name": "scripted"' in card
    used = {json.dumps(tool) for row in read_lines("out/<b>.jsonl") for tool in row["tools"]}
    assert sorted(map(json.dumps, json.loads(Path("out/<b>.tools.json").read_text()))) == sorted(
        used
    )


@pytest.mark.parametrize(
    ("format", "path", "options", "message"),
    [
        ("verl", "a.jsonl", {}, "The formats are"),
        ("tokens", "a.jsonl", {}, "Name a tokenizer"),
        ("trl", "a.jsonl", {"max_length": 9}, "Name a tokenizer"),
        ("tokens", "a.jsonl", {"tokenizer": "."}, "no tokenizer.json"),
        ("records", "a.jsonl", {"reasoning": "drop"}, "not for training"),
        ("trl", "a.jsonl", {"validation": 10}, "validation"),
        ("trl", "a.csv", {}, "JSON Lines"),
        ("trl", ".", {}, "is a folder"),
        ("trl", None, {}, "Name a file"),
    ],
)
def test_a_wrong_call_is_explained(format, path, options, message):
    with pytest.raises(InputError, match=message):
        stored("run", [recovery()]).export(format, path, **options)


@pytest.fixture(scope="module")
def large_run(tmp_path_factory):
    """Over 10 MB of plain chat, and only then tools, calls, reasoning and a mask."""
    chat = [Message("user", "word " * 10_000), Message("assistant", "Yes")]
    attempts = [judged(chat, tools=(), index=n) for n in range(225)]
    for n, extra in enumerate([{}, {"additionalProperties": False}]):
        schema = SCHEMA | extra | {"properties": {f"field{n}": {"type": "number"}}}
        tools = [replace(TOOLS[0], parameters=schema), Tool("store", "", {"type": "object"})]
        attempts.append(recovery(225 + n, tools=tools, **DELICATE))
    return stored(tmp_path_factory.mktemp("large"), attempts)


def strings_in(value):
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return [text for child in children for text in strings_in(child)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize("format", [*TEXT_FORMATS, "tokens"])
def test_a_large_file_loads_with_datasets_and_arguments_come_back(
    large_run, tmp_path, format, ending
):
    datasets = pytest.importorskip("datasets")
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    tokenizer = write_tokenizer(tmp_path / "tokenizer", (DATA / "template.jinja").read_text())
    options = {"tokenizer": tokenizer.folder} if format == "tokens" else {}
    summary = large_run.export(format, f"train.{ending}", **options)
    assert ending == "parquet" or Path("train.jsonl").stat().st_size > 11_000_000
    load = datasets.Dataset.from_json if ending == "jsonl" else datasets.Dataset.from_parquet
    loaded = load(f"train.{ending}", cache_dir=tmp_path / "arrow")
    assert len(loaded) == summary.rows
    if format == "tokens":
        texts = [tokenizer.text(loaded[-1]["input_ids"])]
    else:
        texts = strings_in(list(loaded))
    assert any(json.dumps({"key": "ARG4Z", **DELICATE}) in text for text in texts)
