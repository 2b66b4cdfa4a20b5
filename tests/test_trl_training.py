"""Opt in by naming a Python that has trl: TOOLWALK_TRL_PYTHON=... pytest -m slow"""

import json
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import ROOT
from conversations import recovery, stored
from tokenizing import real_templates

from toolwalk import Message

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


DPO_STEP = """
import json, yaml
from train_loader import load
from transformers import AutoTokenizer
from trl import DPOConfig, DPOTrainer

model = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(model)
quick = dict(max_steps=1, per_device_train_batch_size=1, use_cpu=True, bf16=False)
settings = DPOConfig("tuned", **quick, **yaml.safe_load(open("train.trl.yaml")))
rows = load(tokenizer)
trainer = DPOTrainer(model, args=settings, train_dataset=rows, processing_class=tokenizer)
batch = next(iter(trainer.get_train_dataloader()))
for ids, mask in zip(batch["input_ids"], batch["completion_mask"]):
    print("side:", json.dumps(tokenizer.decode(ids[mask.bool()])))
trainer.train()
"""


def test_the_dpo_trainer_compares_the_repair_with_the_masked_turn(request):
    Path("tools.jinja").write_text(real_templates(request.config.cache.mkdir("trl"))["qwen2_5"])
    attempt = recovery()
    repaired = replace(attempt.verdicts[0], repair=attempt.trajectory.messages[4])
    late = replace(attempt.verdicts[2], train=False, repair=Message("assistant", "BETTER", "Why"))
    verdicts = [(repaired, *attempt.verdicts[1:]), (late,)]
    run = stored("run", [replace(attempt, index=n, verdicts=v) for n, v in enumerate(verdicts)])
    tokenizer = "HuggingFaceTB/SmolLM2-135M-Instruct"
    run.export("dpo", "train.jsonl", tokenizer=tokenizer, chat_template="tools.jinja")
    printed = subprocess.run(
        [PYTHON, "-c", DPO_STEP], stdout=subprocess.PIPE, text=True, check=True
    )
    chosen, rejected = map(json.loads, re.findall(r"^side: (.*)", printed.stdout, re.M))
    assert ("ARG4Z" in chosen and "ARG2Z" in rejected) or (
        "BETTER" in chosen and "TEXT6Z" in rejected
    )
    assert chosen.count("<|im_end|>") == rejected.count("<|im_end|>") == 1
