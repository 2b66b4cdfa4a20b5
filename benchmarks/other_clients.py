"""Send recorded requests the usual ways, and print the CPU seconds that it took.

Usage: other_clients.py sdk|langgraph URL RECORDING IN_FLIGHT
Imports and reading the recording are not counted, though toolwalk's are.
"""

import asyncio
import gc
import json
import sys
import tempfile
import time
from pathlib import Path

CALLS_PER_CONVERSATION = 30


async def with_the_sdk(url, requests, in_flight):
    from openai import AsyncOpenAI

    client, waiting = AsyncOpenAI(base_url=url, api_key="none"), iter(requests)

    async def work():
        for request in waiting:
            await client.chat.completions.create(**request)

    began = time.process_time()
    await asyncio.gather(*(work() for _ in range(in_flight)))
    return time.process_time() - began


async def with_langgraph(url, requests, in_flight):
    """A node for each call, with `add_messages`, `ChatOpenAI` and the SQLite checkpointer."""
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import END, START, MessagesState, StateGraph

    model, waiting = ChatOpenAI(model="scripted", base_url=url, api_key="none"), iter(requests)

    async def call(state):
        if (request := next(waiting, None)) is None:
            return {"messages": [("user", "Done")]}
        options = {key: request[key] for key in ("tools", "seed") if key in request}
        extra = {key: request[key] for key in ("response_format",) if key in request}
        return {"messages": [await model.ainvoke(request["messages"], extra_body=extra, **options)]}

    def route(state):
        is_over = state["messages"][-1].type == "human"
        return END if is_over or len(state["messages"]) >= CALLS_PER_CONVERSATION else "call"

    builder = StateGraph(MessagesState).add_node(call).add_edge(START, "call")
    builder.add_conditional_edges("call", route)
    with tempfile.TemporaryDirectory() as folder:
        async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.sqlite") as saver:
            graph = builder.compile(saver)

            async def work(worker):
                for number in range(len(requests)):
                    thread = {"configurable": {"thread_id": f"{worker}-{number}"}}
                    if (await graph.ainvoke({"messages": []}, thread))["messages"][
                        -1
                    ].type == "human":
                        return

            began = time.process_time()
            await asyncio.gather(*map(work, range(in_flight)))
            return time.process_time() - began


if __name__ == "__main__":
    client, url, recording, in_flight = sys.argv[1:]
    requests = [json.loads(line) for line in Path(recording).read_bytes().splitlines()]
    gc.freeze()  # or every collection would walk the recording, which a real client has not
    send = with_the_sdk if client == "sdk" else with_langgraph
    print(asyncio.run(send(url, requests, int(in_flight))))
