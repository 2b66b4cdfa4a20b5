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
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        try:
            return run_to_end(_list(source, complaints))
        except ImportError:
            raise InputError("A live MCP server needs: pip install 'toolwalk[mcp]'") from None
        except Exception as error:  # the SDK and its transports have many types
            cause = first_cause(error)
            complaints.seek(0)
            said = complaints.read().strip().rpartition("\n")[2][:300]
            address = source.removeprefix(PREFIX).strip()
            # Arguments and queries often hold keys.
            name = urlsplit(address).hostname if _is_url(address) else address.partition(" ")[0]
            problem = f"no answer in {_SECONDS} s" if isinstance(cause, TimeoutError) else cause
            raise InputError(f"MCP server {name}: {problem}. {said}".strip()) from error


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def client_for(source: str, complaints: TextIO) -> Any:
    """It connects when entered."""
    import mcp

    address = source.removeprefix(PREFIX).strip()
    if _is_url(address):
        return mcp.Client(address)
    command, *arguments = shlex.split(address)
    launch = mcp.StdioServerParameters(command=command, args=arguments)
    return mcp.Client(mcp.stdio_client(launch, complaints))


def _is_url(address: str) -> bool:
    return address.startswith(("http://", "https://"))


async def _list(source: str, complaints: TextIO) -> list[Any]:
    tools, cursor = [], None
    async with asyncio.timeout(_SECONDS), client_for(source, complaints) as client:
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += [
                t.model_dump(mode="json", by_alias=True, exclude_none=True) for t in page.tools
            ]
            if not (cursor := page.next_cursor):
                return tools
    raise ValueError(f"its list goes on past the limit of {_MOST_PAGES} pages")
