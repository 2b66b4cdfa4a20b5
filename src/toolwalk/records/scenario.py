"""The plan behind a synthesized conversation, which the assistant never sees."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "plain",
    "withheld",
    "prerequisite",
    "parallel",
    "unavailable",
    "change_of_mind",
    "failure",
    "refusal",
    "confirmation",
]


@dataclass(frozen=True, slots=True)
class Link:
    """Field `output` of an earlier result of tool `source` feeds parameter `input`."""

    source: str
    output: str
    input: str


@dataclass(frozen=True, slots=True)
class Step:
    tool: str
    links: tuple[Link, ...] = ()


Chain = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Given:
    """A value that comes from the user."""

    tool: str
    parameter: str
    value: str


@dataclass(frozen=True, slots=True)
class Request:
    """One thing that the user will ask for, and the steps that carry it out."""

    text: str
    steps: Chain
    kind: Kind = "plain"
    values: tuple[Given, ...] = ()
    withheld: Given | None = None  # not in `text`: it is said only when asked for

    @property
    def is_declined(self) -> bool:
        """Whether the right answer is no."""
        return self.kind in ("unavailable", "refusal")


@dataclass(frozen=True, slots=True)
class Scenario:
    persona: str
    goal: str
    requests: tuple[Request, ...]
    today: str = ""
    language: str = ""

    @property
    def kind(self) -> Kind:
        return next((request.kind for request in self.requests if request.kind != "plain"), "plain")

    @property
    def steps(self) -> Chain:
        """Those that should be taken."""
        return tuple(step for r in self.requests if not r.is_declined for step in r.steps)
