"""Turn tool definitions into judged, loss-masked tool-use conversations for fine-tuning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
    from toolwalk.catalog import Catalog
    from toolwalk.models.settings import Model
    from toolwalk.orchestration.filtering import Filter
    from toolwalk.orchestration.run import Run
    from toolwalk.orchestration.synthesizer import Synthesizer
    from toolwalk.records import (
        Attempt,
        Finding,
        InputError,
        Message,
        ModelError,
        Reason,
        RunError,
        Tool,
        ToolCall,
        ToolwalkError,
        ToolwalkWarning,
        Trajectory,
        Verdict,
    )

__version__ = "0.1.0"
__all__ = [
    "AssistantAgent",
    "Attempt",
    "Catalog",
    "Filter",
    "Finding",
    "InputError",
    "Message",
    "Model",
    "ModelError",
    "Reason",
    "Run",
    "RunError",
    "Synthesizer",
    "Tool",
    "ToolAgent",
    "ToolCall",
    "ToolwalkError",
    "ToolwalkWarning",
    "Trajectory",
    "UserAgent",
    "Verdict",
]

# Names load on first use, so that the command line starts at once. The rest are in `records`.
_HOMES = {
    "AssistantAgent": "agents",
    "Catalog": "catalog",
    "Filter": "orchestration.filtering",
    "Model": "models.settings",
    "Run": "orchestration.run",
    "Synthesizer": "orchestration.synthesizer",
    "ToolAgent": "agents",
    "UserAgent": "agents",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would let every misspelt name through

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'toolwalk' has no attribute '{name}'")
        return getattr(import_module(f"toolwalk.{_HOMES.get(name, 'records')}"), name)
