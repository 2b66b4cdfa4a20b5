"""The `openai` SDK's client, on aiohttp, with as little work per request as it allows."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai
from openai._models import FinalRequestOptions
from yarl import URL

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LEFT_TO_AIOHTTP = ("host", "content-length", "accept-encoding", "connection")


class Client(openai.AsyncOpenAI):
    """It belongs to the running event loop, and leaves retries and timeouts to its caller.

    Only the body differs between the requests to a path, so the rest is worked out once.
    """

    def __init__(self, base_url: str, key: str, headers: Mapping[str, str]) -> None:
        url = URL(base_url)
        if login := aiohttp.BasicAuth.from_url(url):
            headers = {**headers, "Authorization": login.encode()}
        super().__init__(
            api_key=key or "none",
            base_url=str(url.with_user(None)),
            default_headers=headers,
            max_retries=0,
            timeout=httpx2.Timeout(None),
            http_client=_Sender(_proxy_for(url)),
        )
        self._first_requests: dict[str, httpx2.Request] = {}

    async def post_bytes(self, path: str, content: bytes) -> bytes:
        return await self.request(bytes, _options(path).model_copy(update={"content": content}))

    def platform_headers(self) -> dict[str, str]:
        return {}

    def _build_request(self, options: Any, **more: Any) -> httpx2.Request:
        first = self._first_requests.get(options.url)
        if first is None:
            first = self._first_requests[options.url] = super()._build_request(options, **more)
            for name in _LEFT_TO_AIOHTTP:
                first.headers.pop(name, None)
        stream = httpx2.ByteStream(options.content)
        return httpx2.Request(first.method, first.url, headers=first.headers, stream=stream)


@cache
def _options(path: str) -> FinalRequestOptions:
    # The SDK would make a key for each request, and send none.
    return FinalRequestOptions(method="post", url=path, idempotency_key="unsent")


def _proxy_for(url: URL) -> str | None:
    if url.host in _LOOPBACK or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


class _Sender(httpx2.AsyncClient):
    """The SDK's own aiohttp client goes through httpx's cookies, auth and streams each time."""

    def __init__(self, proxy: str | None) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=15, ssl=httpx2.create_ssl_context()
            ),
            timeout=aiohttp.ClientTimeout(sock_connect=10),
            proxy=proxy,
        )

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        async with self._session.post(
            str(request.url), headers=request.headers.multi_items(), data=request.read()
        ) as reply:
            content = await reply.read()
        # The body is decoded by now, and only a failure's headers are read.
        headers = [(name, value) for name, value in reply.raw_headers if b"retry" in name.lower()]
        response = httpx2.Response(
            reply.status, headers=headers, stream=httpx2.ByteStream(content), request=request
        )
        response._content, response.is_closed = content, True  # as `read` would leave it
        return response

    async def aclose(self) -> None:
        await self._session.close()
