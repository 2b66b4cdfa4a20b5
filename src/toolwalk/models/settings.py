"""How a user describes a model."""

import os
from typing import Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from toolwalk.records import InputError

T = TypeVar("T")
BaseUrl = str | list[str] | None

EMBEDDED = "local"
OPENAI_URL = "https://api.openai.com/v1"


class UserSettings(BaseModel):
    """Frozen settings whose mistakes are reported by name, as an InputError."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError("; ".join(map(self._explain, error.errors()))) from None

    def changed(self, **changes: Any) -> Self:
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)

    def _explain(self, error: Any) -> str:
        name = ".".join(str(part) for part in error["loc"] if part != "[key]")
        if error["type"] == "extra_forbidden":
            known = ", ".join(type(self).model_fields)
            return f"There is no setting '{name}'. The settings are: {known}"
        return f"Setting '{name}': {error['msg'].removeprefix('Value error, ')}"


class Price(UserSettings):
    """For a million tokens, in any one currency."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)


class Model(UserSettings):
    """A model behind an OpenAI-compatible endpoint, or the embedded one (`local[:SOURCE]`)."""

    name: str = Field(min_length=1)
    base_url: BaseUrl = None
    api_key_env: str = "OPENAI_API_KEY"
    api: Literal["chat", "responses"] | None = None
    temperature: float | None = Field(None, ge=0)
    reasoning_effort: str | None = None
    history_reasoning: bool | None = None
    max_tokens: int | None = Field(None, ge=1)
    tool_calls: Literal["native", "prompted"] | None = None
    small: bool | None = None
    price: Price | None = None
    requests_per_minute: float | None = Field(None, gt=0)
    tokens_per_minute: float | None = Field(None, gt=0)
    timeout: float = Field(600, gt=0)
    patience: float = Field(60, gt=0)
    headers: dict[str, str] = Field({}, repr=False)
    extra_body: dict[str, Any] = {}

    def __init__(self, name: str = "", **settings: Any) -> None:
        super().__init__(name=name, **settings)

    @field_validator("price", mode="before")
    @classmethod
    def _from_figures(cls, value: Any) -> Any:
        figures = value.split(",") if isinstance(value, str) else value
        if not isinstance(figures, list | tuple):
            return value
        if len(figures) not in (2, 3):
            raise ValueError("give the input, output and, if it differs, cached input price")
        return dict(zip(Price.model_fields, figures, strict=False))

    @property
    def is_embedded(self) -> bool:
        return self.name.partition(":")[0] == EMBEDDED

    @property
    def is_small(self) -> bool:
        return self.is_embedded if self.small is None else self.small

    def urls(self) -> list[str]:
        given = self.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        return [
            self._checked(url.strip()) for url in ([given] if isinstance(given, str) else given)
        ]

    def _checked(self, url: str) -> str:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError(
                f"The base URL of {self.name} should look like http://localhost:8000/v1"
            )
        return url.rstrip("/").removesuffix("/chat/completions")


def with_base_url(model: str | Model | T, base_url: BaseUrl) -> Model | T:
    """A base URL serves every named model that has none of its own."""
    named = Model(model) if isinstance(model, str) else model
    if base_url and isinstance(named, Model) and not named.base_url and not named.is_embedded:
        return named.changed(base_url=base_url)
    return named


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
