"""What a sample needs of the whole run: its plan, and results from real tools."""

import random
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from toolwalk.catalog import Catalog
from toolwalk.environments.environment import Environment, Found
from toolwalk.files.text import read_text
from toolwalk.models.waiting import gather_all
from toolwalk.orchestration.results import Lookup
from toolwalk.orchestration.settings import Settings
from toolwalk.planning.chains import ChainSampler
from toolwalk.planning.offering import distractors_for
from toolwalk.planning.outline import outline
from toolwalk.planning.plan import Plan
from toolwalk.planning.planner import Planner
from toolwalk.planning.seeds import Seeds, read_seeds
from toolwalk.records import InputError, Trajectory, jsontext
from toolwalk.records.log import log_event
from toolwalk.store.run_database import RunDatabase

_FOUND = TypeAdapter(Found)
_STARTED = "started"


@dataclass(frozen=True, slots=True)
class Materials:
    """What the user gave to make conversations from."""

    catalog: Catalog
    policy: str
    seeds: Seeds


def read_materials(catalog: Catalog, policy: Path | None, seeds: Path | None) -> Materials:
    text = read_text(policy.expanduser()).strip() if policy else ""
    if policy and not text:
        raise InputError(f"{policy}: the policy is empty")
    return Materials(catalog, text, read_seeds(seeds.expanduser(), catalog) if seeds else Seeds())


class Staging:
    def __init__(
        self,
        materials: Materials,
        settings: Settings,
        planner: Planner,
        environment: Environment | None,
        database: RunDatabase,
        *,
        small: bool,
    ) -> None:
        self._materials = materials
        self._settings = settings
        self._planner = planner
        self._environment = environment
        self._database = database
        self._small = small
        self._chains = ChainSampler(
            planner.graph, planner.is_sound, database, settings.walk_settings
        )

    async def answer(self, question: int | Lookup) -> Plan | Trajectory | Found:
        """A sample's index asks for its plan. One that is already stored needs only judging."""
        if isinstance(question, Lookup):
            return await self._result(question)
        stored = self._database.attempt(question)
        return stored.trajectory if stored else await self._plan(question)

    async def _plan(self, index: int) -> Plan:
        settings, catalog = self._settings, self._materials.catalog
        rng = random.Random(jsontext.seed_from(settings.seed, "sample", index))
        chain = await self._chains.chain(index)
        written = {step.tool: catalog[step.tool] for step in chain}
        completed = await gather_all(map(self._planner.completed, written.values()))
        tools = {tool.name: tool for tool in completed}
        requests = outline(chain, tools, settings.scenarios, rng, short=self._small)
        needed = {step.tool: tools[step.tool] for request in requests for step in request.steps}
        missing = [name for name in written if name not in needed]
        others = await distractors_for(
            list(needed), missing, settings.distractors, self._planner.graph, rng
        )
        offered = [catalog[name] for name in (*needed, *others)]
        rng.shuffle(offered)  # in order, they give the chain away
        seeds = self._materials.seeds.drawn(needed, rng)
        return Plan(
            requests, tuple(offered), needed, self._materials.policy, settings.language, seeds
        )

    async def _result(self, lookup: Lookup) -> Found:
        """Journalled like a reply. A write is noted first, and so is never sent twice."""
        environment, catalog, call = self._environment, self._materials.catalog, lookup.call
        assert environment
        tool, key = catalog[call.name], jsontext.digest("result", lookup.index, call)
        stored = self._database.shared_answer(key)
        if stored == _STARTED:
            log_event("fallback", tool=tool.name, problem="a write was sent, with no known outcome")
            found = environment.to_simulate(tool, "fallback")
        elif stored:
            return _FOUND.validate_json(stored)
        else:
            if environment.tools.runs(tool) and environment.tools.writes(tool):
                with self._database.synced():
                    self._database.add_shared_answer(key, _STARTED)
            earlier = [(catalog[name], source) for name, source in lookup.earlier]
            found = await environment.find(tool, call.parse_arguments(), earlier)
        self._database.add_shared_answer(key, jsontext.encode(found).decode())
        return found
