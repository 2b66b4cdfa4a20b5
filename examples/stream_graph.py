"""Launch the graph for one conversation and print each step as it happens.

Usage: python examples/stream_graph.py [MODEL [EMBEDDER]]
"""

import asyncio
import sys

from toolwalk import Synthesizer


async def main(model: str = "local", embedder: str = "local") -> None:
    graph = Synthesizer(model=model, embedder=embedder).graph
    async for step in graph.astream({"index": 0}):
        for node, update in step.items():
            for message in update.get("messages", ()):
                calls = [f"{call.name}({call.arguments})" for call in message.tool_calls]
                print(f"{message.role}:", message.content, *calls)
            if "status" in update:
                print(f"{node}: {update['status']}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
