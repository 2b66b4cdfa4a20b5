"""`POST /virtual`, as StableToolBench's clients send it."""

import hmac
import ipaddress
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

from toolwalk.environments.cache import ResponseCache
from toolwalk.environments.toolbench import api_name
from toolwalk.files.rows import is_too_deep
from toolwalk.orchestration.virtual_api import PARSE_ERROR, Reply, VirtualApi, failure
from toolwalk.records import ReplyError, ToolwalkError, jsontext
from toolwalk.server.directory import Directory, undescribed

_LARGEST_REQUEST = 2**20
_TEXT_FIELDS = ("category", "tool_name", "api_name", "strip", "toolbench_key")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def application(
    api: VirtualApi, directory: Directory, cache: ResponseCache, token: str | None
) -> web.Application:
    async def virtual(request: web.Request) -> web.Response:
        if not token and _is_from_a_web_page(request):
            return _respond({"detail": "Requests from web pages need a token."}, 403)
        try:
            body = jsontext.loads((await request.read()).decode("utf-8-sig"))
        except ValueError:
            body = None
        if token and not _has_token(request, body, token):
            return _respond({"detail": "Send the token as toolbench_key."}, 401)
        if problem := _problem_with(body):
            return _respond({"detail": problem}, 422)
        try:
            return _respond(await answer(body))
        except ReplyError:
            return _respond(failure("Failed to generate fake response"))
        except ToolwalkError as error:
            return _respond(failure(f"The simulator cannot answer: {error}"), 503)

    async def answer(body: dict[str, Any]) -> Reply:
        name = api_name(body["category"], body["tool_name"], body["api_name"])
        if name.api == "chat_with_user":
            return {"error": "", "response": "Chat with user."}
        if (arguments := _arguments(body["tool_input"])) is None:
            return failure(PARSE_ERROR)
        if not (tool := directory.find(name)):
            tool = undescribed(name)
            is_cached = cache.examples(tool) or cache.get(tool, arguments, simulated_too=True)
            if not (directory.is_empty or is_cached):
                return failure(f"There is no API {name.api} of {name.bare_tool}.")
        return await api.reply(tool, arguments)

    app = web.Application(client_max_size=_LARGEST_REQUEST)
    app.router.add_post("/virtual", virtual)
    return app


def _respond(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=jsontext.encode(value), status=status, content_type="application/json")


def _is_from_a_web_page(request: web.Request) -> bool:
    """A page can reach loopback, under its own name too, and would spend the user's money."""
    try:
        return "Origin" in request.headers or not is_loopback(
            urlsplit(f"//{request.host}").hostname or ""
        )
    except ValueError:
        return True


def _has_token(request: web.Request, body: Any, token: str) -> bool:
    offered = (
        request.headers.get("Authorization", "").removeprefix("Bearer "),
        request.headers.get("toolbench_key"),
        isinstance(body, dict) and body.get("toolbench_key"),
    )
    return any(
        isinstance(key, str) and hmac.compare_digest(key.encode(errors="replace"), token.encode())
        for key in offered
    )


def _problem_with(body: Any) -> str | None:
    if not isinstance(body, dict) or is_too_deep(body):
        return "The body should be a JSON object, nested no deeper than 64 levels."
    if missing := [name for name in _TEXT_FIELDS if not isinstance(body.get(name), str)]:
        return f"{missing[0]} is required, as a string."
    if not isinstance(body.get("tool_input"), str | dict):
        return "tool_input is required, as a string or an object."
    return None


def _arguments(written: str | dict[str, Any]) -> dict[str, Any] | None:
    try:
        value = jsontext.loads(written or "{}") if isinstance(written, str) else written
    except ValueError:
        return None
    return value if isinstance(value, dict) and not is_too_deep(value) else None
