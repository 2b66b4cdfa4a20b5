"""One command's hold on a run: its database, budget, models and judging round."""

import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from toolwalk.orchestration.limits import Limits
from toolwalk.records import InputError, ToolwalkError, ToolwalkWarning
from toolwalk.store.budget import Budget
from toolwalk.store.folder import open_for_writing
from toolwalk.store.ledger import RunLedger
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.status import prices_of, spent_by

if TYPE_CHECKING:
    from toolwalk.orchestration.cast import Cast

_CONCURRENCY = 16


@dataclass(frozen=True, slots=True)
class Session:
    database: RunDatabase
    ledger: RunLedger
    limits: Limits
    concurrency: int
    round: int
    stack: AsyncExitStack


@asynccontextmanager
async def session_in(
    folder: Path | None, cast: "Cast | None", limits: Limits, writes: Sequence[str] = ()
) -> AsyncIterator[Session]:
    """Without a folder, nothing outlasts it."""
    _check(cast, limits)
    async with AsyncExitStack() as stack:
        database = stack.enter_context(
            open_for_writing(folder, writes)
            if folder
            else closing(RunDatabase(None, writable=True))
        )
        if cast:
            database.set_fact("prices", database.fact("prices", {}) | cast.prices())
            stack.push_async_callback(cast.close)
            stack.enter_context(cast.remembering_quirks(database))
        ledger = RunLedger(database, _budget(database, limits))
        concurrency = limits.concurrency or (1 if cast and cast.embedded else _CONCURRENCY)
        database.set_fact("concurrency", concurrency)
        number = stack.enter_context(_judging_round(database))
        yield Session(database, ledger, limits, concurrency, number, stack)


def _check(cast: "Cast | None", limits: Limits) -> None:
    prices = cast.prices() if cast else {}
    for model in cast.models.values() if cast else ():
        if limits.max_cost and model.name not in prices:
            raise InputError(
                f"A cost cap needs the price of {model.name}: give --price INPUT,OUTPUT "
                "for a million tokens (for a role's own model, its `price` in a --config), "
                "or cap the tokens (--max-tokens)"
            )
        if (limits.max_cost or limits.max_tokens) and not (model.takes_limit or model.output_limit):
            raise InputError(f"A cap needs an output limit: set max_tokens on {model.name}")
        if limits.ray and model.embedded:
            raise InputError("The embedded model runs in one process, so it cannot use Ray")


def _budget(database: RunDatabase, limits: Limits) -> Budget | None:
    capped = bool(limits.max_cost or limits.max_tokens)
    if database.fact("capped") and not capped:
        warnings.warn(
            "This run had a cap last time, and has none now.", ToolwalkWarning, stacklevel=2
        )
    database.set_fact("capped", capped)
    if not capped:
        return None
    return Budget(limits.max_tokens, limits.max_cost, spent_by(database), prices_of(database))


@contextmanager
def _judging_round(database: RunDatabase) -> Iterator[int]:
    """A judge's unusable replies are replayed within a round and asked for afresh in the next.

    A killed process does not end its round, so resuming gives what it would have given.
    """
    number: int = database.fact("round", 0)
    try:
        yield number
    finally:
        with suppress(ToolwalkError):  # keep the error that ended the run
            database.set_fact("round", number + 1)
