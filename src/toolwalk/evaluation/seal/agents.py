"""SEAL's retriever, planner, manager and executor, as a LangGraph graph."""

import operator
from collections.abc import Callable
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from toolwalk.agents import AssistantAgent
from toolwalk.evaluation.results import OWN_FAILURES
from toolwalk.orchestration.batch import Batch
from toolwalk.orchestration.virtual_api import VirtualApi, failure
from toolwalk.records import Message, ReplyError, Tool, jsontext
from toolwalk.records.calls import call_fault, with_call_ids
from toolwalk.records.wording import summary

TERMINATE = "##TERMINATE##"

_MOST_MESSAGES = 8  # of the manager and the executor together


class State(TypedDict):
    key: str
    query: str
    tools: tuple[Tool, ...]
    plan: str
    messages: Annotated[tuple[Message, ...], operator.add]


def agent_graph(
    retrieve: Callable[[str], tuple[Tool, ...]], api: VirtualApi, batch: Batch, *, plans: bool
) -> CompiledStateGraph[Any, Any, Any, Any]:
    async def retriever(state: State) -> dict[str, Any]:
        return {"tools": retrieve(state["key"]), "plan": ""}

    async def planner(state: State) -> dict[str, Any]:
        model = batch.model("assistant", state["key"])
        listed = [f"{tool.name}: {summary(tool)}" for tool in state["tools"]]
        prompt = model.prompt("seal_planner", tools=listed, query=state["query"])
        return {"plan": (await model.chat(prompt)).content}

    async def manager(state: State) -> dict[str, Any]:
        model = batch.model("assistant", state["key"])
        opening = model.prompt("seal_manager", query=state["query"], plan=state["plan"])
        try:
            turn = await AssistantAgent(model=model, tools=state["tools"]).respond(
                (*opening, *state["messages"])
            )
        except ReplyError as error:
            if error.code not in OWN_FAILURES:
                raise
            turn = Message("assistant")  # the model's own failure, and so no answer
        return {"messages": (with_call_ids(turn, state["key"], len(state["messages"])),)}

    async def executor(state: State) -> dict[str, Any]:
        tools, results = {tool.name: tool for tool in state["tools"]}, []
        for call in state["messages"][-1].tool_calls:
            if call.name in tools and call.arguments_parse():
                reply = await api.reply(tools[call.name], call.parse_arguments())
            else:
                reply = failure(str(call_fault(call, state["tools"])))
            results.append(Message("tool", jsontext.dumps(reply), tool_call_id=call.id))
        return {"messages": tuple(results)}

    def after_manager(state: State) -> str:
        turn = state["messages"][-1]
        return "executor" if turn.tool_calls and TERMINATE not in turn.content else END

    def after_executor(state: State) -> str:
        turns = sum(message.role == "assistant" for message in state["messages"])
        return "manager" if 2 * turns < _MOST_MESSAGES else END

    builder = StateGraph(State)
    builder.add_sequence([retriever, *[planner] * plans, manager])
    builder.add_node(executor)
    builder.add_edge(START, "retriever")
    builder.add_conditional_edges("manager", after_manager, ["executor", END])
    builder.add_conditional_edges("executor", after_executor, ["manager", END])
    return builder.compile(checkpointer=False, name="seal")
