"""The checks and, unless it is rules only, the models that judge existing conversations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolwalk.filters.checks import Check, Checks
from toolwalk.filters.reasoning import with_reasoning
from toolwalk.filters.ruling import by_checks, by_trajectory_judge, by_turn_judge, without_judges
from toolwalk.records import Attempt, InputError, Trajectory, Verdict
from toolwalk.store.journal import TRIES, JournalledModel
from toolwalk.store.run_database import RunDatabase

if TYPE_CHECKING:
    from toolwalk.models.connect import ModelLike


class Panel:
    def __init__(
        self,
        *,
        model: "ModelLike | None",
        base_url: str | None,
        models: "Mapping[str, ModelLike]",
        rules_only: bool,
        add_reasoning: bool,
        checks: Sequence[Check],
        skip_checks: Sequence[str],
        prompts: Path | None,
        seed: int,
    ) -> None:
        self.checks = Checks(checks, skip_checks)
        self.seed = seed
        self._roles = ["judge"] * (not rules_only) + ["assistant"] * add_reasoning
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
        return {"rules_only": self.rules_only, "checks": self.checks.identity, **roles}

    def model(self, role: str, database: RunDatabase, index: int, round: int) -> JournalledModel:
        assert self.cast
        tries = TRIES * (round + 1)
        return self.cast.journalled(role, database, sample=index, seed=self.seed, tries=tries)

    async def rule_on(
        self,
        index: int,
        trajectory: Trajectory,
        standing: Sequence[Verdict],
        database: RunDatabase,
        round: int,
    ) -> Attempt:
        ruling = by_checks(trajectory, self.checks, standing)
        if not ruling.status and self.rules_only:
            ruling = without_judges(trajectory, ruling)
        for step in (by_trajectory_judge, by_turn_judge):
            if not ruling.status:
                ruling = await step(trajectory, ruling, self.model("judge", database, index, round))
        assert ruling.status
        if ruling.status == "accepted" and "assistant" in self._roles:
            trained = [verdict.message for verdict in ruling.verdicts if verdict.train]
            writer = self.model("assistant", database, index, round)
            trajectory = await with_reasoning(trajectory, trained, writer)
        return Attempt(index, ruling.status, ruling.reasons, trajectory, ruling.verdicts)
