"""What a server turned out not to take, or to demand, and the request that allows for it."""

import re
from typing import Any

from toolwalk.models import responses, wire
from toolwalk.models.chat import ChatRequest
from toolwalk.models.settings import Model
from toolwalk.records import jsontext

_SMALL_MAX_TOKENS = 400
_FORMAT = r"response_format|text\.format|json_schema|json_object|structured output"


def output_limit(model: Model, request: ChatRequest) -> int | None:
    return request.max_tokens or model.max_tokens or (_SMALL_MAX_TOKENS if model.is_small else None)


def uses_responses(model: Model, quirks: set[str]) -> bool:
    return model.api == "responses" or "responses" in quirks


def body_for(model: Model, request: ChatRequest, seed: int, quirks: set[str]) -> dict[str, Any]:
    reasoning = model.history_reasoning or "history_reasoning" in quirks
    body: dict[str, Any] = {
        "model": model.name,
        "messages": [wire.wire_message(m, reasoning=reasoning) for m in request.messages],
    }
    if request.tools:
        body["tools"] = [tool.as_openai() for tool in request.tools]
    # Prompts describe the reply too, and it is validated here, so the schema may go.
    if request.schema is not None and "no_json_object" not in quirks:
        refused = quirks and ("no_json_schema" in quirks or _schema_quirk(request) in quirks)
        body["response_format"] = (
            {"type": "json_object"}
            if refused
            else wire.response_format(request.schema_name, request.schema)
        )
    if "no_seed" not in quirks:
        body["seed"] = seed
    temperature = model.temperature
    if temperature is None and model.is_small:
        temperature = request.temperature
    if temperature is not None and "no_temperature" not in quirks:
        body["temperature"] = temperature
    if limit := output_limit(model, request):
        body["max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens"] = limit
    if model.reasoning_effort:
        body["reasoning_effort"] = model.reasoning_effort
    body |= model.extra_body
    if uses_responses(model, quirks):
        return responses.request_body(
            body, summary=bool(request.tools) and "no_summary" not in quirks
        )
    return body


def quirk_in(refusal: str, model: Model, request: ChatRequest, body: dict[str, Any]) -> str | None:
    """The quirk that explains why `body` was refused. Less reasoning is never the way out."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, refusal, re.I))

    def ours(field: str) -> bool:
        return field in body and field not in model.extra_body

    wanted = body.get("response_format") or body.get("text", {}).get("format") or {}
    if "messages" in body and model.api is None and says(r"/responses\b|responses api"):
        return "responses"
    if ours("max_tokens") and says("max_completion_tokens") and says(r"support|instead|deprecat"):
        return "max_completion_tokens"
    for field in ("seed", "temperature"):
        if ours(field) and says(rf"\b{field}\b"):
            return f"no_{field}"
    if "summary" in body.get("reasoning", {}) and says(r"summar|'reasoning'"):
        return "no_summary"
    if model.history_reasoning is None and says(r"reasoning_content") and "messages" in body:
        return None if "reasoning_content" in str(body["messages"]) else "history_reasoning"
    if wanted and request.schema is not None and "response_format" not in model.extra_body:
        if wanted["type"] == "json_schema" and says(
            r"invalid (json )?schema(?! for function)|grammar"
        ):
            return _schema_quirk(request)
        if says(_FORMAT):
            return f"no_{wanted['type']}"
    return None


def _schema_quirk(request: ChatRequest) -> str:
    """One schema that is past a server's limits says nothing of the others."""
    return f"no_schema_{jsontext.digest(request.schema).hex()[:12]}"
