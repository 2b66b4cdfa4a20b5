"""Scenarios on a run's tools that none of its training rows hold."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from toolwalk.catalog.completion import completed
from toolwalk.datasets.export.pipeline import is_held_out
from toolwalk.files.atomic import write_json
from toolwalk.files.documents import read_json
from toolwalk.orchestration.run import Run
from toolwalk.planning.backdrop import backdrop_for
from toolwalk.planning.intent import write_intent
from toolwalk.planning.plan import Plan
from toolwalk.records import InputError, Request, Trajectory, jsontext
from toolwalk.store.journal import JournalledModel, SharedModel

FOLDER = "held-out"
FORMAT_VERSION = 1

_PLAN = TypeAdapter(Plan)


def sources_of(run: Run, validation: float, limit: int | None) -> dict[str, Trajectory]:
    """The validation split's conversations, or else those whose chains get a new scenario."""

    def planned(status: Any) -> Iterator[tuple[int, Trajectory]]:
        return ((a.index, a.trajectory) for a in run.attempts(status) if a.trajectory.scenario)

    if validation:
        chosen = ((n, t) for n, t in planned("accepted") if is_held_out(t, validation))
        found = {f"validation-{n}": trajectory for n, trajectory in islice(chosen, limit)}
    else:  # rejected ones too, or the test would keep to what the run's own assistant could do
        first = [trajectory for _, trajectory in islice(planned(None), limit)]
        found = {f"new-{n}": t for n, t in enumerate(islice(cycle(first), limit))}
    if not found:
        where = "in that validation split" if validation else "that `synthesize` made"
        raise InputError(f"{run.folder} has no conversation {where}")
    return found


async def plan_for(
    name: str,
    source: Trajectory,
    run: Run,
    has_policy: bool,
    planner: JournalledModel,
    shared: SharedModel,
) -> Plan:
    """It is kept with the run, so that every model gets the same one."""
    path = run.folder / FOLDER / f"{name}.json"
    if not path.exists():
        scenario = source.scenario
        assert scenario
        called = {step.tool for request in scenario.requests for step in request.steps}
        tools = {t.name: await completed(t, shared) for t in source.tools if t.name in called}
        outline = tuple(map(_blank, scenario.requests))
        policy = source.messages[0].content if has_policy else ""
        plan = Plan(outline, source.tools, tools, policy, scenario.language)
        if name.startswith("new"):
            backdrop = backdrop_for(jsontext.seed_from(FOLDER, source.id), jsontext.seed_from(name))
            scenario = await write_intent(plan, backdrop, planner)
        written = jsontext.loads(jsontext.encode(replace(plan, scenario=scenario)).decode())
        with FileLock(run.folder / f"{FOLDER}.lock"):  # another evaluation may have got here first
            if not path.exists():
                write_json(path, {"format": FORMAT_VERSION, "plan": written})
    return _read(path)


def _blank(request: Request) -> Request:
    withheld = request.withheld and replace(request.withheld, value="")
    text = request.text if request.kind == "unavailable" else ""
    return replace(request, text=text, values=(), withheld=withheld)


def _read(path: Path) -> Plan:
    try:
        if (stored := read_json(path))["format"] == FORMAT_VERSION:
            return _PLAN.validate_python(stored["plan"])
    except (ValidationError, LookupError, TypeError):
        pass
    raise InputError(f"{path} is damaged, or is from a newer toolwalk")
