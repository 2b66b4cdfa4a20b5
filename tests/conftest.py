import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from scripted import ScriptedServer

from toolwalk import Synthesizer

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
PUBLIC_DATA = Path(os.environ.get("TOOLWALK_PUBLIC_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(request, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    if not request.node.get_closest_marker("slow"):  # slow tests share the converted model
        monkeypatch.setenv("TOOLWALK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def synthesizer(server):
    """Makes a Synthesizer whose models are the scripted server."""

    def make(catalog=None, **settings):
        usual = {"model": "scripted", "embedder": "words", "chain_length": (3, 5)}
        usual |= {"scenarios": "plain", "distractors": 0, "max_similarity": 1}
        return Synthesizer(catalog, base_url=server.url, **usual | settings)

    return make


@pytest.fixture
def flags(server):
    return ["--model", "scripted", "--embedder", "words", "--base-url", server.url]


@pytest.fixture
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("set TOOLWALK_PUBLIC_DATA to a folder of the public files")
    return PUBLIC_DATA


def command_line(*words):
    return [sys.executable, "-m", "toolwalk", *map(str, words)]


def toolwalk(*words, exits=0, timeout=120):
    done = subprocess.run(command_line(*words), capture_output=True, text=True, timeout=timeout)
    assert done.returncode == exits, done.stderr
    assert "Traceback" not in done.stderr
    return done


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return Path(path)


def tool(name, inputs=(), outputs=(), description=None):
    """A definition whose fields are all described strings."""

    def fields(names):
        properties = {n: {"type": "string", "description": n.replace("_", " ")} for n in names}
        return {"type": "object", "properties": properties, "required": list(names)}

    definition = {
        "name": name,
        "description": description or name.replace("_", " "),
        "parameters": fields(inputs),
    }
    return definition | ({"returns": fields(outputs)} if outputs else {})


SHOP = [
    tool("find_product", ["query"], ["product_code"]),
    tool("place_order", ["product_code"], ["order_reference"]),
    tool("track_order", ["order_reference"], ["location"]),
]
