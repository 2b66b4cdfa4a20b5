"""All that is settled about a sample before its first message."""

from dataclasses import dataclass, field

from toolwalk.planning.seeds import Seeds
from toolwalk.records import Request, Scenario, Tool


@dataclass(frozen=True, slots=True)
class Plan:
    outline: tuple[Request, ...]
    offered: tuple[Tool, ...]  # as the user wrote them
    completed: dict[str, Tool]  # those that the outline calls
    policy: str = ""
    language: str = ""
    seeds: Seeds = field(default_factory=Seeds)
    scenario: Scenario | None = None  # None: the planner has yet to write it
