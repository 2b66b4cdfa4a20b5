"""What a real tool can come back with."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    is_error: bool = False  # the tool's own word on the call, which the assistant should see


class Unavailable(Exception):
    """The tool said nothing about the call: it is down, slow, or refuses the credentials."""
