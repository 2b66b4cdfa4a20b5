"""Unit vectors for texts, embedded once for all runs."""

from collections.abc import Sequence

import numpy as np

from toolwalk.models.embeddings import Embedder, Vectors
from toolwalk.records import jsontext
from toolwalk.store.shared_cache import SharedCache

_BATCH = 256  # also the most that an interrupted run has to embed again


class CachedVectors:
    def __init__(self, embedder: Embedder, cache: SharedCache) -> None:
        self._embedder = embedder
        self._cache = cache if embedder.location is not None else None

    async def of(self, texts: Sequence[str]) -> Vectors:
        keys = {t: jsontext.digest(self._embedder.name, self._embedder.location, t) for t in texts}
        found = {t: self._cache.get(key) if self._cache else None for t, key in keys.items()}
        missing = [text for text, vector in found.items() if vector is None]
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            vectors = await self._embedder.embed(batch)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
            made = {text: vector.tobytes() for text, vector in zip(batch, vectors, strict=True)}
            found |= made
            if self._cache:
                self._cache.put({keys[text]: vector for text, vector in made.items()})
        joined = b"".join(found[text] or b"" for text in texts)
        return np.frombuffer(joined, np.float32).reshape(len(texts), -1)
