"""What can be asked of an export."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from toolwalk.models.settings import UserSettings


class ExportOptions(UserSettings):
    tokenizer: Any = None
    chat_template: Path | None = None
    template_options: dict[str, Any] = Field(default_factory=dict)
    reasoning: Literal["keep", "drop"] = "keep"
    max_length: int | None = Field(default=None, ge=1)
    validation: float = Field(default=0, ge=0, lt=1)
    turn_mask: bool = True
    dry_run: bool = False
