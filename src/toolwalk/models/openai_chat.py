"""A chat model behind one or more OpenAI-compatible endpoints."""

import asyncio
import re
import time
import warnings
from dataclasses import replace
from typing import Any

from toolwalk.models import quirks, responses, wire
from toolwalk.models.chat import PROBE, Call, ChatModel, ChatReply, ChatRequest, Usage
from toolwalk.models.endpoint import Endpoint, KeepsFailing, Unreachable
from toolwalk.models.failures import Refused, Setback
from toolwalk.models.settings import Model
from toolwalk.models.text_calls import with_text_calls_read
from toolwalk.models.throttle import Rate
from toolwalk.records import ReplyError, ToolwalkWarning, jsontext
from toolwalk.records.log import log_event

_Kind = tuple[bool, bool]  # whether a request has tools, and whether a schema

_OVERFLOW = re.compile(r"context.(length|size|window)|too long|too many tokens|HTTP 413", re.I)
_ONE_REQUEST = re.compile(r"content.(filter|policy|management)|invalid schema for function", re.I)
_BYTES_PER_TOKEN = 3  # on the safe side, for rates and for servers that report no usage
_SCOUT_SECONDS = 1.0
_DOWN_SECONDS = 60


def identity_of(model: Model) -> dict[str, Any]:
    deciding = {"name", "temperature", "reasoning_effort", "tool_calls", "small", "extra_body"}
    return model.model_dump(include=deciding, exclude_defaults=True)


class OpenAIChat(ChatModel):
    def __init__(self, model: Model, api_key: str | None = None) -> None:
        self.name = model.name
        self.identity = identity_of(model)
        self.small = model.is_small
        self.prompted_tools = self.small or model.tool_calls == "prompted"
        self.price = model.price
        self.output_limit = quirks.output_limit(model, ChatRequest(()))
        self.quirks = set()
        self._model = model
        self._endpoints = [Endpoint(model, url, api_key) for url in model.urls()]
        self.location = self._endpoints[0].location
        self._down_until: dict[int, float] = {}
        self._requests = Rate(model.requests_per_minute)
        self._tokens = Rate(model.tokens_per_minute)
        self._served: set[_Kind] = set()
        self._scouts: dict[_Kind, float] = {}

    def share_rates(self, processes: int) -> None:
        for rate in (self._requests, self._tokens):
            rate.per_minute = rate.per_minute and rate.per_minute / processes

    async def complete(self, request: ChatRequest, call: Call) -> ChatReply:
        kind = (bool(request.tools), request.schema is not None)
        if kind not in self._served:
            await self._follow_scout(kind)
        while True:
            known = set(self.quirks)
            body = quirks.body_for(self._model, request, call.seed, known)
            try:
                reply = await self._post(body, call)
            except KeepsFailing as failure:
                if request == PROBE:
                    raise self._endpoints[0].failure(str(failure)) from None
                await self.complete(PROBE, call)  # raises if the server fails everything
                raise ReplyError("server_error", str(failure)) from None
            except Refused as refusal:
                self._learn_from(str(refusal), request, body, known, kind)
            else:
                self._served.add(kind)
                return replace(reply, message=with_text_calls_read(reply.message, request.tools))

    async def close(self) -> None:
        for endpoint in self._endpoints:
            await endpoint.close()

    async def _follow_scout(self, kind: _Kind) -> None:
        """The first request of a kind gets a head start, so that it alone meets the quirks."""
        is_scout = kind not in self._scouts
        until = self._scouts.setdefault(kind, time.monotonic() + _SCOUT_SECONDS)
        while not is_scout and kind not in self._served and time.monotonic() < until:
            await asyncio.sleep(0.02)

    async def _post(self, body: dict[str, Any], call: Call) -> ChatReply:
        content = jsontext.encode(body)
        expected = len(content) // _BYTES_PER_TOKEN
        is_chat = "messages" in body
        path = "/chat/completions" if is_chat else "/responses"

        async def before_retry(setback: Setback) -> None:
            if setback.may_be_billed:
                await call.lost()
            await self._requests.take(1)

        await self._requests.take(1)
        await self._tokens.take(expected)
        *others, last = self._lanes(call.lane)
        parse = wire.parse_reply if is_chat else responses.parse_reply
        for number in (*others, last):
            try:
                reply = await self._endpoints[number].post(
                    path, content, parse, before_retry=before_retry, impatient=number != last
                )
                break
            except (Unreachable, KeepsFailing) as failure:
                if number == last:
                    raise
                self._down_until[number] = time.monotonic() + _DOWN_SECONDS
                log_event("endpoint_down", problem=str(failure))
        if not (reply.usage.input_tokens or reply.usage.output_tokens):
            written = len(jsontext.encode(reply.message)) // _BYTES_PER_TOKEN
            reply = replace(reply, usage=Usage(expected, written))
        self._tokens.correct(reply.usage.input_tokens + reply.usage.output_tokens - expected)
        return reply

    def _lanes(self, lane: int) -> list[int]:
        """Endpoints to try: the conversation's own, for its prefix cache, unless that is down."""
        total, now = len(self._endpoints), time.monotonic()
        order = [(lane + step) % total for step in range(total)]
        return sorted(order, key=lambda number: self._down_until.get(number, 0) > now)

    def _learn_from(
        self, refusal: str, request: ChatRequest, body: dict[str, Any], known: set[str], kind: _Kind
    ) -> None:
        """Raise unless the refusal shows a quirk that the request did not yet allow for."""
        if _OVERFLOW.search(refusal):
            raise ReplyError("context_overflow", refusal)
        quirk = quirks.quirk_in(refusal, self._model, request, body)
        if quirk and quirk not in known:
            if quirk == "no_temperature" and quirk not in self.quirks:
                warning = f"{self.name} takes no temperature, so it runs at its own."
                warnings.warn(warning, ToolwalkWarning, stacklevel=2)
            self.quirks.add(quirk)
            log_event("quirk", model=self.name, quirk=quirk, refusal=refusal)
        elif kind in self._served or _ONE_REQUEST.search(refusal):
            raise ReplyError("request_refused", refusal)
        else:  # no request of this kind has worked, so going on would only burn attempts
            advice = ". If it has no native tool calling, use --prompted-tools" if kind[0] else ""
            raise self._endpoints[0].failure(f"the request was refused ({refusal}){advice}")
