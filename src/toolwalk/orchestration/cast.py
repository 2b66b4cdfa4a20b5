"""Which model plays each role."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolwalk.models.chat import ChatModel, ChatRequest
from toolwalk.models.connect import ModelLike, chat_model
from toolwalk.models.settings import Model, with_base_url
from toolwalk.models.waiting import gather_all
from toolwalk.prompts import Prompts
from toolwalk.records import InputError, Message, ReplyError, jsontext
from toolwalk.store.journal import TRIES, JournalledModel
from toolwalk.store.run_database import RUN_WIDE, RunDatabase

PROMPTS_BY_ROLE = {
    "planner": ("completion", "edge", "intent"),
    "user": ("user",),
    "assistant": ("assistant", "assistant_reasoning", "assistant_tools", "reasoning"),
    "tool": ("tool",),
    "judge": ("trajectory_judge", "turn_judge"),
}
_PROBE = ChatRequest((Message("user", "Reply with the word OK."),), max_tokens=16)


class Cast:
    def __init__(
        self,
        roles: Sequence[str],
        model: ModelLike,
        by_role: Mapping[str, ModelLike],
        base_url: str | None,
        prompts: Path | None,
    ) -> None:
        if unknown := by_role.keys() - PROMPTS_BY_ROLE.keys():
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
        self,
        role: str,
        database: RunDatabase,
        *,
        sample: int,
        seed: int,
        tries: int = TRIES,
    ) -> JournalledModel:
        return JournalledModel(
            *(self.models[role], self.prompts[role], database, role),
            sample=sample,
            seed=seed,
            tries=tries,
            variant=jsontext.dumps(self.models[role].identity),
        )

    def identity(self, role: str) -> dict[str, Any]:
        prompts = {name: self.prompts[role].digest(name) for name in PROMPTS_BY_ROLE[role]}
        return {"model": self.models[role].identity, "prompts": prompts}

    async def start(self, database: RunDatabase) -> None:
        """Find a wrong key, name or address now, not after minutes of embedding."""

        async def start_one(model: ChatModel) -> None:
            await model.start()
            if model.location:
                prompts = next(iter(self.prompts.values()))
                probe = JournalledModel(
                    model, prompts, database, "probe", sample=RUN_WIDE, seed=0, variant=model.name
                )
                with suppress(ReplyError):
                    await probe.send(_PROBE)

        await gather_all(map(start_one, self._distinct))

    async def close(self) -> None:
        for model in self._distinct:
            await model.close()
