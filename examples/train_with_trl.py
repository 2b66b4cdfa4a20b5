"""A few real training steps on an export, printing what the trainer's batches put loss on.

Usage: python examples/train_with_trl.py DATA [MODEL]

DATA is a `tokens` or `trl` export that was made with MODEL's --tokenizer and a --chat-template
that renders tools. This needs `pip install trl`, which toolwalk itself does not.
"""

import json
import runpy
import sys
from itertools import groupby
from pathlib import Path

import torch
import yaml
from datasets import load_dataset
from transformers import AutoTokenizer
from trl import SFTConfig, SFTTrainer


def main(data: Path, model: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.chat_template = data.with_suffix(".chat_template.jinja").read_text("utf-8")
    dataset = load_dataset("json", data_files=str(data), split="train")
    if "labels" not in dataset.column_names:
        loader = data.with_name(f"{data.stem.replace('-', '_')}_loader.py")
        dataset = runpy.run_path(str(loader))["load"](tokenizer)
    settings = SFTConfig(
        **yaml.safe_load(data.with_suffix(".trl.yaml").read_text("utf-8")),
        output_dir=str(data.with_name("tuned")),
        max_steps=3,
        per_device_train_batch_size=1,
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available(),
        report_to="none",
        save_strategy="no",
    )
    trainer = SFTTrainer(model, settings, train_dataset=dataset, processing_class=tokenizer)
    for batch in trainer.get_train_dataloader():
        for labels in batch["labels"].tolist():
            for trained, tokens in groupby(labels, lambda label: label != -100):
                if trained:
                    print("trained:", json.dumps(tokenizer.decode(list(tokens))))
    print("loss:", trainer.train().training_loss)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
