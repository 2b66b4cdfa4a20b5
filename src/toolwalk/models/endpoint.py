"""POST to an OpenAI-compatible server: retries, and one clear message when it cannot be used."""

import asyncio
import os
import random
import re
import time
from collections.abc import AsyncGenerator, Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import openai

from toolwalk.models.settings import OPENAI_URL, Model, without_credentials
from toolwalk.models.wire import parse_body
from toolwalk.records import InputError, ModelError, jsontext
from toolwalk.records.log import log_event

T = TypeVar("T")

# Seconds without any success before a run stops. A server never yet heard from gets little.
FIRST_CONTACT_PATIENCE = 3.0
OUTAGE_PATIENCE = 45.0
THROTTLE_PATIENCE = 600.0
_MAX_TRIES = 40
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SPENT_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|insufficient.balance", re.I)


class Refused(Exception):
    """The server understood a request and will not serve it as it is."""


class Endpoint:
    def __init__(self, model: Model, api_key: str | None = None) -> None:
        self._model = model
        self._url = model.url()
        self.location = without_credentials(self._url)
        self._key = api_key or os.environ.get(model.api_key_env, "").strip()
        if not self._key and (self._url == OPENAI_URL or model.api_key_env != "OPENAI_API_KEY"):
            raise InputError(
                f"{model.name} at {self.location} needs a key: set {model.api_key_env}. "
                "For another server, give its base URL."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{model.api_key_env} holds characters that no key has")
        self._clients: dict[
            asyncio.AbstractEventLoop,
            tuple[openai.AsyncOpenAI, AsyncGenerator[openai.AsyncOpenAI, None]],
        ] = {}
        self._last_success: float | None = None

    async def post(self, path: str, body: dict[str, Any], parse: Callable[[Any], T]) -> T:
        """`parse` raises ValueError on a body that is no answer, which is then retried."""
        client = await self._client()
        content = jsontext.encode(body)
        first_failure = None
        for tries in range(1, _MAX_TRIES + 1):
            patience = OUTAGE_PATIENCE if self._last_success else FIRST_CONTACT_PATIENCE
            wait = min(0.1 * 2**tries, 10) * random.uniform(0.5, 1)
            reply = b""
            try:
                reply = await client.post(path, content=content, cast_to=bytes)
                parsed = parse(parse_body(reply))
            except openai.APIStatusError as error:
                problem = self._retryable(error)
                if error.status_code == 429:
                    patience = THROTTLE_PATIENCE
                wait = max(wait, _retry_after(error.response.headers))
            except openai.APIConnectionError as error:
                problem = self._excerpt(_connection_problem(error))
            except (ValueError, RecursionError):
                problem = f"unexpected reply: {self._excerpt(reply.decode(errors='replace'))}"
            else:
                self._last_success = time.monotonic()
                return parsed
            now = time.monotonic()
            first_failure = first_failure or now
            if now + wait - max(first_failure, self._last_success or 0) > patience:
                break
            log_event("retry", model=self._model.name, problem=problem, wait=round(wait, 2))
            await asyncio.sleep(wait)
        raise self.failure(f"{problem}. Check that the server is up and the base URL is right")

    def failure(self, problem: str) -> ModelError:
        return ModelError(f"{self._model.name} at {self.location}: {problem}.")

    async def close(self) -> None:
        if opened := self._clients.get(asyncio.get_running_loop()):
            await opened[1].aclose()

    def _retryable(self, error: openai.APIStatusError) -> str:
        """Describe an error that may pass; raise any other."""
        status = error.status_code
        said = error.body.get("message") if isinstance(error.body, dict) else None
        problem = f"HTTP {status}: {self._excerpt(str(said or error.response.text))}"
        if status in (401, 403):
            state = "Check the key in" if self._key else "Put a key in"
            raise self.failure(
                f"the key was refused ({problem}). {state} {self._model.api_key_env}"
            )
        if status == 402 or _SPENT_QUOTA.search(error.response.text):
            raise self.failure(f"the account's quota is spent ({problem})")
        if status in (404, 405):
            raise self.failure(f"not found ({problem}). Check the model's name and the base URL")
        if status < 500 and status not in (408, 409, 429):
            raise Refused(problem)
        return problem

    def _excerpt(self, text: str) -> str:
        """Servers echo credentials in their errors, and errors reach the log."""
        url = urlsplit(self._url)
        for secret in (self._key, url.password, url.query, *self._model.headers.values()):
            if secret and len(secret) > 3:
                text = text.replace(secret, "[hidden]")
        return " ".join(text.split())[:300].rstrip(".")

    async def _client(self) -> openai.AsyncOpenAI:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            lifetime = self._client_lifetime(loop)
            self._clients[loop] = await anext(lifetime), lifetime
        return self._clients[loop][0]

    async def _client_lifetime(
        self, loop: asyncio.AbstractEventLoop
    ) -> AsyncGenerator[openai.AsyncOpenAI, None]:
        # A loop closes its generators as it ends, so a bare `graph.ainvoke` leaks no session.
        client = openai.AsyncOpenAI(
            api_key=self._key or "none",
            base_url=self._url,
            default_headers=self._model.headers,
            max_retries=0,
            timeout=httpx2.Timeout(self._model.timeout, connect=10),
            http_client=openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=10_000, keepalive_expiry=15),
                trust_env=urlsplit(self._url).hostname not in _LOOPBACK,
            ),
        )
        try:
            yield client
        finally:
            del self._clients[loop]
            await client.close()


def _connection_problem(error: BaseException) -> str:
    # The transport reports a refused connection as a timeout, so look at what lies under it.
    while error.__cause__ and not isinstance(error, TimeoutError):
        error = error.__cause__
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return f"cannot connect ({str(error) or type(error).__name__})"


def _retry_after(headers: httpx2.Headers) -> float:
    try:
        return float(headers.get("retry-after", 0))
    except ValueError:
        return 0
