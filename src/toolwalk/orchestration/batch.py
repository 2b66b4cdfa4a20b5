"""Work on separate items, with a run's journal, budget and concurrency."""

import re
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolwalk.models.settings import EMBEDDED, BaseUrl, Model
from toolwalk.models.waiting import gather_all
from toolwalk.orchestration.limits import Limits
from toolwalk.orchestration.runner import OnProgress, bare_progress
from toolwalk.orchestration.session import Session, session_in
from toolwalk.records import BudgetSpent, InputError, ReplyError, ToolwalkWarning, jsontext
from toolwalk.store.folder import hold_settings
from toolwalk.store.journal import JournalledModel
from toolwalk.store.status import usage_by_role

if TYPE_CHECKING:
    from toolwalk.orchestration.cast import Cast

Result = dict[str, Any]  # one with a "problem" is not kept, and is tried again by the next command


@dataclass(frozen=True, slots=True)
class Setup:
    """What the user chose for a command of this kind."""

    folder: Path | None = None
    models: Mapping[str, Model] = field(default_factory=dict)  # by role
    base_url: BaseUrl = None
    embedder: Model | str = EMBEDDED
    prompts: Path | None = None
    seed: int = 0
    limit: int | None = None
    limits: Limits = field(default_factory=Limits)
    on_progress: OnProgress | None = None

    def folder_for(self, task: str, role: str) -> Path:
        """By default, one for each task and model."""
        name = f"{task} {self.models[role].name if role in self.models else 'scores'}"
        return self.folder or Path("runs", re.sub(r"[^A-Za-z0-9.]+", "-", name)[:120])

    def cast_of(self, roles: Sequence[str]) -> "Cast":
        from toolwalk.orchestration.cast import Cast

        if missing := [role for role in roles if role not in self.models]:
            raise InputError(
                f"Name a model for the {missing[0]} (--model, for which local will do)"
            )
        return Cast(roles, "", {r: self.models[r] for r in roles}, self.base_url, self.prompts)


class Batch:
    def __init__(self, session: Session, cast: "Cast | None", setup: Setup, identity: Any) -> None:
        self.session = session
        self.cast = cast
        self.stopped_short: str | None = None
        self.last_problem: str | None = None
        self._setup = setup
        self._identity = identity
        self._started = False

    def model(self, role: str, key: str) -> JournalledModel:
        """A reply that was unusable is asked for afresh, except of the model under test."""
        assert self.cast
        round = 0 if role == "assistant" else self.session.round
        sample = jsontext.seed_from(key)
        return self.cast.journalled(role, self.session.ledger, sample, self._setup.seed, round)

    async def results(
        self, items: Mapping[str, Any], work: Callable[[str, Any], Awaitable[Result]]
    ) -> dict[str, Result]:
        """In the order of `items`, without those that the budget did not reach."""
        database = self.session.database
        keys = {name: jsontext.digest(self._identity, name, item) for name, item in items.items()}
        stored = ((name, database.shared_answer(key)) for name, key in keys.items())
        done: dict[str, Result] = {name: jsontext.loads(text) for name, text in stored if text}
        if len(done) < len(items) and self.cast and not self._started:
            await self.cast.start(self.session.ledger)
            self._started = True
        waiting = iter([name for name in items if name not in done])

        async def worker() -> None:
            while not self.stopped_short and (name := next(waiting, None)) is not None:
                try:
                    done[name] = await work(name, items[name])
                except ReplyError as error:
                    self.last_problem = str(error)
                    done[name] = {"problem": str(error)}
                except BudgetSpent as error:
                    self.stopped_short = f"Stopped at {len(done)} of {len(items)}. {error}"
                    return
                if "problem" not in done[name]:
                    database.add_shared_answer(keys[name], jsontext.encode(done[name]).decode())
                if self._setup.on_progress:
                    self._setup.on_progress(bare_progress(self.session, len(items), len(done)))

        await gather_all(worker() for _ in range(self.session.concurrency))
        return {name: done[name] for name in items if name in done}


@asynccontextmanager
async def batch_in(
    folder: Path,
    setup: Setup,
    settings: dict[str, Any],
    prompts: Mapping[str, Sequence[str]],
    writes: Sequence[str],
) -> AsyncIterator[Batch]:
    """`prompts` has those of each role that is needed, and `writes` the files to come."""
    cast = setup.cast_of(list(prompts)) if prompts else None
    roles = {role: cast.identity(role, names) for role, names in prompts.items()} if cast else {}
    settings = settings | {"seed": setup.seed}
    async with session_in(folder, cast, setup.limits, writes) as session:
        hold_settings(folder, session.database, settings, roles)
        if "assistant" in prompts and "assistant" in usage_by_role(session.database):
            warnings.warn(
                f"Reusing the replies in {folder}. If the model behind the name "
                f"{setup.models['assistant'].name} has changed, name another folder (--run).",
                ToolwalkWarning,
                stacklevel=2,
            )
        yield Batch(session, cast, setup, (settings, roles))
