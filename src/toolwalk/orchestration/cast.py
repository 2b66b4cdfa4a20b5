"""Which model plays each role."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from toolwalk.models.chat import PROBE, ChatModel
from toolwalk.models.connect import ModelLike, chat_model
from toolwalk.models.settings import BaseUrl, Model, with_base_url
from toolwalk.models.waiting import gather_all
from toolwalk.prompts import Prompts
from toolwalk.records import BudgetSpent, InputError, ReplyError, ToolwalkError, jsontext
from toolwalk.store.journal import TRIES, JournalledModel, SharedModel
from toolwalk.store.ledger import Ledger, RunLedger
from toolwalk.store.run_database import RUN_WIDE, RunDatabase
from toolwalk.store.shared_cache import SharedCache

PROMPTS_BY_ROLE = {
    "planner": ("completion", "edge", "intent"),
    "user": ("user",),
    "assistant": ("assistant", "assistant_reasoning", "assistant_tools", "reasoning", "repair"),
    "tool": ("tool",),
    "judge": ("judge", "trajectory_judge", "turn_judge", "turn_judge_together"),
}


class Cast:
    def __init__(
        self,
        roles: Sequence[str],
        model: ModelLike,
        by_role: Mapping[str, ModelLike],
        base_url: BaseUrl,
        prompts: Path | None,
    ) -> None:
        if unknown := by_role.keys() - {*PROMPTS_BY_ROLE, *roles}:
            known = ", ".join(PROMPTS_BY_ROLE)
            raise InputError(f"There is no role '{min(unknown)}'. The roles are: {known}")
        self.models: dict[str, ChatModel] = {}
        connected: list[tuple[ModelLike, ChatModel]] = []
        for role in roles:
            wanted = with_base_url(by_role.get(role, model), base_url)
            same = (c for m, c in connected if m is wanted or (type(m) is Model and m == wanted))
            self.models[role] = next(same, None) or chat_model(wanted)
            connected.append((wanted, self.models[role]))
        self._distinct = list(dict.fromkeys(self.models.values()))
        self.embedded = [model for model in self._distinct if model.embedded]
        if base_url and len(self.embedded) == len(self._distinct):
            raise InputError("A base URL needs the name of a model that is served there")
        by_size = {
            small: Prompts(prompts, small=small) for small in {m.small for m in self._distinct}
        }
        self.prompts = {role: by_size[model.small] for role, model in self.models.items()}

    def journalled(
        self, role: str, ledger: Ledger, sample: int, seed: int, round: int = 0
    ) -> JournalledModel:
        """Each `round` allows new tries after those that the journal holds."""
        player = "assistant" if role == "repair" else role
        model = self.models[player]
        return JournalledModel(
            model,
            self.prompts[player],
            ledger,
            role,
            sample=sample,
            seed=seed,
            tries=TRIES * (round + 1),
            variant=jsontext.dumps(model.identity),
        )

    def shared(self, ledger: RunLedger, cache: SharedCache) -> SharedModel:
        return SharedModel(self.models["planner"], self.prompts["planner"], ledger, cache)

    def prices(self) -> dict[str, Any]:
        """A model that is named twice needs its price only once."""
        return {model.name: model.price.model_dump() for model in self._distinct if model.price}

    @contextmanager
    def remembering_quirks(self, database: RunDatabase) -> Iterator[None]:
        known = database.fact("quirks", {})
        places = {f"{model.name} at {model.location}": model for model in self._distinct}
        for place, model in places.items():
            model.quirks.update(known.get(place, ()))
        try:
            yield
        finally:
            learned = {
                place: sorted(model.quirks) for place, model in places.items() if model.quirks
            }
            with suppress(ToolwalkError):  # keep the error that ended the run
                database.set_fact("quirks", known | learned)

    def identity(self, role: str, names: Sequence[str] = ()) -> dict[str, Any]:
        """With the prompts in `names`, or else those that it has in synthesis."""
        prompts = {name: self.prompts[role].digest(name) for name in names or PROMPTS_BY_ROLE[role]}
        return {"model": self.models[role].identity, "prompts": prompts}

    async def start(self, ledger: Ledger) -> None:
        """Find a wrong key, name or address now, not after minutes of embedding."""

        async def start_one(model: ChatModel) -> None:
            await model.start()
            if model.location:
                prompts = next(iter(self.prompts.values()))
                probe = JournalledModel(
                    model, prompts, ledger, "probe", sample=RUN_WIDE, seed=0, variant=model.name
                )
                with suppress(ReplyError, BudgetSpent):
                    await probe.send(PROBE)

        await gather_all(map(start_one, self._distinct))

    async def close(self) -> None:
        for model in self._distinct:
            await model.close()
