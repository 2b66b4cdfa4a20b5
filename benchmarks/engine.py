"""Client CPU, requests in flight, prefix reuse and memory, against a scripted server.

Usage: python benchmarks/engine.py [cpu] [flight] [prefix] [memory]     (default: all)
"""

import bisect
import json
import random
import statistics
import sys
import tempfile
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from urllib.request import urlopen

from measuring import HERE, measured, mock_server

IN_FLIGHT = 512
REPEATS = 5
REPLAYED = 6000  # the other clients send an even sample of the requests, to bound the time


def synthesize(url, n, folder, concurrency=IN_FLIGHT):
    """Chains of six make about 30 calls a conversation."""
    words = ["-m", "toolwalk", "synthesize", "-n", n, "--run", folder / "run", "--json"]
    words += ["--model", "scripted", "--embedder", "words", "--base-url", url]
    words += ["--chain-length", 6, "--concurrency", concurrency, "--scenarios", "plain"]
    cost = measured(*words, environment={"TOOLWALK_CACHE": str(folder)})
    return cost, sum(role["calls"] for role in json.loads(cost.output)["usage"].values())


def fresh(parent):
    return Path(tempfile.mkdtemp(dir=parent))


def cpu(folder):
    recording = folder / "requests.jsonl"
    with mock_server(0.2, "steady", recording) as url:
        synthesize(url, 2 * IN_FLIGHT, fresh(folder))
    lines = recording.read_bytes().splitlines()
    recording.write_bytes(b"\n".join(random.Random(0).sample(lines, REPLAYED)))
    size = statistics.mean(map(len, lines)) / 1000
    print(f"{len(lines) / (2 * IN_FLIGHT):.1f} calls a conversation, {size:.1f} KB a request")
    ours, sdk = [], []
    with mock_server(0.2, "steady") as url:

        def other(client):
            cost = measured(HERE / "other_clients.py", client, url, recording, IN_FLIGHT)
            return 1000 * float(cost.output) / REPLAYED

        for _ in range(REPEATS):
            cost, calls = synthesize(url, 2 * IN_FLIGHT, fresh(folder))
            ours.append(1000 * cost.cpu / calls)
            sdk.append(other("sdk"))
        plain = [other("langgraph")]
    for name, figures in (
        ("toolwalk, whole command", ours),
        ("bare SDK", sdk),
        ("plain LangGraph", plain),
    ):
        median = statistics.median(figures)
        spread = f"{min(figures):.2f} to {max(figures):.2f} in {len(figures)} runs"
        print(
            f"{name}: {median:.2f} ms a call ({spread}), {median / statistics.median(sdk):.2f} of the SDK"
        )


def flight(folder):
    with mock_server(2, "uneven") as url:
        synthesize(url, 8 * IN_FLIGHT, folder)
        timeline = json.load(urlopen(f"{url}/figures"))
    events = [json.loads(line) for line in (folder / "run" / "log.jsonl").read_text().splitlines()]
    ends = [
        datetime.fromisoformat(e["timestamp"]).timestamp()
        for e in events
        if e["event"] == "attempt"
    ]
    # The last conversation starts when as many have ended as there are beyond the first 512.
    draining = timeline[-1][0] - (ends[-1] - ends[-IN_FLIGHT - 1])
    filled = next(moment for moment, count in timeline if count >= 0.95 * IN_FLIGHT)
    for name, start in (("from the first request", timeline[0][0]), ("once filled", filled)):
        spans = [
            (b - a, count) for (a, count), (b, _) in pairwise(timeline) if start <= a < draining
        ]
        share = (
            sum(span * count for span, count in spans) / sum(span for span, _ in spans) / IN_FLIGHT
        )
        print(f"in flight until the drain, {name}: {share:.1%} over {draining - start:.0f} s")


def prefix(folder):
    """Tools come first, as in most templates and in providers' caches."""
    recording = folder / "requests.jsonl"
    with mock_server(0.01, "steady", recording) as url:
        synthesize(url, 200, folder, concurrency=32)
    seen, repeated, total = [], 0, 0
    for body in map(json.loads, recording.read_bytes().splitlines()):
        prompt = json.dumps([body.get("tools"), body["messages"]], ensure_ascii=False)
        place = bisect.bisect(seen, prompt)
        repeated += max(
            (shared(prompt, other) for other in seen[max(0, place - 1) : place + 1]), default=0
        )
        total += len(prompt)
        seen.insert(place, prompt)
    print(f"prompt characters that repeat an earlier request's prefix: {repeated / total:.1%}")


def shared(first, second):
    return bisect.bisect(range(len(first) + 1), False, key=lambda n: first[:n] != second[:n]) - 1


def memory(folder):
    with mock_server(0.2, "steady") as url:
        peaks = []
        for n in (1_000, 10_000):
            run = fresh(folder)
            peaks.append(synthesize(url, n, run)[0].megabytes)
            status = measured("-m", "toolwalk", "status", run / "run").seconds
            again, more = (synthesize(url, count, run)[0].seconds for count in (n, n + 1))
            print(
                f"{n:,} conversations: {peaks[-1]:.0f} MB at most, {peaks[-1] / peaks[0]:.2f} times the first; "
                f"status {status:.1f} s; resuming {again:.1f} s, and {more:.1f} s to add one and export"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cpu, flight, prefix, memory)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
