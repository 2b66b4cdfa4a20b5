"""How a user describes a model."""

import os
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolwalk.records import InputError

T = TypeVar("T")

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

    def _explain(self, error: Any) -> str:
        name = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            known = ", ".join(type(self).model_fields)
            return f"There is no setting '{name}'. The settings are: {known}"
        return f"Setting '{name}': {error['msg'].removeprefix('Value error, ')}"


class Model(UserSettings):
    """A model behind an OpenAI-compatible endpoint, or the embedded one (`local[:SOURCE]`)."""

    name: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=1)
    timeout: float = Field(600, gt=0)
    tool_calls: Literal["native", "prompted"] | None = None
    small: bool | None = None
    headers: dict[str, str] = Field({}, repr=False)
    extra_body: dict[str, Any] = {}

    def __init__(self, name: str = "", **settings: Any) -> None:
        super().__init__(name=name, **settings)

    @property
    def is_embedded(self) -> bool:
        return self.name.partition(":")[0] == EMBEDDED

    @property
    def is_small(self) -> bool:
        return self.is_embedded if self.small is None else self.small

    def url(self) -> str:
        url = (self.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip()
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


def with_base_url(model: str | Model | T, base_url: str | None) -> Model | T:
    """A base URL serves every named model that has none of its own."""
    named = Model(model) if isinstance(model, str) else model
    if base_url and isinstance(named, Model) and not named.base_url and not named.is_embedded:
        return named.model_copy(update={"base_url": base_url})
    return named


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
