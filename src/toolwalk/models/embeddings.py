"""Text embedders: a small ONNX model, an OpenAI-compatible endpoint, or LangChain's."""

import asyncio
import os
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from toolwalk.models.endpoint import Endpoint, KeepsFailing
from toolwalk.models.failures import Refused
from toolwalk.models.settings import BaseUrl, Model, with_base_url
from toolwalk.models.waiting import Locks, in_background
from toolwalk.records import InputError, ModelError, jsontext

Vectors = NDArray[np.float32]
EmbedderLike = str | Model | Embeddings

DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 128


class Embedder(ABC):
    name: str
    location: str | None = ""  # None: nothing identifies its vectors, so they are not cached

    @abstractmethod
    async def embed(self, texts: list[str]) -> Vectors: ...

    async def close(self) -> None:  # noqa: B027 - most hold nothing open
        pass


def embedder(source: EmbedderLike, base_url: BaseUrl) -> Embedder:
    if isinstance(source, Embeddings):
        return _LangChainEmbedder(source)
    model: object = with_base_url(source, base_url)
    if not isinstance(model, Model):
        raise InputError("An embedder is a name, a Model or a LangChain Embeddings object")
    if model.is_embedded:
        return _OnnxEmbedder(model.name.partition(":")[2] or DEFAULT_REPOSITORY)
    return _EndpointEmbedder(model)


class _OnnxEmbedder(Embedder):
    def __init__(self, repository: str) -> None:
        self.name = f"local:{repository}"
        self._repository = repository
        self._locks = Locks()
        self._session: Any = None
        self._tokenizer: Any = None

    async def embed(self, texts: list[str]) -> Vectors:
        async with self._locks["load"]:
            if self._session is None:
                self._load(*await in_background(self._download))
        return await asyncio.to_thread(self._embed_all, texts)

    def _download(self) -> tuple[Path, Path]:
        from toolwalk.models import hub

        return (
            hub.download(self._repository, "tokenizer.json"),
            hub.download(self._repository, "onnx/model_quantized.onnx"),
        )

    def _load(self, tokenizer: Path, weights: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, as the library starts
        import onnxruntime

        from toolwalk.models.tokenizer import load_tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._tokenizer = load_tokenizer(tokenizer)
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def _embed_all(self, texts: list[str]) -> Vectors:
        # One text at a time: quantization scales per batch, so batch mates would change a vector.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return np.array(list(pool.map(self._embed_one, texts)), np.float32)

    def _embed_one(self, text: str) -> Any:
        ids = self._tokenizer.encode(text).ids
        if len(ids) > _MAX_TOKENS:
            ids = ids[: _MAX_TOKENS - 1] + ids[-1:]
        row = np.array([ids], np.int64)
        known = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.zeros_like(row),
        }
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        return self._session.run(None, inputs)[0][0].mean(axis=0)


class _EndpointEmbedder(Embedder):
    def __init__(self, model: Model) -> None:
        self.name = model.name
        self._extra_body = model.extra_body
        self._endpoint = Endpoint(model, model.urls()[0])
        self.location = f"{self._endpoint.location} {model.extra_body}"

    async def embed(self, texts: list[str]) -> Vectors:
        def parse(reply: Any) -> Vectors:
            try:
                rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
                vectors = np.array([row["embedding"] for row in rows], np.float32)
            except (LookupError, TypeError, AttributeError):
                raise ValueError("not a list of embeddings") from None
            if vectors.ndim != 2 or len(vectors) != len(texts):
                raise ValueError("not one embedding a text")
            return vectors

        body = {"model": self.name, "input": texts} | self._extra_body
        try:
            return await self._endpoint.post("/embeddings", jsontext.encode(body), parse)
        except (Refused, KeepsFailing) as refusal:
            raise self._endpoint.failure(f"the request was refused ({refusal})") from None

    async def close(self) -> None:
        await self._endpoint.close()


class _LangChainEmbedder(Embedder):
    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        label = getattr(embeddings, "model_name", None) or getattr(embeddings, "model", None)
        self.name = type(embeddings).__name__ + (f"({label})" if isinstance(label, str) else "")
        self.location = str(getattr(embeddings, "dimensions", "")) if label else None

    async def embed(self, texts: list[str]) -> Vectors:
        try:
            return np.array(await self._embeddings.aembed_documents(texts), np.float32)
        except Exception as error:  # each integration has its own types
            raise ModelError(f"{self.name} failed: {type(error).__name__}: {error}") from error
