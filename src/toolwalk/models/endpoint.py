"""POST to one OpenAI-compatible server: retries, and one clear message when it cannot be used."""

import asyncio
import os
import random
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from itertools import count
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp
import openai

from toolwalk.models.failures import (
    Refused,
    Setback,
    connection_setback,
    error_in,
    retry_after,
    with_code,
)
from toolwalk.models.settings import OPENAI_URL, Model, without_credentials
from toolwalk.models.throttle import Window
from toolwalk.models.transport import Client
from toolwalk.models.wire import parse_body
from toolwalk.records import InputError, ModelError
from toolwalk.records.log import log_event

T = TypeVar("T")

_FIRST_CONTACT_TRIES = 5  # about three seconds, so that a wrong address is told at once
_THROTTLE_PATIENCE = 10  # times the model's `patience`
_SERVER_ERRORS = 7
_SPENT_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|insufficient.balance", re.I)
_TRANSPORT_ERRORS = (openai.APIConnectionError, aiohttp.ClientError, OSError)


class Unreachable(ModelError):
    """The server is down, which another base URL may not be."""


class KeepsFailing(Exception):
    """The server answers this request with an error every time."""


class Endpoint:
    def __init__(self, model: Model, url: str, api_key: str | None = None) -> None:
        self._model = model
        self._url = url
        self.location = without_credentials(url)
        self._key = api_key or os.environ.get(model.api_key_env, "").strip()
        if not self._key and (url == OPENAI_URL or model.api_key_env != "OPENAI_API_KEY"):
            raise InputError(
                f"{model.name} at {self.location} needs a key: set {model.api_key_env}. "
                "For another server, give its base URL."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{model.api_key_env} holds characters that no key has")
        self._clients: dict[
            asyncio.AbstractEventLoop, tuple[Client, AsyncGenerator[Client, None]]
        ] = {}
        self._window = Window()
        self._last_success: float | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Endpoint, (self._model, self._url, self._key)

    async def post(
        self,
        path: str,
        content: bytes,
        parse: Callable[[Any], T],
        *,
        before_retry: Callable[[Setback], Awaitable[None]] | None = None,
        impatient: bool = False,
    ) -> T:
        """`parse` raises ValueError on a body that is no answer, which is then retried."""
        first_failure, server_errors = 0.0, 0
        for tries in count(1):
            outcome = await self._try(path, content, parse)
            if not isinstance(outcome, Setback):
                return outcome
            status = outcome.status
            problem, now = self._excerpt(outcome.problem), time.monotonic()
            first_failure = first_failure or now
            wait = max(outcome.retry_after, min(0.1 * 2**tries, 10) * random.uniform(0.5, 1))
            patience = self._model.patience * (_THROTTLE_PATIENCE if status == 429 else 1)
            is_unheard = (impatient or not self._last_success) and status != 429
            quiet_for = now + wait - max(first_failure, self._last_success or 0)
            if quiet_for > patience or (is_unheard and tries >= _FIRST_CONTACT_TRIES):
                break
            server_errors = server_errors + 1 if status == 500 else 0
            if server_errors >= _SERVER_ERRORS:
                raise KeepsFailing(problem)
            log_event("retry", model=self._model.name, problem=problem, wait=round(wait, 2))
            await asyncio.sleep(wait)
            if before_retry:
                await before_retry(outcome)
        advice = "" if status == 429 else ". Check that the server is up and the base URL is right"
        raise Unreachable(str(self.failure(problem + advice)))

    def failure(self, problem: str) -> ModelError:
        return ModelError(f"{self._model.name} at {self.location}: {problem}.")

    async def close(self) -> None:
        if opened := self._clients.get(asyncio.get_running_loop()):
            await opened[1].aclose()

    async def _try(self, path: str, content: bytes, parse: Callable[[Any], T]) -> T | Setback:
        client = await self._client()
        await self._window.enter()
        sent_at, reply = time.monotonic(), b""
        try:
            async with asyncio.timeout(self._model.timeout):
                reply = await client.post_bytes(path, content)
            body = parse_body(reply)
            if not (error := error_in(body)):
                parsed = parse(body)
                self._last_success = time.monotonic()
                self._window.served()
                return parsed
            setback = self._setback(*error, {}, reply.decode(errors="replace"))
        except openai.APIStatusError as error:
            said = error.body.get("message") if isinstance(error.body, dict) else None
            text, headers = error.response.text, error.response.headers
            setback = self._setback(error.status_code, str(said or text), headers, text)
        except _TRANSPORT_ERRORS as error:
            return connection_setback(error)
        except (ValueError, RecursionError):
            return Setback(
                f"unexpected reply: {reply.decode(errors='replace')}", may_be_billed=True
            )
        finally:
            self._window.leave()
        if setback.status in (429, 503, 529):
            self._window.pushed_back(sent_at, setback.retry_after)
        return setback

    def _setback(self, status: int, said: str, headers: Mapping[str, str], body: str) -> Setback:
        """Raise for an error that will not pass."""
        problem = f"HTTP {status}: {self._excerpt(with_code(said, body))}"
        if status in (401, 403):
            state = "Check the key in" if self._key else "Put a key in"
            raise self.failure(
                f"the key was refused ({problem}). {state} {self._model.api_key_env}"
            )
        if status == 402 or _SPENT_QUOTA.search(body):
            raise self.failure(f"the account's quota is spent ({problem})")
        if status in (404, 405) and "/responses" not in said:
            hint = "" if urlsplit(self._url).path else ", which usually ends in /v1"
            advice = f"Check the model's name and the base URL{hint}"
            raise self.failure(f"not found ({problem}). {advice}")
        if status < 500 and status not in (408, 409, 429):
            raise Refused(problem)
        return Setback(problem, status, retry_after(headers, body))

    def _excerpt(self, text: str) -> str:
        """Servers echo credentials in their errors, and errors reach the log."""
        url = urlsplit(self._url)
        for secret in (self._key, url.password, url.query, *self._model.headers.values()):
            if secret and len(secret) > 3:
                text = text.replace(secret, "[hidden]")
        return " ".join(text.split())[:400].rstrip(".")

    async def _client(self) -> Client:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            lifetime = self._client_lifetime(loop)
            self._clients[loop] = await anext(lifetime), lifetime
        return self._clients[loop][0]

    async def _client_lifetime(
        self, loop: asyncio.AbstractEventLoop
    ) -> AsyncGenerator[Client, None]:
        # A loop closes its generators as it ends, so a bare `graph.ainvoke` leaks no session.
        client = Client(self._url, self._key, self._model.headers)
        try:
            yield client
        finally:
            del self._clients[loop]
            await client.close()
