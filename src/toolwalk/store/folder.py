"""The run folder: one writer at a time, and never two runs in one."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import structlog
from filelock import FileLock, Timeout

from toolwalk.files.atomic import write_text
from toolwalk.records import InputError, RunError, jsontext
from toolwalk.records.log import run_log
from toolwalk.store.run_database import FORMAT_VERSION, RunDatabase

DATABASE = "run.sqlite"
DATASET = "dataset.jsonl"
SETTINGS = "settings.json"
LOG = "log.jsonl"
REPORT = "report.html"
_LOCK = "run.lock"


def is_run_file(path: Path) -> bool:
    """Whether writing to `path` would damage a run."""
    path = path.resolve()
    ours = path.name in (SETTINGS, LOG, _LOCK) or path.name.startswith(
        (DATABASE, "responses.sqlite")
    )
    return ours and path.with_name(DATABASE).exists()


def open_for_reading(folder: Path) -> closing[RunDatabase]:
    if not (folder / DATABASE).is_file():
        problem = f"it has no {DATABASE}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a run folder: {problem}")
    return closing(RunDatabase(folder / DATABASE, writable=False))


@contextmanager
def open_for_writing(folder: Path, writes: Sequence[str] = ()) -> Iterator[RunDatabase]:
    """Hold the folder's lock, with events going to its log. `writes` names more files to come."""
    if not (folder / DATABASE).exists():
        for name in (DATASET, REPORT, SETTINGS, LOG, *writes):
            if (folder / name).exists():
                raise InputError(f"{folder} is not a run folder, and its {name} would be lost")
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / _LOCK, blocking=False))
            database = stack.enter_context(closing(RunDatabase(folder / DATABASE, writable=True)))
            log_file = stack.enter_context((folder / LOG).open("ab", buffering=0))
        except Timeout:
            raise RunError(f"{folder} is in use by another toolwalk process") from None
        except OSError as error:
            raise InputError(f"Cannot use {folder} as a run folder: {error.strerror}") from None
        log = structlog.wrap_logger(
            structlog.BytesLogger(cast(BinaryIO, log_file)),
            processors=[
                structlog.processors.TimeStamper("iso"),
                structlog.processors.JSONRenderer(lambda event, **_: jsontext.encode(event)),
            ],
            wrapper_class=structlog.BoundLogger,
        )
        stack.callback(run_log.reset, run_log.set(log))
        yield database


def hold_settings(
    folder: Path, database: RunDatabase, settings: dict[str, Any], by_role: Mapping[str, Any]
) -> None:
    """Record the settings, or refuse those that differ from what the folder's work was made with.

    A role's settings are free until it has replied, so a mistyped model can be corrected.
    """
    settings = json.loads(json.dumps(settings | {"roles": by_role}))
    stored = database.fact("settings")
    begun = database.value(
        "SELECT EXISTS(SELECT 1 FROM chains) OR EXISTS(SELECT 1 FROM outcomes) "
        "OR EXISTS(SELECT 1 FROM usage WHERE role NOT IN ('probe', 'unanswered'))"
    )
    if stored and begun and (made_by := _command(stored)) != _command(settings):
        raise InputError(f"{folder} holds a run of `toolwalk {made_by}`. Name another folder.")
    if stored and begun:
        replied = {role for (role,) in database.execute("SELECT role FROM usage")}
        stored["roles"] = {r: s for r, s in stored["roles"].items() if r in replied}
        held = settings | {"roles": {r: settings["roles"].get(r) for r in stored["roles"]}}
        if changes := list(_changes(stored, held)):
            raise InputError(
                f"{folder} holds a run made with other settings:\n  "
                + "\n  ".join(changes)
                + "\nResume it with the settings that it began with, or name another folder."
            )
    database.set_fact("settings", settings)
    _write_settings(folder, database)


def _command(settings: dict[str, Any]) -> str:
    return str(settings.get("task") or ("filter" if "data" in settings else "synthesize"))


def record_judging(folder: Path, database: RunDatabase, judging: dict[str, Any]) -> None:
    """Note who gives the next pass of verdicts, and drop the files that the last one made."""
    if database.fact("judging") != judging:
        (folder / DATASET).unlink(missing_ok=True)
        (folder / REPORT).unlink(missing_ok=True)
    database.set_fact("judging", judging)
    _write_settings(folder, database)


def settings_of(database: RunDatabase) -> dict[str, Any]:
    judging = database.fact("judging")
    return dict(database.fact("settings", {})) | ({"judging": judging} if judging else {})


def _write_settings(folder: Path, database: RunDatabase) -> None:
    settings = {"format": FORMAT_VERSION, **settings_of(database)}
    write_text(folder / SETTINGS, json.dumps(settings, indent=2) + "\n")


def _changes(before: Any, after: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _changes(before.get(key), after.get(key), f"{name}.{key}".lstrip("."))
    elif before != after:
        yield f"{name} was {json.dumps(before)} and is now {json.dumps(after)}"
