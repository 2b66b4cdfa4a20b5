"""A run's counts."""

from dataclasses import dataclass

from toolwalk.models.chat import Usage
from toolwalk.models.settings import Price
from toolwalk.store.budget import Amount, amount_of
from toolwalk.store.run_database import RunDatabase

_SCENARIOS = """SELECT scenario, count(*) FROM outcomes WHERE status = 'accepted'
    AND scenario IS NOT NULL GROUP BY scenario ORDER BY count(*) DESC, scenario"""
_SOURCES = "SELECT key, sum(value) FROM outcomes, json_each(sources) GROUP BY key ORDER BY 2 DESC"


@dataclass(frozen=True, slots=True)
class RoleUsage:
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int  # of the input
    reasoning_tokens: int  # of the output
    cost: float | None  # None: a model has no price


@dataclass(frozen=True, slots=True)
class Status:
    """Turn counts cover accepted conversations only."""

    target: int
    attempts: int
    accepted: int
    rejected: int
    unjudged: int
    failed: int
    set_aside: int  # input rows that could not be read
    rules_only: bool  # no model gave the latest verdicts
    stopped_short: str | None  # why the latest command left work undone
    trained_turns: int
    masked_turns: int
    turns_without_reasoning: int
    repaired_turns: int
    scenarios: dict[str, int]  # accepted conversations, by kind
    result_sources: dict[str, int]  # of all attempts
    reasons: dict[str, int]  # why attempts were not accepted
    mask_reasons: dict[str, int]
    usage: dict[str, RoleUsage]
    tokens: int
    cost: float | None
    attempt_seconds: float  # the durations of all attempts, added up
    concurrency: int  # of the latest command


def status_of(database: RunDatabase) -> Status:
    counts = dict(database.execute("SELECT status, count(*) FROM outcomes GROUP BY status"))
    [totals] = database.execute(
        "SELECT total(trained), total(masked), total(without_reasoning), total(seconds), "
        "total(repaired) FROM outcomes"
    )

    def tally(column: str, condition: str) -> dict[str, int]:
        return dict(
            database.execute(
                f"SELECT value, count(*) FROM outcomes, json_each({column}) WHERE {condition} "
                "GROUP BY value ORDER BY count(*) DESC, value"
            )
        )

    usage = usage_by_role(database)
    return Status(
        target=database.fact("target", 0),
        attempts=sum(counts.values()),
        accepted=counts.get("accepted", 0),
        rejected=counts.get("rejected", 0),
        unjudged=counts.get("unjudged", 0),
        failed=counts.get("failed", 0),
        set_aside=database.fact("set_aside", 0),
        rules_only=database.fact("judging", {}).get("rules_only", False),
        stopped_short=database.fact("stopped_short"),
        trained_turns=int(totals[0]),
        masked_turns=int(totals[1]),
        turns_without_reasoning=int(totals[2]),
        repaired_turns=int(totals[4]),
        scenarios=dict(database.execute(_SCENARIOS)),
        result_sources=dict(database.execute(_SOURCES)),
        reasons=tally("codes", "status != 'accepted'"),
        mask_reasons=tally("mask_codes", "masked"),
        usage=usage,
        tokens=sum(used.input_tokens + used.output_tokens for used in usage.values()),
        cost=_total([used.cost for used in usage.values()]) if usage else None,
        concurrency=database.fact("concurrency", 1),
        attempt_seconds=round(totals[3], 3),
    )


def prices_of(database: RunDatabase) -> dict[str, Price]:
    return {model: Price(**price) for model, price in database.fact("prices", {}).items()}


def usage_by_role(database: RunDatabase) -> dict[str, RoleUsage]:
    prices = prices_of(database)
    rows: dict[str, list[tuple[list[int], float | None]]] = {}
    for role, model, *figures in database.execute("SELECT * FROM usage WHERE calls ORDER BY role"):
        cost = amount_of(Usage(*figures[1:]), prices[model]).cost if model in prices else None
        rows.setdefault(role, []).append((figures, cost))
    usage = {}
    for role, models in rows.items():
        calls, given, written, cached, reasoning = map(
            sum, zip(*(f for f, _ in models), strict=True)
        )
        usage[role] = RoleUsage(
            calls, given, written, cached, reasoning, _total([c for _, c in models])
        )
    return usage


def spent_by(database: RunDatabase) -> Amount:
    """Models without a price add tokens and no cost."""
    prices, spent = prices_of(database), Amount()
    for _, model, _, *figures in database.execute("SELECT * FROM usage"):
        spent = spent.plus(amount_of(Usage(*figures), prices.get(model)))
    return spent


def _total(costs: list[float | None]) -> float | None:
    return None if None in costs else sum(filter(None, costs))
