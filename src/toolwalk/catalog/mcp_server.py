"""The tools of a live MCP server: `mcp:COMMAND ARGUMENTS` or `mcp:URL`."""

import asyncio
import shlex
import tempfile
from typing import Any, TextIO
from urllib.parse import urlsplit

from toolwalk.models.waiting import run_to_end
from toolwalk.records import InputError

PREFIX = "mcp:"

_SECONDS = 60
_MOST_PAGES = 1000


def listed_tools(source: str) -> list[Any]:
    address = source.removeprefix(PREFIX).strip()
    is_url = address.startswith(("http://", "https://"))
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        try:
            return run_to_end(_list(address, is_url, complaints))
        except ImportError:
            raise InputError("A live MCP server needs: pip install 'toolwalk[mcp]'") from None
        except Exception as error:  # the SDK and its transports have many types
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            complaints.seek(0)
            said = complaints.read().strip().rpartition("\n")[2][:300]
            # Arguments and queries often hold keys.
            name = urlsplit(address).hostname if is_url else address.partition(" ")[0]
            problem = f"no answer in {_SECONDS} s" if isinstance(cause, TimeoutError) else cause
            raise InputError(f"MCP server {name}: {problem}. {said}".strip()) from error


async def _list(address: str, is_url: bool, complaints: TextIO) -> list[Any]:
    import mcp

    server: Any = address
    if not is_url:
        command, *arguments = shlex.split(address)
        launch = mcp.StdioServerParameters(command=command, args=arguments)
        server = mcp.stdio_client(launch, complaints)
    tools, cursor = [], None
    async with asyncio.timeout(_SECONDS), mcp.Client(server) as client:
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += [
                t.model_dump(mode="json", by_alias=True, exclude_none=True) for t in page.tools
            ]
            if not (cursor := page.next_cursor):
                return tools
    raise ValueError(f"its list goes on past the limit of {_MOST_PAGES} pages")
