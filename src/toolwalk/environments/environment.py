"""StableToolBench's order: the cache, then the real tool, then examples to simulate from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from toolwalk.environments.answers import Unavailable
from toolwalk.environments.cache import ResponseCache, key_of
from toolwalk.environments.real_tools import RealTools
from toolwalk.models.waiting import Locks
from toolwalk.records import Source, Tool
from toolwalk.records.calls import Example, reads_as_error
from toolwalk.records.log import log_event


@dataclass(frozen=True, slots=True)
class Found:
    source: Source
    text: str | None = None  # None: it is to be simulated
    is_error: bool = False
    examples: tuple[Example, ...] = ()


class Environment:
    def __init__(self, tools: RealTools, cache: ResponseCache) -> None:
        self.tools = tools
        self.cache = cache
        self._locks = Locks()

    async def find(
        self, tool: Tool, arguments: dict[str, Any], earlier: Sequence[tuple[Tool, Source | None]]
    ) -> Found:
        """`earlier` has the calls that have worked in this conversation."""
        writes = {source for other, source in earlier if self.tools.writes(other)}
        if writes - {"real"}:  # neither the cache nor the real tool knows of that write
            return self.to_simulate(tool, "simulated")
        if writes or self.tools.writes(tool):
            return await self._from_real_tool(tool, arguments)
        async with self._locks[tool.name, key_of(arguments)]:
            if (text := self.cache.get(tool, arguments, simulated_too=False)) is not None:
                return Found("cache", text, reads_as_error(text))
            found = await self._from_real_tool(tool, arguments)
            if found.text is not None and not found.is_error:
                self.cache.put(tool, arguments, found.text, "real")
            return found

    def to_simulate(self, tool: Tool, source: Source) -> Found:
        return Found(source, examples=self.cache.examples(tool))

    async def close(self) -> None:
        await self.tools.close()
        self.cache.close()

    async def _from_real_tool(self, tool: Tool, arguments: dict[str, Any]) -> Found:
        if not self.tools.runs(tool):
            return self.to_simulate(tool, "simulated")
        try:
            answer = await self.tools.call(tool, arguments)
        except Unavailable as problem:
            log_event("fallback", tool=tool.name, problem=str(problem))
            return self.to_simulate(tool, "fallback")
        return Found("real", answer.text, answer.is_error or reads_as_error(answer.text))
