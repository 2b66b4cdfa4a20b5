"""What every chat model takes and gives, whatever is behind it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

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


class ChatModel(ABC):
    name: str
    identity: dict[str, Any]  # what decides its replies; a run refuses a change to it
    location: str = ""  # where it is served, without credentials
    small: bool = False
    prompted_tools: bool = False
    embedded: bool = False

    async def start(self) -> None:  # noqa: B027 - most have nothing to load
        pass

    @abstractmethod
    async def complete(self, request: ChatRequest, seed: int) -> ChatReply:
        """Raise ReplyError if this request cannot be served, ModelError if none can."""

    @abstractmethod
    async def close(self) -> None: ...
