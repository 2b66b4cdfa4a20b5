"""What a pilot says of the full run."""

from dataclasses import dataclass

from toolwalk.store.status import Status


@dataclass(frozen=True, slots=True)
class Projection:
    """`each` is for an accepted conversation, with its share of the rejected ones."""

    tokens_each: float
    cost_each: float | None
    seconds_each: float
    tokens_left: float
    cost_left: float | None
    seconds_left: float  # if the server is as fast at this concurrency as it was in the pilot
    concurrency: int


def projection_of(status: Status, done: int) -> Projection | None:
    if not status.accepted:
        return None
    left = max(0, status.target - done)
    concurrency = max(1, min(status.concurrency, left))
    return Projection(
        tokens_each=status.tokens / status.accepted,
        cost_each=status.cost and status.cost / status.accepted,
        seconds_each=status.attempt_seconds / status.accepted,
        tokens_left=status.tokens * left / done,
        cost_left=status.cost and status.cost * left / done,
        seconds_left=status.attempt_seconds * left / done / concurrency,
        concurrency=concurrency,
    )
