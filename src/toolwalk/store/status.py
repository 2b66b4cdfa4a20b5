"""A run's counts."""

from dataclasses import dataclass

from toolwalk.store.run_database import RunDatabase


@dataclass(frozen=True, slots=True)
class RoleUsage:
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int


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
    trained_turns: int
    masked_turns: int
    turns_without_reasoning: int
    reasons: dict[str, int]  # why attempts were not accepted
    mask_reasons: dict[str, int]
    usage: dict[str, RoleUsage]


def status_of(database: RunDatabase) -> Status:
    counts = dict(database.execute("SELECT status, count(*) FROM outcomes GROUP BY status"))
    [turns] = database.execute(
        "SELECT total(trained), total(masked), total(without_reasoning) FROM outcomes"
    )

    def tally(column: str, condition: str) -> dict[str, int]:
        return dict(
            database.execute(
                f"SELECT value, count(*) FROM outcomes, json_each({column}) WHERE {condition} "
                "GROUP BY value ORDER BY count(*) DESC, value"
            )
        )

    return Status(
        target=database.fact("target", 0),
        attempts=sum(counts.values()),
        accepted=counts.get("accepted", 0),
        rejected=counts.get("rejected", 0),
        unjudged=counts.get("unjudged", 0),
        failed=counts.get("failed", 0),
        set_aside=database.fact("set_aside", 0),
        rules_only=database.fact("judging", {}).get("rules_only", False),
        trained_turns=int(turns[0]),
        masked_turns=int(turns[1]),
        turns_without_reasoning=int(turns[2]),
        reasons=tally("codes", "status != 'accepted'"),
        mask_reasons=tally("mask_codes", "masked"),
        usage={
            role: RoleUsage(*figures)
            for role, *figures in database.execute("SELECT * FROM usage ORDER BY role")
        },
    )


def tokens_used(database: RunDatabase) -> int:
    return int(database.value("SELECT total(input_tokens + output_tokens) FROM usage"))
