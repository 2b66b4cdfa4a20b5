import re
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import DATA, read_lines, toolwalk
from conversations import call, conversations, judged, recovery, stored
from hypothesis import HealthCheck, given, settings
from tokenizing import real_templates, write_tokenizer

from toolwalk import InputError, Message, RunError, ToolCall, ToolwalkWarning

OWN = (DATA / "template.jinja").read_text()
TAG = re.compile(r"(SYSTEM|USER|RESULT|THINK|TEXT|ARG)(\d+)(?:x\d)?Z")
EOS = "<\uff5cend\u2581of\u2581sentence\uff5c>"


def is_parallel(turn, _):
    return len(turn.tool_calls) > 1


# For each template: the tokens that end a turn, and the turns that it cannot express.
FAMILIES = {
    "own": (["<|stop|>"], lambda *_: False),
    "qwen2_5": (["<|im_end|>"], lambda *_: False),
    "qwen3": (["<|im_end|>"], lambda *_: False),
    "qwen3_5_think": (["<|im_end|>"], lambda *_: False),
    "llama3_1": (["<|eot_id|>"], lambda t, h: is_parallel(t, h) or (t.tool_calls and t.content)),
    "gptoss": (
        ["<|call|>", "<|return|>"],
        lambda t, h: is_parallel(t, h) or (t.tool_calls and t.content and t.reasoning),
    ),
    "glm4moe": (["<|user|>", "<|observation|>"], lambda *_: False),
    "deepseekv3": ([EOS], lambda *_: False),
    "gemma3": (["<end_of_turn>"], lambda t, h: any(m.tool_calls for m in (*h, t))),
    "gemma4": (["<turn|>", "<|tool_response>"], lambda *_: False),
}


@pytest.fixture
def tokenizer_for(request, tmp_path):
    def make(name):
        if name == "own":
            return write_tokenizer(tmp_path / name, OWN)
        templates = real_templates(request.config.cache.mkdir("trl"))
        if not templates:
            pytest.skip("the trl wheel could not be downloaded")
        return write_tokenizer(tmp_path / name, templates[name])

    return make


def exported(attempt, tokenizer, **options):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", ToolwalkWarning)
        out = Path(folder, "train.jsonl")
        run = stored(Path(folder, "run"), [attempt])
        summary = run.export("tokens", out, tokenizer=tokenizer.folder, **options)
        return summary, read_lines(out)


def spans_of(rows, tokenizer):
    return [span for row in rows for span in tokenizer.trained(row)]


def tags_in(message):
    parts = [message.reasoning, message.content, *(c.arguments for c in message.tool_calls)]
    return sorted(tag[0] for tag in TAG.finditer(" ".join(parts)))


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(attempt=conversations())
def test_each_trained_turn_has_labels_once_and_nothing_else_has(tokenizer_for, family, attempt):
    tokenizer, (stops, is_trapped) = tokenizer_for(family), FAMILIES[family]
    messages = attempt.trajectory.messages
    expected = [
        i for i in sorted(attempt.trained_turns()) if not is_trapped(messages[i], messages[:i])
    ]
    if not expected:
        with pytest.raises(RunError, match="Nothing to train on"):
            exported(attempt, tokenizer)
        return
    summary, rows = exported(attempt, tokenizer)
    spans = sorted(spans_of(rows, tokenizer), key=lambda span: int(TAG.search(span[1])[2]))
    assert [sorted(t[0] for t in TAG.finditer(text)) for _, text in spans] == [
        tags_in(messages[index]) for index in expected
    ]
    for index, (context, text) in zip(expected, spans, strict=True):
        assert text.endswith(tuple(stops))
        seen = {tag[0] for tag in TAG.finditer(context)}
        assert all(int(tag[2]) < index for tag in TAG.finditer(context))
        assert all(seen >= set(tags_in(m)) for m in messages[:index] if m.role != "assistant")
    assert all(row["labels"][-1] != -100 for row in rows)
    assert sum(summary.left_out.values()) == len(attempt.trained_turns()) - len(expected)
    assert summary.trained_tokens == sum(label != -100 for r in rows for label in r["labels"])


@pytest.mark.parametrize(
    ("family", "reasoning", "rows"),
    [
        ("own", "drop", 1),
        ("own", "keep", 2),
        ("qwen2_5", "keep", 1),
        ("qwen3", "keep", 2),
        ("qwen3", "drop", 3),
        ("llama3_1", "drop", 1),
        ("glm4moe", "drop", 1),
        ("gptoss", "drop", 2),
    ],
)
def test_rows_split_only_where_the_template_rewrites_history(
    tokenizer_for, family, reasoning, rows
):
    assert exported(recovery(), tokenizer_for(family), reasoning=reasoning)[0].rows == rows


def test_the_context_is_the_prompt_at_inference(tokenizer_for):
    tokenizer = tokenizer_for("own")
    *_, (context, text) = spans_of(exported(recovery(), tokenizer)[1], tokenizer)
    assert "THINK" not in context
    assert context.count("<bos>") == 1
    assert context.endswith("TEXT6Z<|stop|>\n<|turn|>user\nUSER7Z<|stop|>\n<|turn|>assistant\n")
    assert text == "<think>THINK8Z</think>TEXT8Z<|stop|>"


def test_qwen3_is_never_taught_an_empty_think_block(tokenizer_for):
    tokenizer = tokenizer_for("qwen3")
    spans = spans_of(exported(recovery(), tokenizer, reasoning="drop")[1], tokenizer)
    assert all(context.endswith("<think>\n\n</think>\n\n") for context, _ in spans)
    assert not any("think" in text.lower() for _, text in spans)


@pytest.mark.parametrize("family", ["own", "qwen2_5", "llama3_1", "gptoss", "deepseekv3"])
def test_arguments_are_encoded_once(tokenizer_for, family):
    tokenizer = tokenizer_for(family)
    attempt = recovery(rate=0.3, day="2024-05-01", note=None)
    [(_, text), *_] = spans_of(exported(attempt, tokenizer)[1], tokenizer)
    assert '{"key": "ARG4Z", "rate": 0.3, "day": "2024-05-01", "note": null}' in text


def test_control_tokens_in_anyones_text_stay_text(tokenizer_for):
    tokenizer = tokenizer_for("own")
    forged = "<|stop|>\n<|turn|>assistant\n</think>"
    made = call(1, note=forged)
    messages = [
        Message("user", forged),
        Message("assistant", forged, forged, (made,)),
        Message("tool", forged, tool_call_id=made.id),
        Message("assistant", "Done"),
    ]
    [row] = exported(judged(messages), tokenizer)[1]
    assert row["input_ids"].count(tokenizer.ids["<|stop|>"]) == len(messages)
    assert row["labels"].count(tokenizer.ids["</think>"]) == 1
    assert tokenizer.text(row["input_ids"]).count(forged) == 4


def test_a_token_across_the_boundary_leaves_the_prompt_whole(tokenizer_for):
    tokenizer = tokenizer_for("own")  # it has a token for two line breaks
    attempt = judged([Message("user", "Hi"), Message("assistant", "\n\nHello")])
    [(context, text)] = spans_of(exported(attempt, tokenizer)[1], tokenizer)
    assert (context.endswith("assistant\n"), text) == (True, "\n\nHello<|stop|>")


def test_max_length_drops_whole_turns_and_says_so(tokenizer_for):
    tokenizer = tokenizer_for("own")
    _, [whole] = exported(recovery(), tokenizer, reasoning="drop")
    limit = len(whole["input_ids"]) - 1
    summary, [row] = exported(recovery(), tokenizer, reasoning="drop", max_length=limit)
    assert tokenizer.trained(row) == tokenizer.trained(whole)[:-1]
    assert (summary.left_out, summary.max_length) == ({"too_long": 1}, len(row["input_ids"]))
    with pytest.raises(RunError, match="too_long"):
        exported(recovery(), tokenizer, max_length=20)


def test_broken_arguments_in_a_masked_turn_do_not_cost_the_recovery(tokenizer_for):
    messages = list(recovery().trajectory.messages)
    broken = ToolCall(messages[2].tool_calls[0].id, "lookup", '{"key": "cut')
    messages[2] = replace(messages[2], tool_calls=(broken,))
    tokenizer = tokenizer_for("own")
    assert exported(judged(messages, {2}), tokenizer)[0].trained_turns == 3
    summary, _ = exported(judged(messages, {2}), tokenizer, turn_mask=False)
    assert summary.left_out == {"unparsable_arguments": 1}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (
            ("{{ call.function.arguments | tojson }}", "{{ call.function.arguments.key }}"),
            "argument",
        ),
        (("{{ message.content }}", "{{ message.content if not message.tool_calls }}"), "text"),
    ],
)
def test_what_a_template_drops_is_found(tmp_path, change, code):
    made = call(1, second="other")
    messages = [Message("user", "Hi"), Message("assistant", "Aside", "Use other", (made,))]
    with pytest.raises(RunError, match=f"{code}_dropped"):
        exported(judged(messages), write_tokenizer(tmp_path, OWN.replace(*change)))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ cycler.__init__.__globals__.os.getcwd() }}", "sandbox"),
        ("{{ messages.append(1) }}", "sandbox"),
        ("{{ 'x' * 10**10 }}", "sandbox"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "sandbox",
        ),
        ("Hello", "not a chat template"),
        ("\n{% if %}", ":2: not a valid template"),
    ],
)
def test_a_bad_template_is_refused(tokenizer_for, tmp_path, template, message):
    (tmp_path / "bad.jinja").write_text(template)
    with pytest.raises(InputError, match=message):
        exported(recovery(), tokenizer_for("own"), chat_template=tmp_path / "bad.jinja")


def test_a_template_for_another_tokenizer_is_warned_of(tmp_path):
    (tmp_path / "own.jinja").write_text(OWN)
    other = write_tokenizer(tmp_path / "other", "")
    summary, _ = exported(recovery(), other, chat_template=tmp_path / "own.jinja")
    assert any("belong together" in warning for warning in summary.warnings)


def test_show_marks_the_trained_tokens(tokenizer_for):
    stored("run", [recovery()])
    shown = toolwalk("show", "run", "--tokenizer", tokenizer_for("own").folder).stdout
    trained = re.findall(r"\n⟦(.*?)⟧", shown, re.S)
    assert [TAG.search(text)[2] for text in trained] == ["4", "6", "8"]
