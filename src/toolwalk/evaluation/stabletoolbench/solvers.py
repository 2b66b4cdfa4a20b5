"""The chain-of-thought and depth-first solvers. The first is the second with one child a step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolwalk.agents import AssistantAgent
from toolwalk.evaluation.results import OWN_FAILURES
from toolwalk.evaluation.stabletoolbench.files import FINISH, Query
from toolwalk.orchestration.virtual_api import PARSE_ERROR, VirtualApi, failure
from toolwalk.records import InputError, Message, ReplyError, Tool, ToolCall, jsontext
from toolwalk.records.calls import with_call_ids
from toolwalk.records.transcript import json_line
from toolwalk.store.journal import JournalledModel

Chain = tuple[Message, ...]

PROMPTS = ("solver", "solver_nudge", "assistant_tools")
FINISH_TOOL = Tool(
    FINISH,
    "End the work. Give the whole answer, since the user sees nothing else, or give up.",
    {
        "type": "object",
        "properties": {
            "return_type": {"type": "string", "enum": ["give_answer", "give_up_and_restart"]},
            "final_answer": {"type": "string", "description": "Needed with give_answer."},
        },
        "required": ["return_type"],
    },
)

_DEEPEST = 50  # nodes: a thought is one, and a call is two
_MOST_REPLIES = 200
_LONGEST_OBSERVATION = 1024
_GIVE_UP_LEVELS = 2
_ALL_LEVELS = 10_000


@dataclass(frozen=True, slots=True)
class Method:
    width: int
    tries: int

    @property
    def name(self) -> str:
        return f"CoT@{self.tries}" if self.width == 1 else f"DFS_woFilter_w{self.width}"


def method_named(name: str) -> Method:
    if not (
        parts := re.fullmatch(r"cot(?:@([1-9]\d?))?|(dfs)(?:_wofilter_w([2-9]))?", name.lower())
    ):
        raise InputError(f"There is no solver '{name}'. There are: cot, cot@N and dfs")
    return Method(int(parts[3] or 2) if parts[2] else 1, int(parts[1] or 1))


class Solver:
    def __init__(
        self, query: Query, model: JournalledModel, api: VirtualApi, method: Method
    ) -> None:
        self._tools = {tool.name: tool for tool in query.tools}
        # A small model only speaks after a result, so what it says is taken as its answer.
        offered = query.tools if model.small else (*query.tools, FINISH_TOOL)
        self._assistant = AssistantAgent(model=model, tools=offered)
        self._opening = (*model.prompt("solver"), Message("user", query.text))
        self._model = model
        self._api = api
        self._method = method
        self._replies = 0
        self._best: tuple[int, Chain] = 0, self._opening

    async def solve(self) -> Chain:
        """The chain with an answer, or else one that gave up, or else the last."""
        for _ in range(self._method.tries):
            if await self._search(self._opening, 0) >= _ALL_LEVELS - _DEEPEST:
                break
        return self._best[1]

    async def _search(self, chain: Chain, depth: int) -> int:
        """The number of levels to back out of."""
        if depth >= _DEEPEST:
            return 1
        tried: list[Message] = []
        for _ in range(self._method.width):
            if self._replies >= _MOST_REPLIES:
                return _ALL_LEVELS
            if (turn := await self._next_turn(chain, tried)) is None:
                continue
            tried.append(turn)
            grown, ending = await self._carried_out(chain, turn)
            rank = {"give_answer": 2, "give_up_and_restart": 1}.get(ending, 0)
            if rank >= self._best[0]:
                self._best = rank, grown
            if ending:
                levels = _ALL_LEVELS if ending == "give_answer" else _GIVE_UP_LEVELS
            else:
                nodes = bool(turn.content) + 2 * len(turn.tool_calls)
                levels = await self._search(grown, depth + max(1, nodes))
            if levels > 1:
                return levels - 1
        return 1

    async def _next_turn(self, chain: Chain, tried: Sequence[Message]) -> Message | None:
        self._replies += 1
        nudge = (
            self._model.prompt("solver_nudge", tried=[json_line(t) for t in tried]) if tried else ()
        )
        try:
            turn = await self._assistant.respond((*chain, *nudge))
        except ReplyError as error:
            if error.code not in OWN_FAILURES:
                raise
            return None  # the model's own failure, and so a dead end
        if self._model.small and not turn.tool_calls:
            answer = jsontext.dumps({"return_type": "give_answer", "final_answer": turn.content})
            turn = replace(turn, content="", tool_calls=(ToolCall("", FINISH, answer),))
        return with_call_ids(turn, "solver", len(chain))

    async def _carried_out(self, chain: Chain, turn: Message) -> tuple[Chain, str]:
        """With the `return_type`, if the turn finishes."""
        if not turn.tool_calls:
            return (*chain, turn, *self._model.prompt("solver_nudge", tried=())), ""
        results: list[Message] = []
        for number, call in enumerate(turn.tool_calls, 1):
            if ending := _ending_of(call):
                return (
                    *chain,
                    replace(turn, tool_calls=turn.tool_calls[:number]),
                    *results,
                ), ending
            text = jsontext.dumps(await self._reply_to(call))
            text = text[:_LONGEST_OBSERVATION] + "..." * (len(text) > _LONGEST_OBSERVATION)
            results.append(Message("tool", text, tool_call_id=call.id))
        return (*chain, turn, *results), ""

    async def _reply_to(self, call: ToolCall) -> object:
        if call.name == FINISH:
            return failure("Finish needs a return_type and, with give_answer, a final_answer.")
        if call.name not in self._tools:
            return failure(f"There is no function named {call.name}.")
        if not call.arguments_parse():
            return failure(PARSE_ERROR)
        return await self._api.reply(self._tools[call.name], call.parse_arguments())


def _ending_of(call: ToolCall) -> str:
    arguments = call.arguments_object() if call.name == FINISH else {}
    kind = arguments.get("return_type")
    is_whole = kind == "give_up_and_restart" or (
        kind == "give_answer" and "final_answer" in arguments
    )
    return str(kind) if is_whole else ""
