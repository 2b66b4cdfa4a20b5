"""llama.cpp's server inside this process, started on first use."""

import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolwalk.models.bounds import bounded
from toolwalk.models.chat import Call, ChatModel, ChatReply, ChatRequest
from toolwalk.models.openai_chat import OpenAIChat, identity_of
from toolwalk.models.quirks import output_limit
from toolwalk.models.settings import Model, Price
from toolwalk.models.waiting import Locks, in_background
from toolwalk.models.weights import DEFAULT_REPOSITORY, gguf_file
from toolwalk.records import ModelError

_SMALL_CONTEXT = 8192
_CONTEXT = 32768
_PROMPT_CACHE_MIB = 2048  # keeps each role's prefix while the others take their turn


class EmbeddedChat(ChatModel):
    embedded = True

    def __init__(self, model: Model) -> None:
        self._source = model.name.partition(":")[2] or DEFAULT_REPOSITORY
        self.name = f"local:{self._source}"
        self._model = model.model_copy(update={"name": self.name})
        self.identity = identity_of(self._model)
        self.small = model.is_small
        self.prompted_tools = self.small or model.tool_calls == "prompted"
        self.price = Price(input=0, output=0)
        self.output_limit = output_limit(model, ChatRequest(()))
        self.quirks = set()
        self._locks = Locks()
        self._server: Any = None
        self._client: OpenAIChat | None = None

    async def start(self) -> None:
        await self._started()

    async def _started(self) -> OpenAIChat:
        async with self._locks["start"]:
            if self._client is None:
                key = secrets.token_urlsafe()  # other users and web pages can reach loopback too
                self._server = await in_background(
                    lambda: self._serve(gguf_file(self._source), key)
                )
                settings: dict[str, Any] = {"base_url": f"{self._server.listening_address}/v1"}
                if self.small:  # thinking would use up the short replies
                    thinking = {"chat_template_kwargs": {"enable_thinking": False}}
                    settings["extra_body"] = thinking | self._model.extra_body
                self._client = OpenAIChat(self._model.model_copy(update=settings), key)
            return self._client

    async def complete(self, request: ChatRequest, call: Call) -> ChatReply:
        client = self._client or await self._started()
        if self.small and request.schema is not None:
            request = replace(request, schema=bounded(request.schema))
        return await client.complete(request, call)

    async def close(self) -> None:
        if self._client:
            await self._client.close()
        self._client = self._server = None  # the server stops with its last reference

    def _serve(self, weights: Path, key: str) -> Any:
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = str(weights)
        params.hostnames = ["127.0.0.1"]
        params.port = 0
        params.api_keys = [key]
        params.ui = False
        params.verbosity = 0
        params.n_ctx = _SMALL_CONTEXT if self.small else _CONTEXT
        params.cache_ram_mib = _PROMPT_CACHE_MIB
        params.slot_prompt_similarity = 0.0  # always look in the prompt cache
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
        try:
            return xllamacpp.Server(params)
        except RuntimeError as error:
            raise ModelError(f"llama.cpp cannot load {weights}: {error}") from None


def _threads() -> int:
    """llama.cpp slows down on more threads than cores, so assume two a core on larger CPUs."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    usable = usable or 1
    return usable if usable <= 4 else min(max(4, usable // 2), 16)
