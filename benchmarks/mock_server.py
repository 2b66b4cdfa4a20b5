"""The tests' scripted server as a process of its own, with latency and bookkeeping.

Usage: mock_server.py MEAN_SECONDS steady|uneven [RECORDING]
It prints its URL. `GET /figures` gives the number of requests in flight over time.
"""

import asyncio
import random
import sys
import time
from pathlib import Path

import orjson
from aiohttp import web

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from scripted import completion, reply_to, vector_of

# Real replies are longer than the script's. This brings a conversation to about 20 KB.
PADDING = " The details follow, as a real reply would give them." * 12


def padded(reply):
    message = reply["choices"][0]["message"]
    if "reasoning_content" in message:
        message["reasoning_content"] += PADDING
        message["content"] += PADDING * bool(message["content"])
    return reply


async def main(mean, spread, recording=None):
    rng, timeline = random.Random(0), []
    record = Path(recording).open("wb") if recording else None  # noqa: SIM115 - for the process's life
    in_flight = 0

    def note(change):
        nonlocal in_flight
        in_flight += change
        if spread == "uneven":
            timeline.append((time.monotonic(), in_flight))

    async def chat(request):
        note(1)
        content = await request.read()
        if record:
            record.write(content + b"\n")
            record.flush()
        try:
            reply = padded(reply_to(orjson.loads(content)))
        except (KeyError, TypeError):  # another client's own wording
            reply = completion("OK")
        factor = rng.lognormvariate(-0.5, 1) if spread == "uneven" else 1  # its mean is 1
        await asyncio.sleep(float(mean) * factor)
        note(-1)
        return web.Response(body=orjson.dumps(reply), content_type="application/json")

    async def embed(request):
        texts = (await request.json())["input"]
        return web.json_response({"data": [{"embedding": vector_of(text)} for text in texts]})

    async def figures(request):
        return web.json_response(timeline)

    app = web.Application(client_max_size=2**26)
    app.add_routes([web.post("/v1/chat/completions", chat), web.post("/v1/embeddings", embed)])
    app.add_routes([web.get("/v1/figures", figures)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
