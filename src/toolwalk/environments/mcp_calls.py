"""Calling the tools of an MCP server over one connection."""

import asyncio
import tempfile
from contextlib import suppress
from typing import Any

from toolwalk.catalog.mcp_server import client_for, first_cause
from toolwalk.environments.answers import Answer, Unavailable
from toolwalk.models.waiting import cancel_all
from toolwalk.records import jsontext

_PROTOCOL_CODES = range(-32768, -31999)  # JSON-RPC's own; a server may use any others
_ABOUT_THE_CALL = (-32602, -32002)  # invalid parameters, and no such resource
_INTERNAL_ERROR = -32603


class McpServer:
    def __init__(self, source: str) -> None:
        self._source = source
        self._holder: asyncio.Task[None] | None = None
        self._connected = asyncio.Event()
        self._client: Any = None

    async def call(self, name: str, arguments: dict[str, Any]) -> Answer:
        if self._holder is None or self._holder.done():
            self._connected = asyncio.Event()
            self._holder = asyncio.create_task(self._hold(self._connected))
        holder = self._holder
        await self._connected.wait()
        if self._client is None:
            raise Unavailable("cannot connect")
        try:
            result = await self._client.call_tool(name, arguments)
        except Exception as error:  # noqa: BLE001 - the SDK and its transports have many types
            cause = first_cause(error)
            code = getattr(cause, "code", None)
            if code in _ABOUT_THE_CALL or (isinstance(code, int) and code not in _PROTOCOL_CODES):
                return Answer(jsontext.dumps({"error": str(cause)}), is_error=True)
            if code != _INTERNAL_ERROR:
                await cancel_all([holder])  # the next call connects afresh
            raise Unavailable(type(cause).__name__) from None
        texts = [part.text for part in result.content if part.type == "text"]
        if result.structured_content is not None and not result.is_error:
            return Answer(jsontext.dumps(result.structured_content))
        return Answer("\n".join(texts), bool(result.is_error))

    async def _hold(self, connected: asyncio.Event) -> None:
        """The SDK's connection has to be opened and closed by one task."""
        try:
            with tempfile.TemporaryFile("w+") as complaints, suppress(Exception):
                async with client_for(self._source, complaints) as self._client:
                    connected.set()
                    await asyncio.Event().wait()
        finally:
            self._client = None
            connected.set()

    async def close(self) -> None:
        await cancel_all([self._holder] if self._holder else [])
