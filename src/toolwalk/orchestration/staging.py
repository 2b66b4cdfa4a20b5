"""What a sample needs of the whole catalog: its chain and its tools."""

from dataclasses import dataclass

from toolwalk.catalog import Catalog
from toolwalk.models.embeddings import Embedder
from toolwalk.models.waiting import gather_all
from toolwalk.orchestration.cast import Cast
from toolwalk.orchestration.settings import Settings
from toolwalk.planning.chains import ChainSampler, WalkSettings
from toolwalk.planning.planner import Planner
from toolwalk.planning.vectors import CachedVectors
from toolwalk.records import Chain, Tool, Trajectory
from toolwalk.store.journal import SharedModel
from toolwalk.store.ledger import RunLedger
from toolwalk.store.shared_cache import SharedCache


@dataclass(frozen=True, slots=True)
class Plan:
    chain: Chain
    offered: tuple[Tool, ...]  # as the user wrote them
    completed: dict[str, Tool]


class Staging:
    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        cast: Cast,
        embedder: Embedder,
        ledger: RunLedger,
        cache: SharedCache,
    ) -> None:
        self._catalog = catalog
        self._database = ledger.database
        self._planner = planner = Planner(
            list(catalog),
            CachedVectors(embedder, cache),
            SharedModel(cast.models["planner"], cast.prompts["planner"], ledger, cache),
            settings.edge_limits,
            validate=settings.validate_edges,
        )
        walks = WalkSettings(
            settings.seed, *settings.chain_length, settings.visit_cap, settings.random_edges
        )
        self._chains = ChainSampler(planner.graph, planner.is_sound, self._database, walks)

    async def plan_for(self, index: int) -> Plan | Trajectory:
        """A conversation that is already stored needs only judging."""
        if stored := self._database.attempt(index):
            return stored.trajectory
        chain = await self._chains.chain(index)
        offered = tuple(self._catalog[name] for name in dict.fromkeys(step.tool for step in chain))
        completed = await gather_all(map(self._planner.completed, offered))
        return Plan(chain, offered, {tool.name: tool for tool in completed})
