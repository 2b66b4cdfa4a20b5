"""Any LangChain chat model as a toolwalk model."""

from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_messages

from toolwalk.models import wire
from toolwalk.models.chat import Call, ChatModel, ChatReply, ChatRequest, Usage
from toolwalk.models.text_calls import with_text_calls_read
from toolwalk.records import ModelError, ReplyError, ToolCall, jsontext

_STOP_FIELDS = ("finish_reason", "stop_reason", "done_reason")


class LangChainChat(ChatModel):
    """Structured replies rest on the prompt: integrations share no way to pass a schema."""

    def __init__(self, model: BaseChatModel) -> None:
        self._model = model
        label = getattr(model, "model_name", None) or getattr(model, "model", None)
        self.name = type(model).__name__ + (f"({label})" if isinstance(label, str) else "")
        self.identity = {"name": self.name}
        self.takes_limit, self.output_limit = False, getattr(model, "max_tokens", None)
        self.quirks = set()
        self.prompted_tools = type(model).bind_tools is BaseChatModel.bind_tools

    async def complete(self, request: ChatRequest, call: Call) -> ChatReply:
        messages = convert_to_messages([wire.wire_message(m) for m in request.messages])
        tools = [tool.as_openai() for tool in request.tools]
        try:
            reply = await (self._model.bind_tools(tools) if tools else self._model).ainvoke(
                messages
            )
        except ContextOverflowError as error:
            raise ReplyError("context_overflow", str(error)[:300]) from error
        except Exception as error:  # each integration has its own types, and has retried already
            raise ModelError(f"{self.name} failed: {type(error).__name__}: {error}") from error
        stopped = {str(reply.response_metadata.get(field)).lower() for field in _STOP_FIELDS}
        message = wire.assistant_message(
            reply.text,
            _reasoning_of(reply),
            _calls_of(reply),
            cut_off=bool(stopped & {"length", "max_tokens", "content_filter"}),
        )
        return ChatReply(
            with_text_calls_read(message, request.tools), _usage_of(reply.usage_metadata or {})
        )

    async def close(self) -> None:
        """The model's connections belong to whoever made it."""


def _reasoning_of(reply: AIMessage) -> str:
    blocks = [b.get("reasoning", "") for b in reply.content_blocks if b["type"] == "reasoning"]
    return "".join(blocks) or reply.additional_kwargs.get("reasoning_content") or ""


def _calls_of(reply: AIMessage) -> tuple[ToolCall, ...]:
    return (
        *(ToolCall(c["id"] or "", c["name"], jsontext.dumps(c["args"])) for c in reply.tool_calls),
        *(
            ToolCall(c["id"] or "", c["name"] or "", c["args"] or "")
            for c in reply.invalid_tool_calls
        ),
    )


def _usage_of(usage: Any) -> Usage:
    return Usage(
        usage.get("input_tokens", 0),
        usage.get("output_tokens", 0),
        usage.get("input_token_details", {}).get("cache_read", 0),
        usage.get("output_token_details", {}).get("reasoning", 0),
    )
