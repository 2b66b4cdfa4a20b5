"""Opt in by naming a Python that has trl: TOOLWALK_TRL_PYTHON=... pytest -m slow"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT
from conversations import recovery, stored
from tokenizing import real_templates

PYTHON = os.environ.get("TOOLWALK_TRL_PYTHON")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PYTHON, reason="TOOLWALK_TRL_PYTHON is not set"),
    pytest.mark.filterwarnings("ignore::toolwalk.ToolwalkWarning"),
]


@pytest.mark.parametrize(("format", "template"), [("tokens", "qwen3"), ("trl", "qwen2_5")])
def test_the_trainers_batches_have_labels_on_the_trained_calls_only(request, format, template):
    Path("tools.jinja").write_text(real_templates(request.config.cache.mkdir("trl"))[template])
    extras = [{"rate": 0.3}, {"day": "2024-05-01", "note": None}]
    run = stored("run", [recovery(n, **extra) for n, extra in enumerate(extras)])
    tokenizer = "HuggingFaceTB/SmolLM2-135M-Instruct"
    run.export(format, "train.jsonl", tokenizer=tokenizer, chat_template="tools.jinja")
    command = [PYTHON, ROOT / "examples" / "train_with_trl.py", "train.jsonl"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    trained = [json.loads(text) for text in re.findall(r"^trained: (.*)", printed, re.M)]
    calls = re.findall(r"<tool_call>\n(.*?)\n</tool_call>", "".join(trained))
    assert sorted(calls) == sorted(
        json.dumps({"name": "lookup", "arguments": {"key": "ARG4Z", **extra}}) for extra in extras
    )
    assert sorted(re.search(r"THINK(\d)Z", text)[1] for text in trained) == list("446688")
    assert all(text.endswith("<|im_end|>") and "RESULT" not in text for text in trained)
    assert 0 < float(re.search(r"^loss: (.*)", printed, re.M)[1]) < 20
