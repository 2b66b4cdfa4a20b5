"""The simulated API."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from toolwalk.agents.result_schema import left_empty, result_schema
from toolwalk.agents.world import Event, World
from toolwalk.planning.small_forms import result_form
from toolwalk.records import Message, Scenario, Tool, ToolCall, jsontext
from toolwalk.records.calls import Example, answered_calls
from toolwalk.records.schemas import closed_object, inlined, leaves, violations
from toolwalk.records.wording import field_name, summary
from toolwalk.store.journal import JournalledModel

_LONGEST_EXAMPLES = 2048


class ToolAgent:
    """Makes up results that fit a tool's output schema.

    Set `style` or override `respond`. `self.model`, `self.scenario` and `self.tools` (by name,
    completed) are there to use.
    """

    style = ""

    def __init__(
        self,
        *,
        model: JournalledModel,
        tools: Mapping[str, Tool],
        scenario: Scenario,
        examples: Mapping[str, Sequence[Example]],
        policy: str = "",
        consistent: bool = True,
    ) -> None:
        self.model = model
        self.tools = tools
        self.scenario = scenario
        self._examples = examples
        self._policy = policy
        self._consistent = consistent
        self._made: dict[str, Any] = {}  # by call, before a subclass has reshaped them

    async def respond(self, call: ToolCall, messages: Sequence[Message]) -> Any:
        """The result, as text or any JSON value. Only calls that obey their schema get here."""
        tool, arguments = self.tools[call.name], call.arguments_object()
        if not self._consistent:
            return await self._simulate(call, messages, [])
        world = World(self._events(messages))
        if (result := world.settled_result(tool, arguments)) is None:
            links = (link for step in self.scenario.steps for link in step.links)
            needed = sorted({link.output for link in links if link.source == tool.name})
            result = await self._simulate(call, messages, needed)
            reconciled = world.reconciled(tool, arguments, result)
            if reconciled != result and not violations(reconciled, tool.returns or {}):
                result = reconciled
        self._made[call.id] = result
        return result

    def _events(self, messages: Sequence[Message]) -> list[Event]:
        events = []
        for call, message in answered_calls(messages):
            if not message.is_error and call.name in self.tools:
                result = self._made.get(call.id, message.content)
                if call.id not in self._made:
                    with suppress(ValueError):
                        result = jsontext.loads(result)
                events.append((self.tools[call.name], call.arguments_object(), result))
        return events

    async def _simulate(
        self, call: ToolCall, messages: Sequence[Message], needed: list[str]
    ) -> Any:
        tool = self.tools[call.name]
        returns = result_schema(inlined(tool.returns or {"type": "object"}), needed)
        # Providers take only an object as a structured reply.
        wrapped = returns.get("type") != "object"
        schema = closed_object(result=returns) if wrapped else returns
        if self.model.small:
            today = self.scenario.today
            schema = result_form(schema, date.fromisoformat(today) if today else None)
            fields = [field_name(path) for path, _ in leaves(schema)]
            prompt = self.model.prompt(
                "tool", call=call, summary=summary(tool), fields=fields, style=self.style
            )
        else:
            prompt = self.model.prompt(
                "tool",
                scenario=self.scenario,
                policy=self._policy,
                style=self.style,
                history=answered_calls(messages),
                tool=tool,
                schema=schema,
                examples=_fitting(self._examples.get(tool.name, ())),
                call=call,
                needed=needed,
            )

        def unwrapped(reply: Any) -> Any:
            return reply["result"] if wrapped else reply

        reply = await self.model.ask(
            prompt,
            schema,
            name="tool_result",
            temperature=0.5,
            check=lambda reply: left_empty(unwrapped(reply), returns, needed),
        )
        return unwrapped(reply)


def _fitting(examples: Sequence[Example]) -> list[str]:
    """As StableToolBench does: the last go until the rest fit, and one that does not is cut."""
    lines = [" ".join(f"{e.arguments} returned {e.result}".split()) for e in examples]
    while len(lines) > 1 and sum(map(len, lines)) > _LONGEST_EXAMPLES:
        lines.pop()
    return [line[:_LONGEST_EXAMPLES] for line in lines]
