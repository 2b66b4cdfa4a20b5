"""A prompt is a Jinja file in which lines such as `### user` start the messages."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from toolwalk.files.atomic import write_text
from toolwalk.files.text import read_text
from toolwalk.records import InputError, Message, jsontext

_PACKAGED = Path(__file__).parent
_ROLE_LINE = re.compile(r"^### (system|user|assistant)[ \t]*\n", re.MULTILINE)
_OPTIONS: dict[str, Any] = {
    "undefined": jinja2.StrictUndefined,
    "trim_blocks": True,
    "lstrip_blocks": True,
}


def _as_json(value: Any) -> str:
    """The same tools come in prompt after prompt, and compact JSON is far quicker to write."""
    return _spaced(jsontext.encode(value)) if isinstance(value, dict) else jsontext.dumps(value)


@lru_cache(maxsize=512)
def _spaced(compact: bytes) -> str:
    return jsontext.dumps(jsontext.loads(compact.decode()))


def _files(folder: Path) -> dict[str, Path]:
    return {
        path.stem.lower(): path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() == ".jinja" and not path.name.startswith(".")
    }


def _packaged(small: bool) -> dict[str, Path]:
    return _files(_PACKAGED) | (_files(_PACKAGED / "small") if small else {})


def copy_prompts(folder: Path, *, small: bool) -> list[Path]:
    """Write the packaged prompts into `folder`, leaving files that are already there."""
    written = []
    for source in _packaged(small).values():
        target = folder / source.name
        if not target.exists():
            write_text(target, read_text(source))
            written.append(target)
    return written


class Prompts:
    """The prompts of one model. `small` picks short ones with worked examples."""

    def __init__(self, replacements: Path | None = None, *, small: bool = False) -> None:
        self._paths = _packaged(small)
        if replacements is not None:
            self._paths |= self._replacements_in(replacements)
        self._sources = {name: read_text(path) for name, path in self._paths.items()}
        self._templates = {name: list(self._compile(name)) for name in self._paths}

    def __getstate__(self) -> dict[str, Any]:
        return {"_paths": self._paths, "_sources": self._sources}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._templates = {name: list(self._compile(name)) for name in self._paths}

    def render(self, name: str, /, **values: Any) -> list[Message]:
        try:
            return [
                Message(role, template.render(values).strip())
                for role, template in self._templates[name]
            ]
        except jinja2.TemplateError as error:
            given = ", ".join(values) or "nothing"
            raise InputError(f"{self._paths[name]}: {error}. It is given: {given}.") from None

    def digest(self, name: str) -> str:
        return jsontext.digest(self._sources[name]).hex()[:12]

    def _replacements_in(self, folder: Path) -> dict[str, Path]:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder of prompts")
        found = _files(folder)
        known = ", ".join(f"{name}.jinja" for name in self._paths)
        for name, path in found.items():
            if name not in self._paths:
                raise InputError(f"{path}: no prompt has this name. The prompts are {known}.")
        if not found:
            raise InputError(f"{folder} holds no prompt. The prompts are {known}.")
        return found

    def _compile(self, name: str) -> Iterator[tuple[Any, jinja2.Template]]:
        # Split before rendering, so that no inserted text can start a message.
        path = self._paths[name]
        ours = path.is_relative_to(_PACKAGED)
        environment = (jinja2.Environment if ours else SandboxedEnvironment)(**_OPTIONS)
        if ours:
            environment.globals.clear()  # they are copied for every rendering
        environment.filters["json"] = _as_json
        preamble, *parts = _ROLE_LINE.split(self._sources[name])
        if not parts:  # a plain file is one message
            preamble, parts = "", ["system" if name.startswith("assistant") else "user", preamble]
        if re.sub(r"(?s)\{#.*?#\}", "", preamble).strip():
            raise InputError(f"{path}:1: text before the first '### role' line")
        line = preamble.count("\n") + bool(_ROLE_LINE.search(self._sources[name]))
        for role, source in zip(parts[::2], parts[1::2], strict=True):
            try:
                yield role, environment.from_string(source)
            except jinja2.TemplateSyntaxError as error:
                raise InputError(f"{path}:{line + error.lineno}: {error.message}") from None
            line += source.count("\n") + 1
