"""What every chat model takes and gives, whatever is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from toolwalk.models.settings import Price
from toolwalk.records import Message, Schema, Tool


@dataclass(frozen=True, slots=True)
class ChatRequest:
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    schema: Schema | None = None
    schema_name: str = "reply"
    temperature: float | None = None  # a hint, taken only by small models
    max_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass(frozen=True, slots=True)
class ChatReply:
    message: Message
    usage: Usage


PROBE = ChatRequest((Message("user", "Reply with the word OK."),), max_tokens=16)


async def _nothing() -> None:
    pass


@dataclass(frozen=True, slots=True)
class Call:
    seed: int
    lane: int = 0  # requests of one lane go to one server
    # Awaited before a request that may have been billed is sent again.
    lost: Callable[[], Awaitable[None]] = _nothing


class ChatModel(ABC):
    name: str
    identity: dict[str, Any]  # what decides its replies; a run refuses a change to it
    location: str = ""  # where it is served, without credentials
    small: bool = False
    prompted_tools: bool = False
    embedded: bool = False
    price: Price | None = None
    output_limit: int | None = None  # its own, for requests that set none
    takes_limit: bool = True  # whether a request can set one
    quirks: set[str]  # what its server turned out to refuse or demand

    def share_rates(self, processes: int) -> None:  # noqa: B027 - most have none
        """Keep to a share of the rate limits, as one of so many processes."""

    async def start(self) -> None:  # noqa: B027 - most have nothing to load
        pass

    @abstractmethod
    async def complete(self, request: ChatRequest, call: Call) -> ChatReply:
        """Raise ReplyError if this request cannot be served, ModelError if none can."""

    @abstractmethod
    async def close(self) -> None: ...
