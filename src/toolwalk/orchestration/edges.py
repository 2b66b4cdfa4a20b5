"""A catalog's whole function graph, outside any run."""

import asyncio
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from toolwalk.catalog import Catalog
from toolwalk.models.embeddings import Embedder
from toolwalk.models.waiting import gather_all
from toolwalk.planning.graph import Edge, EdgeSettings
from toolwalk.planning.planner import Planner
from toolwalk.planning.vectors import CachedVectors
from toolwalk.store.journal import SharedModel
from toolwalk.store.ledger import RunLedger
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.shared_cache import SharedCache

if TYPE_CHECKING:
    from toolwalk.orchestration.cast import Cast


async def all_edges(
    catalog: Catalog,
    embedder: Embedder,
    cast: "Cast | None",
    settings: EdgeSettings,
    *,
    concurrency: int,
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
        planner = Planner(list(catalog), vectors, model, settings, validate=True)
        if not model:  # with one, each tool is completed first, and those calls run side by side
            await planner.graph.work_out_all()
        slots = asyncio.Semaphore(concurrency)

        async def sound_edges(name: str) -> list[Edge]:
            async with slots:
                return [
                    e for e in await planner.graph.edges_from(name) if await planner.is_sound(e)
                ]

        by_tool = await gather_all(sound_edges(tool.name) for tool in catalog)
    return [edge for edges in by_tool for edge in edges]
