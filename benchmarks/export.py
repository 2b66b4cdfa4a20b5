"""Memory at ten times the size, and `tokens` speed beside plain `apply_chat_template`.

Usage: python benchmarks/export.py [memory] [speed]     (default: both)
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

from measuring import HERE, measured

sys.path.insert(0, str(HERE.parent / "tests"))
from conversations import recovery, stored
from tokenizing import real_templates

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PADDING = " Some more words, so that a row has a usual length." * 40


def made_up(folder, count):
    return stored(folder / f"run-{count}", (recovery(n, padding=PADDING) for n in range(count)))


def template_file(folder, name):
    path = folder / f"{name}.jinja"
    path.write_text(real_templates(folder)[name])
    return path


def memory(folder):
    runs = [made_up(folder, count).folder for count in (10_000, 100_000)]
    tokens = ["--tokenizer", TOKENIZER, "--chat-template", template_file(folder, "qwen2_5")]
    for format, ending, extra in (("trl", "jsonl", []), ("tokens", "parquet", tokens)):
        words = [
            "--format",
            format,
            "--out",
            folder / f"train.{ending}",
            "--validation",
            0.05,
            *extra,
        ]
        small, large = (measured("-m", "toolwalk", "export", run, *words).megabytes for run in runs)
        print(
            f"{format} to {ending}: {small:.0f} MB for 10,000, {large:.0f} MB for 100,000: {large / small:.2f} times"
        )


def speed(folder):
    """The plain call gets the same rows, ready in memory, and makes no labels and no file."""
    from transformers import AutoTokenizer

    run, tokenizer = made_up(folder, 2000), AutoTokenizer.from_pretrained(TOKENIZER)
    run.export("messages", folder / "plain.jsonl")
    whole = [json.loads(line) for line in (folder / "plain.jsonl").read_text().splitlines()]
    for call in (c for row in whole for m in row["messages"] for c in m.get("tool_calls", ())):
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    for name, ends in (("qwen2_5", [9]), ("qwen3", [7, 9])):
        template = template_file(folder, name)
        began = time.process_time()
        rows = run.export(
            "tokens", folder / "t.jsonl", tokenizer=TOKENIZER, chat_template=template
        ).rows
        ours, began = time.process_time() - began, time.process_time()
        assert rows == len(whole) * len(ends)
        tokenizer.chat_template = template.read_text()
        for row in whole:
            for end in ends:
                tokenizer.apply_chat_template(row["messages"][:end], row["tools"])
        plain = time.process_time() - began
        print(
            f"{name}: {rows / ours:.0f} rows a second, plain {rows / plain:.0f}: {ours / plain:.1f} times the CPU"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (memory, speed)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
