"""What the graph takes, holds and gives."""

import operator
from typing import Annotated, Any, TypedDict

from toolwalk.records import Finding, Message, Outcome, Reason, Scenario, Trajectory, Verdict


class Input(TypedDict):
    index: int


class Output(Input):
    status: Outcome
    reasons: tuple[Reason, ...]
    trajectory: Trajectory
    verdicts: tuple[Verdict, ...]


class State(Output):
    scenario: Scenario
    messages: Annotated[tuple[Message, ...], operator.add]
    findings: tuple[Finding, ...]
    players: Any  # this conversation's agents; never streamed
