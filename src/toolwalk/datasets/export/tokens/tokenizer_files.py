"""Find a tokenizer and its chat template: in a folder, on the hub, or in a loaded object."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolwalk.files.documents import read_mapping
from toolwalk.files.text import read_text
from toolwalk.models.tokenizer import added_tokens, load_tokenizer
from toolwalk.records import InputError, ModelError

_TEMPLATE_FILES = ("additional_chat_templates/tool_use.jinja", "chat_template.jinja")


@dataclass(frozen=True, slots=True)
class AddedToken:
    text: str
    special: bool
    stands_alone: bool  # matched exactly as written, whatever is around it


@dataclass(frozen=True)
class TokenizerFiles:
    name: str
    tokenizer: Any
    added_tokens: list[AddedToken]
    named_tokens: dict[str, str]  # bos_token, eos_token and the like
    template: str
    template_name: str


def load_files(source: Any, template: Path | None) -> TokenizerFiles:
    if hasattr(source, "save_pretrained"):
        with tempfile.TemporaryDirectory() as folder:
            source.save_pretrained(folder)
            return _read(source.name_or_path, _finder(folder), template)
    if not isinstance(source, str | os.PathLike):
        raise InputError("A tokenizer is a hub name, a folder or a transformers tokenizer")
    return _read(str(source), _finder(str(source)), template)


def _finder(source: str) -> Callable[[str], Path | None]:
    path = Path(source).expanduser()
    if path.is_file():
        return lambda name: path if name == "tokenizer.json" else _existing(path.parent / name)
    if path.is_dir():
        return lambda name: _existing(path / name)
    from toolwalk.models import hub

    try:
        return hub.finder(source)
    except ModelError as error:
        raise InputError(f"The tokenizer is not a folder here. {error}") from None


def _existing(path: Path) -> Path | None:
    return path if path.is_file() else None


def _read(name: str, find: Callable[[str], Path | None], template: Path | None) -> TokenizerFiles:
    definition = find("tokenizer.json")
    if definition is None:
        raise InputError(
            f"{name} has no tokenizer.json. Write one with transformers: "
            "AutoTokenizer.from_pretrained(NAME).save_pretrained(FOLDER)"
        )
    config: dict[str, Any] = {}
    for file in ("special_tokens_map.json", "chat_template.json", "tokenizer_config.json"):
        if path := find(file):
            config |= {key: value for key, value in read_mapping(path).items() if value}
    template = template or next(filter(None, map(find, _TEMPLATE_FILES)), None)
    source = read_text(template) if template else _template_in(config)
    if not source.strip():
        raise InputError(f"{template or name} has no chat template. Give one with --chat-template.")
    tokenizer = load_tokenizer(definition)
    added = [
        AddedToken(t.content, t.special, not (t.lstrip or t.single_word or t.normalized))
        for t in added_tokens(tokenizer)
    ]
    named = {
        key: token["content"] if isinstance(token, dict) else token
        for key, token in config.items()
        if key.endswith("_token") and isinstance(token, str | dict)
    }
    return TokenizerFiles(
        name, tokenizer, added, named, source, template.name if template else name
    )


def _template_in(config: dict[str, Any]) -> str:
    template = config.get("chat_template", "")
    if isinstance(template, list):
        by_name = {entry["name"]: entry["template"] for entry in template}
        template = by_name.get("tool_use") or by_name.get("default", "")
    return str(template)
