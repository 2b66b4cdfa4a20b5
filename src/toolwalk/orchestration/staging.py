"""Before anyone speaks: a sample's chain, scenario, offered tools and agents."""

import random
from dataclasses import dataclass
from functools import cached_property

from toolwalk.agents import AssistantAgent, ToolAgent, UserAgent
from toolwalk.catalog import Catalog
from toolwalk.models.embeddings import Embedder
from toolwalk.models.waiting import gather_all
from toolwalk.orchestration.cast import Cast
from toolwalk.orchestration.dialogue import Players
from toolwalk.orchestration.settings import Settings
from toolwalk.planning.backdrop import backdrop_for
from toolwalk.planning.chains import ChainSampler, WalkSettings
from toolwalk.planning.intent import write_intent
from toolwalk.planning.planner import Planner
from toolwalk.planning.small_intent import fill_in_intent
from toolwalk.planning.vectors import CachedVectors
from toolwalk.records import Trajectory, jsontext
from toolwalk.store.journal import JournalledModel, SharedModel
from toolwalk.store.run_database import RunDatabase
from toolwalk.store.shared_cache import SharedCache


@dataclass(frozen=True)
class Recipe:
    """All that decides what a run's conversations will be."""

    catalog: Catalog
    settings: Settings
    cast: Cast
    embedder: Embedder
    user: type[UserAgent]
    assistant: type[AssistantAgent]
    tool: type[ToolAgent]

    @cached_property
    def catalog_digest(self) -> str:
        return jsontext.digest(list(self.catalog)).hex()[:12]


def planner_for(recipe: Recipe, database: RunDatabase, cache: SharedCache) -> Planner:
    cast, settings = recipe.cast, recipe.settings
    return Planner(
        list(recipe.catalog),
        CachedVectors(recipe.embedder, cache),
        SharedModel(cast.models["planner"], cast.prompts["planner"], database, cache),
        settings.edge_limits,
        validate=settings.validate_edges,
    )


class Staging:
    def __init__(self, recipe: Recipe, database: RunDatabase, cache: SharedCache) -> None:
        settings = recipe.settings
        self._recipe = recipe
        self._database = database
        self._planner = planner_for(recipe, database, cache)
        walks = WalkSettings(
            settings.seed, *settings.chain_length, settings.visit_cap, settings.random_edges
        )
        self._chains = ChainSampler(self._planner.graph, self._planner.is_sound, database, walks)

    async def set_up(self, index: int) -> Players | Trajectory:
        if stored := self._database.attempt(index):
            return stored.trajectory
        recipe, seed = self._recipe, self._recipe.settings.seed

        def model(role: str) -> JournalledModel:
            return recipe.cast.journalled(role, self._database, sample=index, seed=seed)

        chain = await self._chains.chain(index)
        offered = [recipe.catalog[name] for name in dict.fromkeys(step.tool for step in chain)]
        tools = {t.name: t for t in await gather_all(map(self._planner.completed, offered))}
        rng = random.Random(jsontext.seed_from(seed, "sample", index))
        backdrop = backdrop_for(seed, index)
        if (planner := model("planner")).small:
            scenario = await fill_in_intent(chain, tools, backdrop, planner)
        else:
            scenario = await write_intent(chain, tools, backdrop, planner, rng)
        rng.shuffle(offered)  # their order would give the chain away
        identifier = (
            "tw-" + jsontext.digest(recipe.catalog_digest, seed, index, scenario).hex()[:12]
        )
        return Players(
            Trajectory(identifier, tuple(offered), (), scenario),
            recipe.user(model=model("user"), scenario=scenario),
            recipe.assistant(
                model=model("assistant"),
                tools=tuple(offered),
                today=backdrop.today,
                prompt_reasoning=recipe.settings.prompt_reasoning,
            ),
            recipe.tool(model=model("tool"), tools=tools, scenario=scenario, today=backdrop.today),
        )
