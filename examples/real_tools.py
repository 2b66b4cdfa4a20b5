"""Synthesize against a real MCP server and a real HTTP API, then stop them mid-run.

Usage: python examples/real_tools.py [MODEL [EMBEDDER]]     (needs toolwalk[mcp])
"""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from library_services import OPENAPI

from toolwalk import Catalog, Synthesizer

FOLDER = Path("runs/real-tools")


@contextmanager
def service(kind: str) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    script = Path(__file__).with_name("library_services.py")
    with subprocess.Popen([sys.executable, script, kind, str(address[1])]) as process:
        try:
            while process.poll() is None and not is_listening(address):
                time.sleep(0.1)
            yield process, f"http://127.0.0.1:{address[1]}"
        finally:
            process.kill()


def is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as client:
        return client.connect_ex(address) == 0


def main(model: str = "local", embedder: str = "local") -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "openapi.json").write_text(json.dumps(OPENAPI))
    with service("mcp") as (books, books_url), service("http") as (shelves, shelves_url):
        catalog = Catalog.load(f"mcp:{books_url}/mcp", FOLDER / "openapi.json")
        synthesizer = Synthesizer(
            catalog,
            model=model,
            embedder=embedder,
            chain_length=2,
            scenarios="plain",
            max_similarity=1,
            real=True,  # both tools are marked read-only
            api_url=shelves_url,
        )

        def stop_after_the_first(progress: Any) -> None:
            if progress.accepted:
                books.kill()
                shelves.kill()

        run = synthesizer.run(3, FOLDER, concurrency=1, on_progress=stop_after_the_first)
    for attempt in run.attempts():
        sources = [message.source for message in attempt.trajectory.messages if message.source]
        print(f"{attempt.index}: {attempt.status}, results: {', '.join(sources)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
