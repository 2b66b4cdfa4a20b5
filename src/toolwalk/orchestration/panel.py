"""The checks and, unless it is rules only, the models that judge existing conversations."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolwalk.agents import AssistantAgent
from toolwalk.filters.checks import Check, Checks
from toolwalk.filters.reasoning import with_reasoning
from toolwalk.filters.repair import with_repairs
from toolwalk.filters.ruling import by_checks, by_trajectory_judge, by_turn_judge, without_judges
from toolwalk.models.settings import BaseUrl
from toolwalk.orchestration.intake import Item
from toolwalk.orchestration.jobs import Host
from toolwalk.orchestration.runner import Perform
from toolwalk.records import Attempt, InputError
from toolwalk.store.journal import JournalledModel
from toolwalk.store.ledger import Ledger

if TYPE_CHECKING:
    from toolwalk.models.connect import ModelLike


class Panel:
    def __init__(
        self,
        *,
        model: "ModelLike | None",
        base_url: BaseUrl,
        models: "Mapping[str, ModelLike]",
        rules_only: bool,
        add_reasoning: bool,
        repair: bool,
        together: bool,
        exclude: Sequence[Path],
        checks: Sequence[Check],
        skip_checks: Sequence[str],
        prompts: Path | None,
        seed: int,
    ) -> None:
        self.checks = Checks(checks, skip_checks, exclude)
        self.seed = seed
        self.together = together
        self._roles = ["judge"] * (not rules_only) + ["assistant"] * (add_reasoning or repair)
        self._add_reasoning = add_reasoning
        self._repair = repair
        if repair and rules_only:
            raise InputError("A repair needs a judge, so it does not go with --rules-only")
        self.cast = None
        if not self._roles:
            return
        if model is None and not models.keys() >= set(self._roles):
            way_out = "" if add_reasoning else ", or judge by the checks alone (--rules-only)"
            raise InputError(f"Name a model (--model, for which local will do){way_out}")
        from toolwalk.orchestration.cast import Cast

        self.cast = Cast(self._roles, model or "", models, base_url, prompts)

    @property
    def rules_only(self) -> bool:
        return "judge" not in self._roles

    def identity(self) -> dict[str, Any]:
        roles = {role: self.cast.identity(role) for role in self._roles} if self.cast else {}
        return {
            "rules_only": self.rules_only,
            "checks": self.checks.identity,
            "judge_turns_together": self.together,
            "repair": self._repair,
            **roles,
        }

    def performer(self, ledger: Ledger, host: Host, round: int) -> Perform:
        async def perform(index: int, item: Item) -> Attempt:
            return await self._rule_on(item, lambda role: self.model(role, ledger, index, round))

        return perform

    def model(self, role: str, ledger: Ledger, index: int, round: int) -> JournalledModel:
        assert self.cast
        return self.cast.journalled(role, ledger, index, self.seed, round)

    async def _rule_on(self, item: Item, model: Callable[[str], JournalledModel]) -> Attempt:
        if item.settled:
            return item.settled
        trajectory = item.trajectory
        ruling = by_checks(trajectory, self.checks, item.standing)
        if not ruling.status and self.rules_only:
            ruling = without_judges(trajectory, ruling)
        if not ruling.status:
            ruling = await by_trajectory_judge(trajectory, ruling, model("judge"))
        if not ruling.status:
            ruling = await by_turn_judge(trajectory, ruling, model("judge"), together=self.together)
        if self._repair:
            assistant = AssistantAgent(model=model("repair"), tools=trajectory.tools)
            ruling = await with_repairs(trajectory, ruling, assistant, self.checks, model("judge"))
        assert ruling.status
        if ruling.status == "accepted" and self._add_reasoning:
            trained = [verdict.message for verdict in ruling.verdicts if verdict.train]
            trajectory = await with_reasoning(trajectory, trained, model("assistant"))
        return Attempt(item.index, ruling.status, ruling.reasons, trajectory, ruling.verdicts)
