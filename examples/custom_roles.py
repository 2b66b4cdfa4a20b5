"""Change each of the three roles by subclassing it.

Usage: python examples/custom_roles.py [MODEL [EMBEDDER]]
"""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from toolwalk import AssistantAgent, Message, Synthesizer, ToolAgent, ToolCall, UserAgent


class HurriedUser(UserAgent):
    style = "Terse. Gives a detail only when asked for it."

    async def respond(self, messages: Sequence[Message]) -> str | None:
        said = await super().respond(messages)
        return said and said.rstrip(".")  # None ends the conversation


class SigningAssistant(AssistantAgent):
    async def respond(self, messages: Sequence[Message]) -> Message:
        turn = await super().respond(messages)
        return turn if turn.tool_calls else replace(turn, content=f"{turn.content}\n- Acme Travel")


class EnvelopeTools(ToolAgent):
    """Wraps each simulated result as our own API does."""

    async def respond(self, call: ToolCall, messages: Sequence[Message]) -> Any:
        return {"ok": True, "data": await super().respond(call, messages)}


def synthesizer(model: str = "local", embedder: str = "local") -> Synthesizer:
    return Synthesizer(
        model=model,
        embedder=embedder,
        user=HurriedUser,
        assistant=SigningAssistant,
        tool=EnvelopeTools,
    )


if __name__ == "__main__":
    result = asyncio.run(synthesizer(*sys.argv[1:]).graph.ainvoke({"index": 0}))
    for message in result["trajectory"].messages:
        print(f"{message.role}:", message.content, *(call.name for call in message.tool_calls))
    print(result["status"])
