"""The settings that shape a run's conversations."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator

from toolwalk.models.settings import UserSettings
from toolwalk.planning.graph import EdgeLimits

_SMALL_DEFAULTS: dict[str, Any] = {
    "chain_length": (2, 2),
    "top_k": 3,
    "min_edge_score": 0.65,
    "random_edges": 0.0,
}


class Settings(UserSettings):
    seed: int = 0
    chain_length: tuple[int, int] = (5, 20)
    top_k: int = Field(10, ge=1)
    min_edge_score: float = Field(0.4, ge=-1, le=1)
    random_edges: float = Field(0.1, ge=0, le=1)
    validate_edges: bool = True
    visit_cap: int = Field(3, ge=1)
    max_turns: int = Field(100, ge=1)
    max_calls: int = Field(60, ge=1)
    prompt_reasoning: bool = False
    judge_turns_together: bool = False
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

    @property
    def edge_limits(self) -> EdgeLimits:
        return EdgeLimits(self.top_k, self.min_edge_score)

    def for_small_models(self) -> Self:
        """Shorter and surer chains, except where the user has chosen."""
        unset = _SMALL_DEFAULTS.keys() - self.model_fields_set
        return self.model_copy(update={name: _SMALL_DEFAULTS[name] for name in unset})
