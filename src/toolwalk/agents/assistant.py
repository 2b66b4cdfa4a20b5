"""The role whose turns are trained. It sees the tools and the conversation, never the plan."""

from collections.abc import Sequence
from dataclasses import replace

from toolwalk.agents.prompted_tools import prompted_turn
from toolwalk.agents.small_assistant import small_turn
from toolwalk.records import Message, Tool
from toolwalk.store.journal import JournalledModel


class AssistantAgent:
    """Reasons, then asks, calls or answers.

    Set `style`, which joins the system prompt of the sample, or override `respond`.
    `self.model` and `self.tools` are there to use.
    """

    style = ""

    def __init__(
        self,
        *,
        model: JournalledModel,
        tools: Sequence[Tool],
        today: str = "",
        policy: str = "",
        prompt_reasoning: bool = False,
    ) -> None:
        self.model = model
        self.tools = tools
        self._today = today
        self._policy = policy
        self._prompt_reasoning = prompt_reasoning

    def system_prompt(self) -> str:
        """The first message of the conversation, or "" for none."""
        if self._policy:
            return f"{self._policy}\n\n{self.style}".strip()
        messages = self.model.prompt("assistant", today=self._today, style=self.style)
        return "\n\n".join(message.content for message in messages)

    async def respond(self, messages: Sequence[Message]) -> Message:
        """The next assistant message. Its calls get their ids afterwards."""
        if self.model.small:
            return await small_turn(messages, self.tools, self.model)
        if self.model.prompted_tools:
            return await prompted_turn(messages, self.tools, self.model)
        if self._prompt_reasoning:
            messages = self._asking_to_reason(messages)
        return await self.model.chat(messages, self.tools)

    def _asking_to_reason(self, messages: Sequence[Message]) -> list[Message]:
        # Earlier turns show their reasoning, or the model would copy them and stop giving any.
        request = self.model.prompt("assistant_reasoning")[0].content
        rules = [m.content for m in messages if m.role == "system"]
        return [
            Message("system", "\n\n".join([*rules, request])),
            *(
                replace(m, content=f"<think>{m.reasoning}</think>\n{m.content}", reasoning="")
                if m.reasoning
                else m
                for m in messages
                if m.role != "system"
            ),
        ]
