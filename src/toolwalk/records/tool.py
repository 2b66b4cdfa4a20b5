"""A tool definition."""

from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

ROUTE = "x-toolwalk-route"  # where a reader leaves the route in a definition


@dataclass(frozen=True, slots=True)
class Tool:
    """`parameters` and `returns` are JSON Schemas; `returns` is None where the source has none."""

    name: str
    description: str
    parameters: Schema
    returns: Schema | None = None
    original_name: str | None = None  # set where `name` had to change
    read_only: bool | None = None  # None: the source does not say
    route: dict[str, Any] | None = None  # how an HTTP API is called

    def as_openai(self) -> dict[str, Any]:
        function = {
            "name": self.name,
            "description": self.description,
            "parameters": self.parameters,
        }
        return {"type": "function", "function": function}
