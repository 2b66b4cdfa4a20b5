import codecs
import gzip
import json
import tempfile
from pathlib import Path

import pytest
from conftest import read_lines, toolwalk, write_lines
from conversations import conversations, recovery, stored
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from toolwalk import Filter, InputError, Run, ToolwalkWarning

pytestmark = pytest.mark.filterwarnings("ignore::toolwalk.ToolwalkWarning")

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
TOOL = {"name": "tide", "description": "Tide times", "parameters": SCHEMA}
ARGUMENTS, RESULT = '{"port": "Brest"}', '{"high": "6:10"}'
CALL = {"name": "tide", "arguments": {"port": "Brest"}}
ASK, ANSWER = (
    {"role": "user", "content": "Tide at Brest?"},
    {"role": "assistant", "content": "6:10."},
)
CALLING = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "a", "type": "function", "function": CALL | {"arguments": ARGUMENTS}}],
}
OPENAI = [ASK, CALLING, {"role": "tool", "tool_call_id": "a", "content": RESULT}, ANSWER]


def sharegpt(*turns):
    spoken = [("human", ASK["content"]), *turns, ("gpt", "6:10.")]
    return [{"from": speaker, "value": value} for speaker, value in spoken]


def parts(role, *content):
    return {"role": role, "content": list(content)}


ROWS = {
    "openai": {"messages": OPENAI, "tools": [{"type": "function", "function": TOOL}]},
    "legacy": {
        "messages": [
            ASK,
            {"role": "assistant", "function_call": CALL | {"arguments": ARGUMENTS}},
            {"role": "function", "name": "tide", "content": RESULT},
            ANSWER,
        ],
        "functions": [TOOL],
    },
    "responses": {
        "input": [
            parts("user", {"type": "input_text", "text": ASK["content"]}),
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "call_id": "a", "name": "tide", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "a", "output": RESULT},
        ],
        "output": [
            {"type": "message", **parts("assistant", {"type": "output_text", "text": "6:10."})}
        ],
        "tools": [{"type": "function", **TOOL}, {"type": "web_search"}],
    },
    "anthropic": {
        "messages": [
            ASK,
            parts(
                "assistant",
                {"type": "tool_use", "id": "a", "name": "tide", "input": {"port": "Brest"}},
            ),
            parts(
                "user",
                {
                    "type": "tool_result",
                    "tool_use_id": "a",
                    "content": [{"type": "text", "text": RESULT}],
                },
            ),
            parts("assistant", {"type": "text", "text": "6:10."}),
        ],
        "tools": [{"name": "tide", "description": "Tide times", "input_schema": SCHEMA}],
    },
    "sharegpt": {
        "conversations": sharegpt(("function_call", json.dumps(CALL)), ("observation", RESULT)),
        "tools": json.dumps([TOOL]),
    },
    "hermes": {
        "conversations": [
            {
                "from": "system",
                "value": f"Use <tools></tools>:\n<tools>\n{[TOOL]}\n</tools>\nAs <tool_call>",
            },
            *sharegpt(
                ("gpt", f"<tool_call>\n{CALL}\n</tool_call>\n"),
                ("tool", f"<tool_response>\n{RESULT}\n</tool_response>\n"),
            ),
        ]
    },
    "glaive": {
        "system": f"SYSTEM: {json.dumps(TOOL, indent=4)}\n",
        "chat": "USER: Tide at Brest?\n\n\nASSISTANT: <functioncall> "
        f"""{{"name": "tide", "arguments": '{ARGUMENTS}'}} <|endoftext|>\n\n\n"""
        f"FUNCTION RESPONSE: {RESULT}\n\n\nASSISTANT: 6:10. <|endoftext|>\n\n\n",
    },
    "toolace": {
        "system": f"{json.dumps([TOOL])}. \nPut it in the format of [func1(a=b)]",
        "conversations": sharegpt(("assistant", '[tide(port="Brest")]'), ("tool", RESULT)),
    },
    "tau-bench": {"task_id": 4, "trial": 1, "traj": OPENAI, "tools": [TOOL]},
    "logged": {
        "request": json.dumps({"messages": OPENAI[:3], "tools": [TOOL]}),
        "response": {"body": {"choices": [{"message": ANSWER}]}},
    },
    "capitals": {"messages": [m | {"role": m["role"].title()} for m in OPENAI], "tools": [TOOL]},
}


def filtered(rows, **options):
    folder = f"run-{len(list(Path().glob('run-*')))}"
    return list(Filter(rules_only=True).run(rows, folder, **options).attempts())


def shape(attempt):
    return [
        (m.role, m.content, m.reasoning, [(c.name, c.parse_arguments()) for c in m.tool_calls])
        for m in attempt.trajectory.messages
    ]


@pytest.mark.parametrize("format", ROWS)
def test_each_format_gives_the_same_conversation(format):
    [attempt] = filtered(write_lines("data.json", [ROWS[format]]), strict=True)
    assert shape(attempt) == [
        ("user", "Tide at Brest?", "", []),
        ("assistant", "", "", [("tide", {"port": "Brest"})]),
        ("tool", RESULT, "", []),
        ("assistant", "6:10.", "", []),
    ]
    messages = attempt.trajectory.messages
    assert messages[2].tool_call_id == messages[1].tool_calls[0].id
    assert [tool.as_openai()["function"] for tool in attempt.trajectory.tools] == [TOOL]
    assert attempt.trained_turns() == {1, 3}


def test_toolace_names_with_spaces_and_parallel_results():
    tools = [TOOL | {"name": "Tide Table (API)", "parameters": {"type": "dict"}}]
    calls = '[Tide Table (API)(port="Brest, (FR)", from=[1, 2]), Tide Table (API)(x-y=True)]'
    results = json.dumps([{"results": 1}, {"results": 2}])
    row = {
        "system": json.dumps(tools),
        "conversations": sharegpt(("gpt", calls), ("tool", results)),
    }
    [attempt] = filtered([row])
    assert shape(attempt)[1][3] == [
        ("Tide_Table_API", {"port": "Brest, (FR)", "from": [1, 2]}),
        ("Tide_Table_API", {"x-y": True}),
    ]
    assert [text for role, text, *_ in shape(attempt) if role == "tool"] == [
        '{"results": 1}',
        '{"results": 2}',
    ]


def test_xlam_and_source_ids():
    row = {"id": 7, "query": "Brest?", "tools": json.dumps([TOOL]), "answers": json.dumps([CALL])}
    attempts = filtered(write_lines("data.jsonl", [row, ROWS["tau-bench"], ROWS["openai"]]))
    assert [attempt.trajectory.id for attempt in attempts] == ["7", "4-1", "data.jsonl:3"]
    assert attempts[0].trained_turns() == {1}


def test_a_call_that_cannot_be_read_is_masked_and_not_lost():
    broken = sharegpt(
        ("function_call", '{"name": "tide", "arguments": {"port'), ("observation", "?")
    )
    [attempt] = filtered([{"conversations": broken, "tools": [TOOL]}])
    assert [v.reasons[0].code for v in attempt.verdicts if not v.train] == ["unparsable_arguments"]


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    "format", ["messages", "axolotl", "swift", "toolmind", "trl", "llamafactory", "records"]
)
def test_our_exports_read_back_with_their_masks(format, ending):
    original = recovery(rate=0.3, day="2024-05-01", note=None)
    stored("made", [original]).export(format, f"out/train.{ending}")
    run = Filter(rules_only=True, skip_checks=["ungrounded_identifier", "unknown_parameter"])
    [attempt] = run.run("out", "run", strict=True).attempts()
    assert attempt.trained_turns() == {4, 6, 8}
    assert [line[:2] + line[3:] for line in shape(attempt)] == [
        line[:2] + line[3:] for line in shape(original)
    ]
    assert all(shape(attempt)[turn] == shape(original)[turn] for turn in (4, 6, 8))


SKIPPED = ["ungrounded_identifier", "unknown_parameter", "leaked_syntax"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(conversations(), min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_a_shuffled_log_is_stitched_and_no_turn_is_trained_twice(made, rng):
    rows, histories = [], set()
    for attempt in made:
        messages = [message.as_openai() for message in attempt.trajectory.messages]
        tools = [tool.as_openai() for tool in attempt.trajectory.tools]
        for index, _ in attempt.trajectory.turns():
            history = [m | {"reasoning_content": None} for m in messages[:index]]
            row = {"request": {"messages": history, "tools": tools}, "response": messages[index]}
            rows += [row] * rng.choice([1, 1, 2])
            histories.add(str([(line[:2], line[3]) for line in shape(attempt)[: index + 1]]))
    rng.shuffle(rows)
    run = Filter(rules_only=True, skip_checks=SKIPPED).run(rows, tempfile.mkdtemp(dir="."))
    trained = [
        str([(line[:2], line[3]) for line in shape(attempt)[: index + 1]])
        for attempt in run.attempts()
        for index in attempt.trained_turns()
    ]
    assert sorted(trained) == sorted(histories)
    assert run.status().attempts <= len(made)


def test_plain_rows_that_repeat_the_history_are_stitched_too():
    rows = [{"messages": OPENAI[:end], "tools": [TOOL]} for end in (1, 2, 3, 4)]
    [attempt] = filtered(rows)
    assert attempt.trained_turns() == {1, 3}


def test_a_mapping_function_reshapes_and_skips_rows():
    write_lines("odd.jsonl", [{"q": "Hi", "a": "Hello"}, {"q": None}, {"q": "No answer"}])
    Path("shape.py").write_text(
        "def turns(row):\n    if row['q']:\n"
        "        return [{'role': 'user', 'content': row['q']},"
        "{'role': 'gpt', 'content': row['a']}]"
    )
    done = toolwalk(
        "filter", "odd.jsonl", "--map", "shape.py:turns", "--rules-only", "--run", "run"
    )
    assert "odd.jsonl:3: the mapping raised KeyError" in done.stderr
    assert (Run("run").status().accepted, Run("run").status().set_aside) == (1, 1)


LINES = "\n".join(json.dumps(ROWS[name] | {"id": name}) for name in ("openai", "hermes"))


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + LINES.replace("\n", "\r\n\r\n").encode(),
        LINES.encode("utf-16"),
        gzip.compress(LINES.encode()),
        f"[\n{LINES.replace(chr(10), ',')}\n]".encode(),
        f'{{"data": [{LINES.replace(chr(10), ",")}]}}'.encode(),
    ],
    ids=["bom and crlf", "utf-16", "gzip", "list", "wrapped"],
)
def test_a_dataset_reads_the_same_however_it_was_saved(content):
    Path("clean.jsonl").write_text(LINES)
    Path("saved.txt").write_bytes(content)
    assert filtered("saved.txt", strict=True) == filtered("clean.jsonl")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"messages": [{"role": "user", "con', "not valid JSON"),
        ('{"weather": "fine"}', "not a conversation"),
        ('{"messages": [{"role": "narrator", "content": "Hi"}]}', "its role is 'narrator'"),
        (json.dumps({"messages": [ASK, OPENAI[2]]}), "answers no call"),
        (json.dumps({"messages": OPENAI}), "--tools"),
        (json.dumps({"messages": OPENAI, "tools": "[{"}), "JSON"),
        (json.dumps({"messages": [parts("user", {"type": "image_url"})]}), "only text"),
        ('{"messages": ' + "[" * 5000 + "]" * 5000 + "}", "nested deeper"),
    ],
    ids=range(8),
)
def test_a_broken_row_is_set_aside_and_strict_stops(line, message):
    first, last = LINES.splitlines()
    Path("data.jsonl").write_text("\n".join([first, line, last]))
    with pytest.warns(ToolwalkWarning, match=f"data.jsonl:2: .*{message}"):
        assert len(filtered("data.jsonl")) == 2
    assert any(
        "data.jsonl:2" in event.get("problem", "") for event in read_lines("run-0/log.jsonl")
    )
    with pytest.raises(InputError, match=r"data\.jsonl:2: "):
        filtered("data.jsonl", strict=True)
    assert not Path("run-1").exists()


def test_a_file_of_no_known_format_says_what_was_expected():
    Path("notes.csv").write_text("question,answer\nHi,Hello\n")
    done = toolwalk("filter", "notes.csv", "--rules-only", "--run", "run", exits=2)
    assert "Expected conversations: OpenAI" in done.stderr


def test_rows_without_tools_need_the_option():
    write_lines("data.jsonl", [{"messages": OPENAI}])
    write_lines("tools.json", [TOOL])
    words = ["filter", "data.jsonl", "--rules-only", "--run", "run"]
    assert "--tools" in toolwalk(*words, exits=2).stderr
    assert "2 trained" in toolwalk(*words, "--tools", "tools.json").stdout


VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, "", "user", "assistant", "tool", "text", "{", "[{}]", "tool_use"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                "messages role content type tool_calls function name tools response choices "
                "message system from value query answers chat input output step_labels".split()
            ),
            inner,
            max_size=4,
        )
    ),
)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(ROWS.values())), VALUES, st.randoms(use_true_random=False))
def test_a_row_with_any_value_anywhere_is_read_or_refused(row, value, rng):
    holder = row = json.loads(json.dumps(row))
    while True:
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.75):
            break
        holder = holder[key]
    holder[key] = value
    try:
        assert Filter(rules_only=True).audit([row]).conversations == 1
    except InputError as error:
        assert str(error).startswith("row:1: ")  # noqa: PT017 - either outcome is allowed


@pytest.mark.parametrize(
    ("pattern", "rows", "calls"),
    [
        ("tau-bench/gpt-4o*", 200, 1164),
        ("llama-factory/glaive*", 300, 211),
        ("llama-factory/reason*", 49, 68),
        ("glaive-v2", 5, 5),
        ("hermes", 4, 2),
        ("hammer", 103, 130),
    ],
)
def test_public_datasets(public_data, pattern, rows, calls):
    tools = public_data / "tau-bench" / "airline_tools.json" if "tau" in pattern else None
    attempts = filtered(list(public_data.glob(pattern)), tools=tools, strict=True)
    made = [call for attempt in attempts for _, call in attempt.trajectory.calls()]
    assert (len(attempts), len(made)) == (rows, calls)
    assert all(call.name and call.arguments_parse() for call in made)
