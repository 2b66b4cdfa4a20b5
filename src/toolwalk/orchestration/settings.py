"""The settings that shape a run's conversations."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from toolwalk.environments.settings import RealSettings
from toolwalk.planning.chains import WalkSettings
from toolwalk.planning.graph import EdgeSettings, Formula
from toolwalk.records import InputError, Kind

_MIX: dict[Kind, float] = {
    "plain": 40,
    "withheld": 12,
    "prerequisite": 12,
    "parallel": 12,
    "unavailable": 8,
    "change_of_mind": 8,
    "failure": 8,
}
_POLICY_MIX: dict[Kind, float] = {"refusal": 12, "confirmation": 12}
_PLAIN: dict[str, Any] = {"scenarios": {"plain": 1}, "distractors": 0, "branching": 0}
_SMALL = _PLAIN | {"chain_length": (2, 2), "top_k": 3, "min_edge_score": 0.62}
_TOOLMIND = _PLAIN | {
    "edge_formula": "toolmind",
    "min_edge_score": 0.7,
    "top_k": 50,
    "random_edges": 0.1,
    "stay_on_subject": False,
    "consistent_tools": False,
    "max_similarity": 1,
}


class Settings(RealSettings):
    seed: int = 0
    preset: Literal["default", "toolmind"] = "default"
    chain_length: tuple[int, int] = (5, 20)
    edge_formula: Formula = "toolwalk"
    top_k: int = Field(default=10, ge=1)
    min_edge_score: float = Field(default=-1, ge=-1, le=1)
    validate_edges: bool = True
    random_edges: float = Field(default=0, ge=0, le=1)
    branching: float = Field(default=0.25, ge=0, le=1)
    stay_on_subject: bool = True
    visit_cap: int = Field(default=3, ge=1)
    scenarios: dict[Kind, Annotated[float, Field(ge=0)]] = _MIX
    distractors: Annotated[int, Field(ge=0)] | Literal["all"] = 3
    language: str = ""
    policy: Path | None = None
    seeds: Path | None = None
    consistent_tools: bool = True
    max_turns: int = Field(default=100, ge=1)
    max_calls: int = Field(default=60, ge=1)
    prompt_reasoning: bool = False
    judge_turns_together: bool = False
    repair: bool = False
    max_similarity: float = Field(default=0.85, ge=0.5, le=1)
    exclude: tuple[Path, ...] = ()
    skip_checks: tuple[str, ...] = ()
    prompts: Path | None = None

    @field_validator("chain_length", mode="before")
    @classmethod
    def _as_range(cls, value: Any) -> Any:
        if isinstance(value, int | str):
            shortest, _, longest = str(value).partition("-")
            return shortest, longest or shortest
        return value

    @field_validator("chain_length")
    @classmethod
    def _in_order(cls, value: tuple[int, int]) -> tuple[int, int]:
        if not 1 <= value[0] <= value[1] <= 100:
            raise ValueError("give the shortest and the longest, from 1 to 100, such as 5-20")
        return value

    @field_validator("scenarios", mode="before")
    @classmethod
    def _as_weights(cls, value: Any) -> Any:
        listed = value.split(",") if isinstance(value, str) else value
        if not isinstance(listed, list | tuple):
            return value
        pairs = (str(item).partition("=") for item in listed)
        return {kind.strip(): weight or 1 for kind, _, weight in pairs}

    @field_validator("exclude", "skip_checks", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Path) else value

    @property
    def edge_settings(self) -> EdgeSettings:
        return EdgeSettings(self.top_k, self.min_edge_score, self.edge_formula)

    @property
    def walk_settings(self) -> WalkSettings:
        shortest, longest = self.chain_length
        shape = self.visit_cap, self.random_edges, self.branching, self.stay_on_subject
        return WalkSettings(self.seed, shortest, longest, *shape)

    def resolved(self, *, small: bool = False) -> Self:
        """What the user left unset comes from the preset, a small model or the policy."""
        defaults: dict[str, Any] = {"scenarios": _MIX | _POLICY_MIX} if self.policy else {}
        defaults |= {} if self.validate_edges else {"min_edge_score": 0.45}
        defaults |= (_SMALL if small else {}) | (_TOOLMIND if self.preset == "toolmind" else {})
        chosen = self.changed(
            **{k: v for k, v in defaults.items() if k not in self.model_fields_set}
        )
        if not any(chosen.scenarios.values()):
            raise InputError("Setting 'scenarios': give at least one kind a weight above 0")
        if not self.policy and (kinds := [k for k in _POLICY_MIX if chosen.scenarios.get(k)]):
            raise InputError(f"The scenario '{kinds[0]}' needs a policy (--policy)")
        return chosen
