"""What the filters say of a trajectory. Verdicts stand beside it and never change it."""

from dataclasses import dataclass
from typing import Literal

from toolwalk.records.conversation import Message, Trajectory

Outcome = Literal["accepted", "rejected", "unjudged", "failed"]


@dataclass(frozen=True, slots=True)
class Reason:
    """`code` is for counting and `detail` for reading."""

    code: str
    detail: str

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault that a check found in the assistant message at index `message`."""

    message: int
    code: str
    detail: str


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether the assistant message at index `message` is trained on."""

    message: int
    train: bool
    reasons: tuple[Reason, ...]
    by: Literal["rule", "model", "import", "person"]
    repair: Message | None = None  # an answer that passed, in place of a masked one


@dataclass(frozen=True, slots=True)
class Attempt:
    """How one sample ended. `reasons` explain `status`; `verdicts` are on single turns."""

    index: int
    status: Outcome
    reasons: tuple[Reason, ...]
    trajectory: Trajectory
    verdicts: tuple[Verdict, ...] = ()

    def trained_turns(self) -> frozenset[int]:
        """Indexes of the messages that carry loss: none unless the attempt was accepted."""
        if self.status != "accepted":
            return frozenset()
        return frozenset(verdict.message for verdict in self.verdicts if verdict.train)
