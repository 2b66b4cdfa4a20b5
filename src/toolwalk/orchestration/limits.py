"""How hard and how far a command goes. These may change from one resume to the next."""

from pydantic import Field

from toolwalk.models.settings import UserSettings


class Limits(UserSettings):
    concurrency: int | None = Field(default=None, ge=1)
    max_attempts: int | None = Field(default=None, ge=1)
    max_cost: float | None = Field(default=None, gt=0)
    max_tokens: int | None = Field(default=None, ge=1)
    min_acceptance: float = Field(default=0.05, ge=0, le=1)
    pilot: int | None = Field(default=None, ge=1)
    ray: bool | str = False  # True for a local one, or an address
    ray_workers: int | None = Field(default=None, ge=1)
