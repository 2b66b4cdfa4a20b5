"""Which tools really run, and how."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from toolwalk.models.settings import UserSettings


class RealSettings(UserSettings):
    real: bool = False
    real_read: tuple[str, ...] = ()
    real_write: tuple[str, ...] = ()
    api_url: str | None = Field(default=None, repr=False)
    api_headers: dict[str, str] = Field(default={}, repr=False)
    cache: Path | None = None
    tool_timeout: float = Field(default=30, gt=0)
    max_result_bytes: int = Field(default=100_000, ge=1)

    @field_validator("real_read", "real_write", mode="before")
    @classmethod
    def _as_names(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("api_url")
    @classmethod
    def _is_address(cls, value: str | None) -> str | None:
        parts = urlsplit(value or "http://unset")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as https://api.example.com/v1")
        if parts.username or parts.fragment:
            raise ValueError("give credentials as a header, and no fragment")
        return value

    @field_validator("api_headers", mode="before")
    @classmethod
    def _as_headers(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return value
        pairs = [str(line).partition(":") for line in value]
        if not all(name.strip() and colon for name, colon, _ in pairs):
            raise ValueError("write a header as 'Name: value'")
        return {name.strip(): text.strip() for name, _, text in pairs}
