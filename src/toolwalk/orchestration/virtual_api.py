"""StableToolBench's virtual API: every call gets `{"error", "response"}`, the same each time."""

from collections.abc import Callable
from typing import Any

from toolwalk.agents import ToolAgent
from toolwalk.environments.cache import key_of
from toolwalk.environments.environment import Environment
from toolwalk.environments.toolbench import name_of
from toolwalk.models.waiting import Locks
from toolwalk.records import Scenario, Tool, ToolCall, jsontext
from toolwalk.records.call_text import as_text
from toolwalk.records.calls import Example
from toolwalk.store.journal import JournalledModel

Reply = dict[str, Any]

PARSE_ERROR = "Tool input parse error...\n"


def failure(error: str) -> Reply:
    return {"error": error, "response": ""}


class VirtualApi:
    def __init__(
        self, environment: Environment, simulator: Callable[[], JournalledModel] | None
    ) -> None:
        self._environment = environment
        self._simulator = simulator
        self._locks = Locks()

    async def reply(self, tool: Tool, arguments: Any) -> Reply:
        """Raise ReplyError if the simulator gives nothing usable."""
        cache, tools = self._environment.cache, self._environment.tools
        is_real_write = tools.runs(tool) and tools.writes(tool)
        async with self._locks[tool.name, key_of(arguments)]:
            text = None if is_real_write else cache.get(tool, arguments, simulated_too=True)
            if text is not None:
                return _reply(tool, text)
            found = await self._environment.find(tool, arguments, ())
            if found.text is not None:
                is_bare_error = found.is_error and not name_of(tool)
                return failure(found.text) if is_bare_error else _reply(tool, found.text)
            if self._simulator is None:
                return failure("No reply is cached for this call, and there is no model to ask.")
            response = await _simulated(tool, arguments, found.examples, self._simulator())
            text = jsontext.dumps(
                {"error": "", "response": response} if name_of(tool) else response
            )
            cache.put(tool, arguments, text, "simulated")
            # Another process may have got there first.
            return _reply(tool, cache.get(tool, arguments, simulated_too=True) or text)


def _reply(tool: Tool, text: str) -> Reply:
    """ToolBench's results are stored as whole replies, and others bare."""
    try:
        value = jsontext.loads(text)
    except ValueError:
        value = text
    is_whole = name_of(tool) and isinstance(value, dict) and "response" in value
    return value if is_whole else {"error": "", "response": value}


async def _simulated(
    tool: Tool, arguments: Any, examples: tuple[Example, ...], model: JournalledModel
) -> Any:
    bare = [Example(e.arguments, as_text(_reply(tool, e.result)["response"])) for e in examples]
    agent = ToolAgent(
        model=model,
        tools={tool.name: tool},
        scenario=Scenario("", "", ()),
        examples={tool.name: bare},
        consistent=False,
    )
    return await agent.respond(ToolCall("", tool.name, jsontext.dumps(arguments)), ())
