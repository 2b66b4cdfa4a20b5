"""The frozen records that every other package passes around, and the error types."""

from toolwalk.records.conversation import Message, Source, ToolCall, Trajectory
from toolwalk.records.errors import (
    BudgetSpent,
    InputError,
    ModelError,
    ReplyError,
    RunError,
    ToolwalkError,
    ToolwalkWarning,
)
from toolwalk.records.scenario import Chain, Given, Kind, Link, Request, Scenario, Step
from toolwalk.records.tool import Schema, Tool
from toolwalk.records.verdict import Attempt, Finding, Outcome, Reason, Verdict

__all__ = [
    "Attempt",
    "BudgetSpent",
    "Chain",
    "Finding",
    "Given",
    "InputError",
    "Kind",
    "Link",
    "Message",
    "ModelError",
    "Outcome",
    "Reason",
    "ReplyError",
    "Request",
    "RunError",
    "Scenario",
    "Schema",
    "Source",
    "Step",
    "Tool",
    "ToolCall",
    "ToolwalkError",
    "ToolwalkWarning",
    "Trajectory",
    "Verdict",
]
