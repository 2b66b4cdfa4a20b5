"""A catalog's whole function graph, outside any run."""

import asyncio
from contextlib import AsyncExitStack

from toolwalk.catalog import Catalog
from toolwalk.models.embeddings import Embedder
from toolwalk.models.waiting import gather_all
from toolwalk.orchestration.cast import Cast
from toolwalk.planning.graph import Edge, EdgeLimits
from toolwalk.planning.planner import Planner
from toolwalk.planning.vectors import CachedVectors
from toolwalk.store.journal import SharedModel
from toolwalk.store.ledger import RunLedger
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.shared_cache import SharedCache


async def all_edges(
    catalog: Catalog, embedder: Embedder, cast: Cast | None, limits: EdgeLimits, *, concurrency: int
) -> list[Edge]:
    """With a `cast`, its planner completes the tools and validates every edge."""
    cache, database, model = SharedCache(), RunDatabase(None, writable=True), None
    async with AsyncExitStack() as stack:
        stack.callback(cache.close)
        stack.callback(database.close)
        stack.push_async_callback(embedder.close)
        if cast:
            stack.push_async_callback(cast.close)
            model = SharedModel(
                cast.models["planner"], cast.prompts["planner"], RunLedger(database), cache
            )
        vectors = CachedVectors(embedder, cache)
        planner = Planner(list(catalog), vectors, model, limits, validate=True)
        await planner.graph.embed_outputs()
        slots = asyncio.Semaphore(concurrency)

        async def sound_edges(name: str) -> list[Edge]:
            async with slots:
                return [
                    e for e in await planner.graph.edges_from(name) if await planner.is_sound(e)
                ]

        by_tool = await gather_all(sound_edges(tool.name) for tool in catalog)
    return [edge for edges in by_tool for edge in edges]
