"""Everything that samples share while planning: completed tools, the graph and the walks."""

from collections.abc import Sequence

from toolwalk.catalog.completion import completed
from toolwalk.planning.graph import Edge, EdgeSettings, FunctionGraph
from toolwalk.planning.validation import is_sound
from toolwalk.planning.vectors import CachedVectors
from toolwalk.records import Tool
from toolwalk.store.journal import SharedModel


class Planner:
    """Without a `model`, tools stay as written and every edge is taken on trust."""

    def __init__(
        self,
        tools: Sequence[Tool],
        vectors: CachedVectors,
        model: SharedModel | None,
        settings: EdgeSettings,
        *,
        validate: bool,
    ) -> None:
        self.graph = FunctionGraph(tools, vectors, self.completed, settings)
        self._model = model
        self._validate = validate
        self._completed: dict[str, Tool] = {}
        self._sound: dict[Edge, bool] = {}

    async def completed(self, tool: Tool) -> Tool:
        if self._model and tool.name not in self._completed:
            self._completed[tool.name] = await completed(tool, self._model)
        return self._completed.get(tool.name, tool)

    async def is_sound(self, edge: Edge) -> bool:
        if not (self._model and self._validate):
            return True
        if edge not in self._sound:
            source = await self.completed(self.graph.tools[edge.source])
            target = self.graph.tools[edge.target]
            self._sound[edge] = await is_sound(edge, source, target, self._model)
        return self._sound[edge]
