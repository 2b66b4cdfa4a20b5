"""The graph's first four nodes: intent, user, assistant, tool."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from langgraph.graph import START, StateGraph
from langgraph.types import Command

from toolwalk.agents import AssistantAgent, UserAgent
from toolwalk.orchestration.results import Results
from toolwalk.orchestration.state import State
from toolwalk.records import InputError, Message, Reason, ReplyError, Trajectory
from toolwalk.records.calls import with_call_ids


@dataclass(frozen=True, slots=True)
class Players:
    blank: Trajectory  # with its tools and scenario, and no messages yet
    user: UserAgent
    assistant: AssistantAgent
    results: Results


class Dialogue:
    """`set_up` gives a sample's agents, or its trajectory if it needs no more than judging."""

    def __init__(
        self,
        set_up: Callable[[int], Awaitable[Players | Trajectory]],
        max_turns: int,
        max_calls: int,
    ) -> None:
        self._set_up = set_up
        self._max_turns = max_turns
        self._max_calls = max_calls

    def add_to(self, builder: StateGraph[State, Any, Any, Any]) -> None:
        for node in (self.intent, self.user, self.assistant, self.tool):
            builder.add_node(node.__name__, node)
        builder.add_edge(START, "intent")

    async def intent(self, state: State) -> Command[Literal["user", "checks", "__end__"]]:
        index = state.get("index")
        if not isinstance(index, int) or index < 0:
            raise InputError('The graph takes {"index": n}, where n is 0 or more')
        try:
            players = await self._set_up(index)
        except ReplyError as error:
            return _failed(error, Trajectory(f"failed-{index}", (), ()))
        if isinstance(players, Trajectory):
            return Command(goto="checks", update={"trajectory": players})
        system = players.assistant.system_prompt()
        messages = (Message("system", system),) if system else ()
        update = {"players": players, "scenario": players.blank.scenario, "messages": messages}
        return Command(goto="user", update=update)

    async def user(self, state: State) -> Command[Literal["assistant", "checks", "__end__"]]:
        user: UserAgent = state["players"].user
        try:
            said = await user.respond(state["messages"])
        except ReplyError as error:
            return _failed(error, _so_far(state))
        if said is None:
            return _stopped("user_gave_up" if user.gave_up else "completed", state)
        if not isinstance(said, str):
            raise InputError(f"{type(user).__name__}.respond must return text or None")
        return Command(goto="assistant", update={"messages": (Message("user", said),)})

    async def assistant(
        self, state: State
    ) -> Command[Literal["tool", "user", "checks", "__end__"]]:
        players: Players = state["players"]
        messages = state["messages"]
        if sum(message.role == "assistant" for message in messages) >= self._max_turns:
            return _stopped("turn_limit", state)
        try:
            turn = await players.assistant.respond(messages)
        except ReplyError as error:
            return _failed(error, _so_far(state))
        if not isinstance(turn, Message) or turn.role != "assistant":
            name = type(players.assistant).__name__
            raise InputError(f"{name}.respond must return a Message with the role 'assistant'")
        if not turn.tool_calls:
            return Command(goto="user", update={"messages": (turn,)})
        turn = with_call_ids(turn, players.blank.id, len(messages))
        return Command(goto="tool", update={"messages": (turn,)})

    async def tool(self, state: State) -> Command[Literal["assistant", "checks", "__end__"]]:
        messages = state["messages"]
        if sum(len(message.tool_calls) for message in messages) > self._max_calls:
            return _stopped("call_limit", state)
        results: list[Message] = []
        try:
            for call in messages[-1].tool_calls:  # in turn, so that results can agree
                results.append(await state["players"].results.of(call, (*messages, *results)))
        except ReplyError as error:
            return _failed(error, _so_far(state))
        return Command(goto="assistant", update={"messages": tuple(results)})


def _so_far(state: State) -> Trajectory:
    players: Players = state["players"]
    return replace(players.blank, messages=state["messages"])


def _stopped(reason: str, state: State) -> Command[Any]:
    return Command(
        goto="checks", update={"trajectory": replace(_so_far(state), stop_reason=reason)}
    )


def _failed(error: ReplyError, trajectory: Trajectory) -> Command[Any]:
    trajectory = replace(trajectory, stop_reason=error.code)
    outcome = {"status": "failed", "reasons": (Reason(error.code, error.detail),), "verdicts": ()}
    return Command(goto="__end__", update=outcome | {"trajectory": trajectory})
