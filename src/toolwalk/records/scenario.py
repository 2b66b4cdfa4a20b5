"""The plan behind a synthesized conversation, which the assistant never sees."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Link:
    """Field `output` of an earlier result of tool `source` feeds parameter `input`."""

    source: str
    output: str
    input: str


@dataclass(frozen=True, slots=True)
class Step:
    tool: str
    link: Link | None = None


Chain = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Request:
    """One thing that the user will ask for, and the steps that carry it out."""

    text: str
    steps: Chain
    values: tuple[str, ...] = ()  # those that the user has to say, where the plan fixes them


@dataclass(frozen=True, slots=True)
class Scenario:
    persona: str
    goal: str
    requests: tuple[Request, ...]
