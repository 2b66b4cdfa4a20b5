"""Writes the report: figures for the whole run, and as many conversations as fit."""

import base64
import hashlib
from pathlib import Path
from string import Template
from typing import Any

from toolwalk.files.atomic import replacing
from toolwalk.records import InputError, Message, jsontext
from toolwalk.report.conversation import conversation_row
from toolwalk.report.coverage import Coverage
from toolwalk.report.histograms import Histogram
from toolwalk.report.sample import Sample
from toolwalk.store.folder import is_run_file, settings_of
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.status import status_of

_PACKAGED = Path(__file__).parent / "packaged"
_SCRIPTS = ("elements.js", "overview.js", "conversation.js", "reader.js", "tools.js", "start.js")
_LARGEST = 12_000_000  # bytes
_MISFITS = 20  # conversations found too large before the page counts as full


def write_report(database: RunDatabase, name: str, path: Path) -> None:
    if is_run_file(path):
        raise InputError(f"{path} belongs to a run. Name another file.")
    head, tail = _shell()
    with database.snapshot(), replacing(path) as partial, partial.open("wb") as file:
        figures, sample = _figures(database)
        file.write(head + b'{"figures":' + _embedded({"name": name, **figures}))
        file.write(b',"conversations":[')
        separator, misfits = b"", 0
        for attempt in filter(None, map(database.attempt, sample.indexes())):
            row = _embedded(conversation_row(attempt))
            if file.tell() + len(row) <= _LARGEST:
                file.write(separator + row)
                separator = b","
            elif (misfits := misfits + 1) == _MISFITS:
                break
        file.write(b"]}" + tail)


def _figures(database: RunDatabase) -> tuple[dict[str, Any], Sample]:
    coverage, sample = Coverage(database.fact("catalog", ())), Sample()
    turns, calls, length = Histogram(), Histogram(), Histogram(step=100)
    for attempt in database.attempts():
        trajectory, accepted = attempt.trajectory, attempt.status == "accepted"
        turns.add(sum(1 for _ in trajectory.turns()), accepted=accepted)
        calls.add(sum(1 for _ in trajectory.calls()), accepted=accepted)
        length.add(sum(map(_characters, trajectory.messages)), accepted=accepted)
        coverage.add(attempt)
        sample.add(attempt)
    settings = settings_of(database)
    roles = settings.get("roles", {}) | settings.get("judging", {})
    return {
        "status": status_of(database),
        "models": {r: s["model"]["name"] for r, s in roles.items() if _has_model(s)},
        "histograms": {"turns": turns.bars(), "calls": calls.bars(), "length": length.bars()},
        "tools": coverage.figures(),
    }, sample


def _has_model(setting: Any) -> bool:
    return isinstance(setting, dict) and "name" in setting.get("model", ())


def _characters(message: Message) -> int:
    called = sum(len(call.name) + len(call.arguments) for call in message.tool_calls)
    return len(message.content) + len(message.reasoning) + called


def _embedded(value: Any) -> bytes:
    """Without a `<`, nothing can end the element that holds it."""
    return jsontext.encode(value).replace(b"<", b"\\u003c")


def _shell() -> tuple[bytes, bytes]:
    """The page before and after its data. Its policy lets nothing else load or run."""
    style = (_PACKAGED / "page.css").read_text("utf-8")
    script = "\n".join((_PACKAGED / name).read_text("utf-8") for name in _SCRIPTS)
    hashes = {
        f"{name}_hash": base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for name, text in (("style", style), ("script", script))
    }
    head, tail = (
        Template(part).substitute(style=style, script=script, **hashes).encode()
        for part in (_PACKAGED / "page.html").read_text("utf-8").split("$data")
    )
    return head, tail
