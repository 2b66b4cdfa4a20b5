"""A catalog's whole function graph, outside any run."""

import asyncio

from toolwalk.catalog import Catalog
from toolwalk.models.embeddings import embedder
from toolwalk.models.waiting import gather_all
from toolwalk.orchestration.batch import Setup
from toolwalk.orchestration.session import session_in
from toolwalk.planning.graph import Edge, EdgeSettings
from toolwalk.planning.planner import Planner
from toolwalk.planning.vectors import CachedVectors
from toolwalk.store.shared_cache import SharedCache


async def all_edges(
    catalog: Catalog, settings: EdgeSettings, setup: Setup, *, validate: bool
) -> list[Edge]:
    """With `validate`, the planner's model completes the tools and rules on every edge."""
    cast = setup.cast_of(["planner"]) if validate else None
    cache, source = SharedCache(), embedder(setup.embedder, setup.base_url)
    async with session_in(None, cast, setup.limits) as session:
        session.stack.callback(cache.close)
        session.stack.push_async_callback(source.close)
        model = cast.shared(session.ledger, cache) if cast else None
        planner = Planner(
            list(catalog), CachedVectors(source, cache), model, settings, validate=True
        )
        if not model:  # with one, each tool is completed first, and those calls run side by side
            await planner.graph.work_out_all()
        slots = asyncio.Semaphore(session.concurrency)

        async def sound_edges(name: str) -> list[Edge]:
            async with slots:
                return [
                    e for e in await planner.graph.edges_from(name) if await planner.is_sound(e)
                ]

        by_tool = await gather_all(sound_edges(tool.name) for tool in catalog)
    return [edge for edges in by_tool for edge in edges]
