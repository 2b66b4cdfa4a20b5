"""A model plays the assistant in a run's held-out scenarios."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
from toolwalk.datasets.export.records import record_row
from toolwalk.evaluation.held_out import plan_for, sources_of
from toolwalk.evaluation.results import FILES, OWN_FAILURES, Evaluation, ratios
from toolwalk.filters.checks import Checks
from toolwalk.filters.judges import judge_turns
from toolwalk.models.settings import Model
from toolwalk.orchestration.batch import Result, Setup, batch_in
from toolwalk.orchestration.cast import PROMPTS_BY_ROLE, Cast
from toolwalk.orchestration.run import Run
from toolwalk.orchestration.settings import Settings
from toolwalk.orchestration.synthesis import Synthesis
from toolwalk.planning.evidence import evidence_for
from toolwalk.planning.plan import Plan
from toolwalk.records import Attempt, InputError, ReplyError, jsontext
from toolwalk.store.folder import open_for_reading
from toolwalk.store.journal import JournalledModel
from toolwalk.store.shared_cache import SharedCache

TASK = "eval run"

_SCENARIOS = 50
_KEPT_SETTINGS = ("max_turns", "max_calls", "consistent_tools", "judge_turns_together")
_AGENTS: dict[str, type[Any]] = {"user": UserAgent, "assistant": AssistantAgent, "tool": ToolAgent}


async def evaluate(run: Run, validation: float, setup: Setup) -> Evaluation:
    """Roles that `setup` gives no model keep the run's own."""
    with open_for_reading(run.folder) as database:
        stored, prices = database.fact("settings", {}), database.fact("prices", {})
    if "scenarios" not in stored:
        raise InputError(f"{run.folder} was not made by `synthesize`, so it has no scenarios")
    roles = stored["roles"]
    theirs = {r: _model(roles[r]["model"], prices) for r in roles if r != "assistant"}
    setup = replace(setup, models=theirs | dict(setup.models))
    sources = sources_of(run, validation, setup.limit or (None if validation else _SCENARIOS))
    folder = setup.folder_for(f"{TASK} {run.folder.resolve().name}", "assistant")
    async with batch_in(
        folder, setup, {"task": TASK, "validation": bool(validation)}, PROMPTS_BY_ROLE, FILES
    ) as batch:
        cast, session, cache = batch.cast, batch.session, SharedCache()
        assert cast
        session.stack.callback(cache.close)
        shared = cast.shared(session.ledger, cache)
        settings = Settings(seed=setup.seed, **{name: stored[name] for name in _KEPT_SETTINGS})
        agents: dict[str, Any] = {
            role: _styled(base, roles[role]["style"]) for role, base in _AGENTS.items()
        }
        checks = Checks(skip=stored["checks"]["skipped"])
        job = Synthesis(settings, cast, checks, **agents, asks_afresh=True)
        plans: dict[int, Plan] = {}

        async def host(index: int) -> Plan:
            return plans.pop(index)

        perform = job.performer(session.ledger, host, session.round)

        async def play(name: str, _: Any) -> Result:
            planner, index = batch.model("planner", name), jsontext.seed_from(name)
            plan = await plan_for(name, sources[name], run, bool(stored["policy"]), planner, shared)
            plans[index] = plan
            attempt = await _fully_judged(await perform(index, None), batch.model("judge", name))
            number, shown = int(name.rpartition("-")[2]), replace(attempt.trajectory, id=name)
            session.database.add_attempt(replace(attempt, index=number, trajectory=shown))
            return {"item": jsontext.digest(plan).hex()} | _scored(attempt)

        results = await batch.results({name: t.id for name, t in sources.items()}, play)
        kinds = sorted({result["scenario"] for result in results.values() if "scores" in result})
        by_kind = {k: ratios(r for r in results.values() if r.get("scenario") == k) for k in kinds}
        overall = ratios(results.values())
        figures, table = {**overall, "scenarios": by_kind}, {"all": overall} | by_kind
        made = Evaluation(TASK, figures, table, results, list(_differences(stored, cast)))
        made.stopped_short = batch.stopped_short
        return made.saved_in(folder)


def _model(identity: dict[str, Any], prices: dict[str, Any]) -> Model:
    known = {key: value for key, value in identity.items() if key in Model.model_fields}
    return Model(**known, price=prices.get(identity["name"]))


def _styled(base: type[Any], style: str) -> type[Any]:
    return type(base.__name__, (base,), {"style": style if style != "varies" else ""})


def _differences(stored: dict[str, Any], cast: Cast) -> Iterator[str]:
    roles = stored["roles"]
    if changed := [
        role for role in roles if roles[role]["prompts"] != cast.identity(role)["prompts"]
    ]:
        yield (
            f"The run had other prompts for: {', '.join(changed)}. "
            "If it was made with --prompts, pass them here too."
        )
    if stored["seeds"]:
        yield "The run's seeds are not used here, so values may look less like your own."
    for role in ("user", "tool"):
        if (agent := roles[role]["agent"]) != _AGENTS[role].__name__:
            yield f"The run's {role} agent was {agent}. Its style is used here, but not its code."


def _is_own_failure(attempt: Attempt) -> bool:
    """A reply that the candidate failed to give counts against it. Another role's does not."""
    messages = attempt.trajectory.messages
    was_its_turn = bool(messages) and messages[-1].role in ("user", "tool")
    return attempt.status == "failed" and was_its_turn and attempt.reasons[0].code in OWN_FAILURES


async def _fully_judged(attempt: Attempt, judge: JournalledModel) -> Attempt:
    """The turns of a rejected conversation are ruled on too."""
    if attempt.status in ("failed", "unjudged") and not _is_own_failure(attempt):
        raise ReplyError(attempt.reasons[0].code, attempt.reasons[0].detail)
    trajectory, ruled = attempt.trajectory, {verdict.message for verdict in attempt.verdicts}
    more = await judge_turns(
        trajectory, [i for i, _ in trajectory.turns() if i not in ruled], judge
    )
    verdicts = sorted([*attempt.verdicts, *more], key=lambda verdict: verdict.message)
    return replace(attempt, verdicts=tuple(verdicts))


def _scored(attempt: Attempt) -> Result:
    assert attempt.trajectory.scenario
    evidence = evidence_for(attempt.trajectory.scenario, attempt.trajectory)
    faults = [not verdict.train for verdict in attempt.verdicts] + [True] * _is_own_failure(attempt)
    scores = {
        "success": [int(attempt.status == "accepted"), 1],
        "steps_taken": [evidence.steps_taken, evidence.steps],
        "faulty_turns": [sum(faults), len(faults)],
    }
    kept = {key: value for key, value in record_row(attempt).items() if key not in ("index", "id")}
    return kept | {"shortfalls": list(evidence.shortfalls), "scores": scores}
