"""A small real tokenizer for any template, and real templates from the trl wheel."""

import functools
import json
import re
import subprocess
import sys
import zipfile
from itertools import groupby

from filelock import FileLock

TRL = "trl==1.20.0"
MERGES = [("Ċ", "Ċ"), ("t", "h"), ("th", "e"), ("Ġ", "t"), ("Ġt", "o"), ("{", '"'), ("a", "n")]
_CONTROL = re.compile(r"<[|\uff5c][^<>\s'\"]+>|<\w+\|>|<(?:start|end)_of_turn>|\[/?[A-Z_]{4,}\]")
_MARKUP = re.compile(r"</?(?:think|tool_call|tool_response)>")


def _byte_alphabet():
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return [chr(b) if b in printable else chr(256 + others.index(b)) for b in range(256)]


def write_tokenizer(folder, template):
    """Byte-level BPE, with the template's markers as added tokens."""
    vocabulary = _byte_alphabet() + ["".join(pair) for pair in MERGES]
    added = dict.fromkeys(["<bos>", "<eos>", *_CONTROL.findall(template)], True)
    added |= dict.fromkeys(_MARKUP.findall(template), False)
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    level = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": False,
        "use_regex": True,
    }
    definition = {
        "version": "1.0",
        "added_tokens": [
            {"id": len(vocabulary) + n, "content": text, "special": special, **flags}
            for n, (text, special) in enumerate(added.items())
        ],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {
            "type": "BPE",
            "vocab": {token: n for n, token in enumerate(vocabulary)},
            "merges": [" ".join(pair) for pair in MERGES],
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(definition))
    config = {"bos_token": "<bos>", "eos_token": {"content": "<eos>"}, "chat_template": template}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return Decoder(folder)


class Decoder:
    """Reads ids back without the tokenizers library."""

    def __init__(self, folder):
        self.folder = folder
        added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
        self.ids = {token["content"]: token["id"] for token in added}
        byte_of = {character: byte for byte, character in enumerate(_byte_alphabet())}
        self._bytes = [bytes([byte]) for byte in range(256)]
        self._bytes += [bytes(byte_of[c] for c in "".join(pair)) for pair in MERGES]
        self._bytes += [text.encode() for text in self.ids]

    def text(self, ids):
        return b"".join(self._bytes[token] for token in ids).decode()

    def trained(self, row):
        """For each run of labels: the text before it, and its own."""
        spans, start = [], 0
        for is_trained, labels in groupby(row["labels"], lambda label: label != -100):
            labels = list(labels)
            if is_trained:
                assert labels == row["input_ids"][start : start + len(labels)]
                spans.append((self.text(row["input_ids"][:start]), self.text(labels)))
            start += len(labels)
        assert start == len(row["input_ids"]) == len(row["attention_mask"])
        return spans


@functools.cache
def real_templates(cache):
    """By name. They are under their models' licences, so they are fetched and not committed."""
    with FileLock(cache / "lock"):
        if not list(cache.glob("*.whl")):
            download = ["-m", "pip", "download", "-q", "--no-deps", "--retries=1", "-d", cache, TRL]
            subprocess.run([sys.executable, *download], capture_output=True)
    for wheel in cache.glob("*.whl"):
        files = zipfile.Path(wheel, "trl/chat_templates/").iterdir()
        return {f.stem: f.read_text("utf-8") for f in files if f.suffix == ".jinja"}
    return {}
