"""A chat model behind an OpenAI-compatible endpoint."""

import re
from typing import Any

from toolwalk.models import wire
from toolwalk.models.chat import ChatModel, ChatReply, ChatRequest
from toolwalk.models.endpoint import Endpoint, Refused
from toolwalk.models.settings import Model
from toolwalk.records import ReplyError
from toolwalk.records.log import log_event

_OVERFLOW = re.compile(r"context.(length|size|window)|too long|too many tokens|HTTP 413", re.I)
_ONE_REQUEST = re.compile(r"content.(filter|policy|management)|invalid schema for function", re.I)
_SMALL_MAX_TOKENS = 400


def identity_of(model: Model) -> dict[str, Any]:
    deciding = {"name", "temperature", "tool_calls", "small", "extra_body"}
    return model.model_dump(include=deciding, exclude_defaults=True)


class OpenAIChat(ChatModel):
    def __init__(self, model: Model, api_key: str | None = None) -> None:
        self.name = model.name
        self.identity = identity_of(model)
        self.small = model.is_small
        self.prompted_tools = self.small or model.tool_calls == "prompted"
        self._model = model
        self._endpoint = Endpoint(model, api_key)
        self.location = self._endpoint.location
        self._refused: set[str] = set()
        self._served: set[tuple[bool, bool]] = set()

    async def complete(self, request: ChatRequest, seed: int) -> ChatReply:
        kind = (bool(request.tools), request.schema is not None)
        while True:
            body = self._body(request, seed)
            try:
                reply = await self._endpoint.post("/chat/completions", body, wire.parse_reply)
            except Refused as refusal:
                if not self._learn_from(str(refusal), body):
                    raise self._error_for(str(refusal), kind) from None
            else:
                self._served.add(kind)
                return reply

    async def close(self) -> None:
        await self._endpoint.close()

    def _body(self, request: ChatRequest, seed: int) -> dict[str, Any]:
        body = {"model": self.name, **wire.request_body(request), "seed": seed}
        temperature = self._model.temperature
        if temperature is None and self.small:
            temperature = request.temperature
        if temperature is not None:
            body["temperature"] = temperature
        limit = request.max_tokens or self._model.max_tokens
        if limit := limit or (_SMALL_MAX_TOKENS if self.small else None):
            body["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = limit
        # Prompts describe the reply too, and it is validated here, so the schema may go.
        for field in self._refused:
            body.pop(field, None)
        return body | self._model.extra_body

    def _learn_from(self, refusal: str, body: dict[str, Any]) -> bool:
        """Remember a field that this server does not take. True if there was one."""
        signs = {
            "seed": r"\bseed\b",
            "max_tokens": r"use .?max_completion_tokens",
            "response_format": r"(?<!schema for )response_format|json_schema",
        }
        if _OVERFLOW.search(refusal):
            return False
        for field, sign in signs.items():
            sent = field in body and field not in self._model.extra_body
            if sent and re.search(sign, refusal, re.I):
                self._refused.add(field)
                log_event("field_refused", model=self.name, field=field, refusal=refusal)
                return True
        return False

    def _error_for(self, refusal: str, kind: tuple[bool, bool]) -> Exception:
        if _OVERFLOW.search(refusal):
            return ReplyError("context_overflow", refusal)
        if kind in self._served or _ONE_REQUEST.search(refusal):
            return ReplyError("request_refused", refusal)
        # No request of this kind has worked, so going on would only burn attempts.
        advice = ". If it has no native tool calling, use prompted tools" if kind[0] else ""
        return self._endpoint.failure(f"the request was refused ({refusal}){advice}")
