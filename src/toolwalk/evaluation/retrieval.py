"""Ranking documents for queries by the cosine of their embeddings."""

from collections.abc import Sequence

from toolwalk.models.embeddings import Vectors, embedder
from toolwalk.orchestration.batch import Setup
from toolwalk.planning.vectors import CachedVectors
from toolwalk.store.shared_cache import SharedCache


class Retriever:
    def __init__(self, queries: Vectors, documents: Vectors) -> None:
        self._queries = queries
        self._documents = documents

    def ranking(self, query: int, among: Sequence[int] | None = None) -> list[int]:
        """Places of documents, best first."""
        scores = (self._documents @ self._queries[query]).round(5)
        if among is None:
            return list((-scores).argsort(kind="stable").tolist())
        return [among[n] for n in (-scores[list(among)]).argsort(kind="stable").tolist()]


async def retriever_for(
    queries: Sequence[str], documents: Sequence[str], setup: Setup
) -> Retriever:
    model, cache = embedder(setup.embedder, setup.base_url), SharedCache()
    try:
        vectors = await CachedVectors(model, cache).of([*queries, *documents])
    finally:
        cache.close()
        await model.close()
    return Retriever(vectors[: len(queries)], vectors[len(queries) :])


def embedder_name(setup: Setup) -> str:
    return setup.embedder if isinstance(setup.embedder, str) else setup.embedder.name
