"""The tools that may really run, each behind its own back end."""

import asyncio
from typing import TYPE_CHECKING, Any

from toolwalk.catalog import Catalog
from toolwalk.environments.answers import Answer, Unavailable
from toolwalk.environments.mcp_calls import McpServer
from toolwalk.environments.settings import RealSettings
from toolwalk.environments.toolbench import name_of, usable_reply
from toolwalk.records import InputError, Tool, jsontext
from toolwalk.records.effects import reads

if TYPE_CHECKING:
    from toolwalk.environments.http_calls import HttpApi


class RealTools:
    def __init__(self, catalog: Catalog | None, settings: RealSettings) -> None:
        self._catalog = catalog
        self._settings = settings
        self._servers: dict[str, McpServer] = {}
        self._api: HttpApi | None = None
        if settings.api_url:
            from toolwalk.environments import http_calls

            self._api = http_calls.HttpApi(
                settings.api_url, settings.api_headers, settings.max_result_bytes
            )
        self._reads = {self._named(name) for name in settings.real_read}
        self._writes = {self._named(name) for name in settings.real_write}
        self.enabled = bool(settings.real or self._reads or self._writes)
        if self._api and not self.enabled:
            raise InputError("An API's URL is used only with --real, --real-read or --real-write")
        if self.enabled and catalog and not any(map(self.runs, catalog)):
            raise InputError(
                "No tool can really run. It takes a Python function, an mcp: server, or OpenAPI "
                "with --api-url; and a tool that is not marked read-only has to be named, with "
                "--real-read or --real-write."
            )

    def runs(self, tool: Tool) -> bool:
        is_named = tool.name in self._reads or tool.name in self._writes
        return bool(is_named or (self._settings.real and tool.read_only)) and self._can_run(tool)

    def writes(self, tool: Tool) -> bool:
        if tool.name in self._writes:
            return True
        return not (tool.name in self._reads or reads(tool))

    async def call(self, tool: Tool, arguments: dict[str, Any]) -> Answer:
        """Raise Unavailable if the tool says nothing about the call."""
        try:
            async with asyncio.timeout(self._settings.tool_timeout):
                answer = await self._call(tool, arguments)
        except TimeoutError:
            raise Unavailable(f"no answer in {self._settings.tool_timeout:g} s") from None
        data = answer.text.encode(errors="replace")
        if len(data) > self._settings.max_result_bytes:
            raise Unavailable(f"the result is over {self._settings.max_result_bytes:,} bytes")
        return Answer(data.decode(), answer.is_error)

    async def close(self) -> None:
        for server in self._servers.values():
            await server.close()
        self._servers.clear()
        if self._api:
            await self._api.close()

    async def _call(self, tool: Tool, arguments: dict[str, Any]) -> Answer:
        origin = self._catalog.origin_of(tool) if self._catalog else None
        if isinstance(origin, str):
            server = self._servers.setdefault(origin, McpServer(origin))
            return await server.call(tool.original_name or tool.name, arguments)
        if origin is not None:
            from toolwalk.environments.python_calls import call_python

            return await call_python(origin, arguments)
        assert self._api
        assert tool.route
        if not (name := name_of(tool)):
            return await self._api.call(tool.route, arguments)
        request = {"category": name.category, "tool_name": name.bare_tool, "api_name": name.api}
        key = self._settings.api_headers.get("toolbench_key", "")
        request |= {"tool_input": jsontext.dumps(arguments), "strip": "", "toolbench_key": key}
        return usable_reply(*await self._api.send("POST", json=request))

    def _can_run(self, tool: Tool) -> bool:
        return bool((self._catalog and self._catalog.origin_of(tool)) or (self._api and tool.route))

    def _named(self, name: str) -> str:
        tools = self._catalog or ()
        tool = next((tool for tool in tools if name in (tool.name, tool.original_name)), None)
        if tool is None:
            raise InputError(f"There is no tool '{name}' to run")
        if not self._can_run(tool):
            how = "give --api-url" if tool.route else "it is only a definition"
            raise InputError(f"The tool '{name}' cannot really run: {how}")
        return tool.name
