"""The simulated API."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from toolwalk.planning.small_forms import result_form
from toolwalk.planning.wording import field_name, summary
from toolwalk.records import Message, Scenario, Schema, Tool, ToolCall
from toolwalk.records.calls import answered_calls
from toolwalk.records.schemas import closed_object, leaves
from toolwalk.store.journal import JournalledModel


class ToolAgent:
    """Makes up results that fit a tool's output schema.

    Set `style` or override `respond`. `self.model`, `self.scenario` and `self.tools` (by name,
    completed) are there to use.
    """

    style = ""

    def __init__(
        self, *, model: JournalledModel, tools: Mapping[str, Tool], scenario: Scenario, today: date
    ) -> None:
        self.model = model
        self.tools = tools
        self.scenario = scenario
        self._today = today

    async def respond(self, call: ToolCall, messages: Sequence[Message]) -> Any:
        """The result, as text or any JSON value. Only calls that obey their schema get here."""
        tool = self.tools[call.name]
        returns = tool.returns or {"type": "object"}
        # Providers take only an object as a structured reply.
        wrapped = returns.get("type") != "object"
        schema = closed_object(result=returns) if wrapped else _with_required_fields(returns)
        if self.model.small:
            schema = result_form(schema, self._today)
            fields = [field_name(path) for path, _ in leaves(schema)]
            prompt = self.model.prompt(
                "tool", call=call, summary=summary(tool), fields=fields, style=self.style
            )
        else:
            prompt = self.model.prompt(
                "tool",
                scenario=self.scenario,
                today=self._today,
                style=self.style,
                history=answered_calls(messages),
                tool=tool,
                schema=schema,
                call=call,
                needed=self._outputs_needed_from(tool),
            )
        result = await self.model.ask(prompt, schema, name="tool_result", temperature=0.5)
        return result["result"] if wrapped else result

    def _outputs_needed_from(self, tool: Tool) -> list[str]:
        links = (step.link for request in self.scenario.requests for step in request.steps)
        return sorted({link.output for link in links if link and link.source == tool.name})


def _with_required_fields(returns: Schema) -> Schema:
    """Where a definition marks no output as required, `{}` would otherwise do."""
    if "required" in returns or not returns.get("properties"):
        return returns
    return returns | {"required": list(returns["properties"])}
