"""Calling an HTTP API. Nothing goes anywhere but under the base URL that the user gave."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from toolwalk.environments.answers import Answer, Unavailable
from toolwalk.records import jsontext
from toolwalk.records.call_text import as_text

_SAYS_NOTHING = (401, 403, 407, 408, 429)
_NOT_FOR_MODELS = ("host", "cookie", "content-length", "transfer-encoding", "connection")
_SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(r"auth|key|token|secret|cookie|pass|sig|session|credential", re.I)
_LIKE_A_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=]{24,}")


class HttpApi:
    def __init__(self, url: str, headers: Mapping[str, str], largest: int) -> None:
        self._base = URL(url)
        self._headers = dict(headers)
        self._largest = largest
        self._session: aiohttp.ClientSession | None = None
        sent = (*headers.items(), *self._base.query.items())
        self._secrets = [
            value.rpartition(" ")[2] for name, value in sent if _is_secret(name, value)
        ]

    async def call(self, route: Mapping[str, Any], arguments: dict[str, Any]) -> Answer:
        try:
            url, options = self._request(route, arguments)
        except ValueError as error:
            return Answer(jsontext.dumps({"error": f"Invalid argument: {error}"}), is_error=True)
        status, text = await self.send(route["method"], url, **options)
        if status in _SAYS_NOTHING or status >= 500 or 300 <= status < 400:
            raise Unavailable(f"HTTP {status}")
        if status >= 400:
            return Answer(jsontext.dumps({"error": {"status": status, "body": text}}), True)
        return Answer(text or jsontext.dumps({"status": status}))

    async def send(self, method: str, url: URL | None = None, **options: Any) -> tuple[int, str]:
        """Redirects are not followed, and no cookie passes from one call to the next."""
        self._session = self._session or aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar())
        options["headers"] = options.get("headers", {}) | self._headers
        body = bytearray()
        try:
            request = self._session.request(
                method, url or self._base, allow_redirects=False, **options
            )
            async with request as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > self._largest:
                        raise Unavailable(f"the result is over {self._largest:,} bytes")
            text = body.decode(response.charset or "utf-8", "replace")
        except (aiohttp.ClientError, ValueError, LookupError) as error:  # its text has the URL
            raise Unavailable(type(error).__name__) from None
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return response.status, text

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    def _request(
        self, route: Mapping[str, Any], arguments: dict[str, Any]
    ) -> tuple[URL, dict[str, Any]]:
        parts: dict[str, dict[str, Any]] = {}
        for name, value in arguments.items():
            place, sent_as = route["places"].get(name, ("body", name))
            if value is not None or place == "body":
                parts.setdefault(place, {})[sent_as] = value
        query = list(self._base.query.items())
        asked = _pairs(parts.get("query", {}))
        asked += [(name, _joined(value)) for name, value in parts.get("joined query", {}).items()]
        query += [(name, value) for name, value in asked if name not in self._base.query]
        path = self._base.raw_path.rstrip("/") + _filled(route["path"], parts.get("path", {}))
        url = URL(f"{self._base.origin()}{path}{'?' * bool(query)}{urlencode(query)}", encoded=True)
        options: dict[str, Any] = {"headers": self._own_headers(parts.get("header", {}))}
        if "formData" in parts:
            options["data"] = _pairs(parts["formData"])
        elif "body" in parts:
            options["json"] = parts["body"].get("", parts["body"])
        return url, options

    def _own_headers(self, given: dict[str, Any]) -> dict[str, str]:
        reserved = {*_NOT_FOR_MODELS, *map(str.lower, self._headers)}
        headers = {n: _joined(value) for n, value in given.items() if n.lower() not in reserved}
        if not all(value.isprintable() for value in headers.values()):
            raise ValueError("a header cannot hold a line break")
        return headers


def _is_secret(name: str, value: str) -> bool:
    """A version or a tenant's name may rightly stand in a result."""
    is_named = _SECRET_NAME.search(name) and len(value.rpartition(" ")[2]) >= _SHORTEST_SECRET
    return bool(is_named or _LIKE_A_KEY.fullmatch(value))


def _joined(value: Any) -> str:
    return ",".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _pairs(values: dict[str, Any]) -> list[tuple[str, str]]:
    """A list is repeated and an object is spread, as OpenAPI does by default."""
    pairs = []
    for name, value in values.items():
        if isinstance(value, dict):
            pairs += _pairs(value)
        else:
            pairs += [(name, as_text(v)) for v in (value if isinstance(value, list) else [value])]
    return pairs


def _filled(path: str, values: dict[str, Any]) -> str:
    """A value stays within its own segment of the path."""
    segments = []
    for segment in path.lstrip("/").split("/"):
        text = re.sub(r"\{([^}]*)\}", lambda name: _joined(values.get(name[1], "")), segment)
        if {".", ".."} & set(re.split(r"[/\\]", text)) or (segment and not text):
            raise ValueError(f"'{text}' cannot stand in a path")
        segments.append(quote(text, safe=":@,"))
    return "/" + "/".join(segments)
