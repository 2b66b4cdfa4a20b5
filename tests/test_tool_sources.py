import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from typing import Literal

import pytest
from conftest import DATA, SHOP, toolwalk, write_lines
from jsonschema_rs import meta
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel

from toolwalk import Catalog, InputError, ToolwalkWarning

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
PLAIN = {"name": "weather", "description": "Get the weather.", "parameters": SCHEMA}
NAMED = {"name": "weather", "description": "Get the weather."}
FLAT = {"city": {"type": "string", "required": True}}


@pytest.mark.parametrize(
    "row",
    [
        {"type": "function", **PLAIN, "strict": True},
        {**NAMED, "input_schema": SCHEMA},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{**NAMED, "inputSchema": SCHEMA}]}},
        {**NAMED, "query_parameters": FLAT},
        {**NAMED, "arguments": {"city": FLAT["city"] | {"allowed_values": []}}},
        {"function": {"function": PLAIN}},
        {"messages": [], "tools": json.dumps([PLAIN])},
        {"query": "", "answers": [], "tools": [{**NAMED, "parameters": {"city": {"type": "str"}}}]},
        {"system": f"SYSTEM: Use these -\n{json.dumps(PLAIN, indent=4)}\n", "chat": "USER: Hi"},
        {
            "conversations": [
                {"from": "system", "value": f"In <tools></tools>: <tools>{[PLAIN]}</tools>"}
            ]
        },
    ],
    ids="responses anthropic mcp nestful sgd toolmind sharegpt xlam glaive hermes".split(),
)
def test_each_format_gives_the_same_tool(row):
    [found] = Catalog.load(write_lines("tools.json", [row]), strict=True)
    assert found.as_openai()["function"] == PLAIN


def test_toolbench():
    api = {
        "tool_name": "Sea Data",
        "api_name": "Tides",
        "required_parameters": [{"name": "port", "type": "STRING", "default": ""}],
        "optional_parameters": [{"name": "days", "type": "NUMBER", "default": 2}],
        "template_response": {"tides": [{"height": "float", "_list_length": 3}]},
    }
    [found] = Catalog.load({"api_list": [api], "query": "When is high tide?"})
    assert (found.name, found.parameters["required"]) == ("Tides_for_Sea_Data", ["port"])
    assert found.parameters["properties"]["days"] == {"type": "number", "default": 2}
    assert found.returns["properties"]["tides"]["items"]["properties"] == {
        "height": {"type": "number"}
    }


def test_openapi_3():
    catalog = Catalog.load(DATA / "openapi.yaml", strict=True)
    assert [tool.name for tool in catalog] == ["get_shelves_id", "replaceShelf", "addShelf"]
    assert catalog["get_shelves_id"].parameters == {
        "type": "object",
        "properties": {
            "id": {"type": "integer", "description": "Which shelf"},
            "country": {"type": "string", "enum": ["NO", "SE"], "default": "NO"},
            "since": {"type": "string", "example": "2024-05-01"},
        },
        "required": ["id"],
    }
    shelf = catalog["get_shelves_id"].returns["properties"]
    assert (list(shelf), shelf["parent"]) == (["id", "label", "parent"], {})
    added = catalog["addShelf"].parameters
    assert (list(added["properties"]), added["required"]) == (["label", "parent"], ["label"])
    assert added["properties"]["label"]["type"] == ["string", "null"]
    assert list(catalog["replaceShelf"].parameters["properties"]) == ["id", "label", "body"]


def test_openapi_2():
    parameters = [
        {"name": "photo", "in": "formData", "type": "file", "required": True},
        {"name": "size", "in": "query", "type": "integer", "minimum": 0, "exclusiveMinimum": True},
    ]
    ok = {"200": {"schema": {"type": "array", "items": {"$ref": "#/definitions/Url"}}}}
    document = {
        "swagger": "2.0",
        "paths": {"/photos": {"post": {"parameters": parameters, "responses": ok}}},
        "definitions": {"Url": {"type": "string"}},
    }
    [found] = Catalog.load(document)
    assert found.parameters["properties"] == {
        "photo": {"type": "string"},
        "size": {"type": "integer", "exclusiveMinimum": 0},
    }
    assert found.returns == {"type": "array", "items": {"type": "string"}}


def test_a_reference_is_never_fetched(server):
    remote = {"$ref": f"{server.url}/chat/completions"}
    [found] = Catalog.load({**NAMED, "parameters": {"type": "object", "properties": {"x": remote}}})
    assert (found.parameters["properties"], server.requests) == ({"x": {}}, [])


def doubling(prefix, levels=40):
    def level(n):
        return {"properties": {key: {"$ref": f"{prefix}/s{n + 1}"} for key in "abc"}}

    return {f"s{n}": level(n) for n in range(levels)} | {f"s{levels}": {"type": "string"}}


@pytest.mark.parametrize("levels", [12, 40])
def test_reference_blow_ups_are_refused(levels):
    body = {"content": {"application/json": {"schema": {"$ref": "#/schemas/s0"}}}}
    paths = {
        "/bomb": {"post": {"requestBody": body}},
        "/fine": {"get": {"responses": {"200": body}}},
    }
    document = {"openapi": "3.1.0", "paths": paths, "schemas": doubling("#/schemas", levels)}
    with pytest.warns(ToolwalkWarning, match="POST /bomb: .* past the limit"):
        assert [tool.name for tool in Catalog.load(document)] == ["get_fine"]
    with pytest.raises(InputError, match="past the limit"):
        Catalog.load(
            {**NAMED, "parameters": {"$ref": "#/$defs/s0", "$defs": doubling("#/$defs", levels)}}
        )


def test_a_yaml_alias_bomb_is_refused():
    levels = (f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12))
    Path("bomb.yaml").write_text("\n".join(["l0: &l0 [x]", *levels]))
    with pytest.raises(InputError, match=r"bomb\.yaml:\d+: expands past the limit"):
        Catalog.load("bomb.yaml")


class Forecast(BaseModel):
    celsius: float


def forecast(city: str, unit: Literal["c", "f"] = "c") -> Forecast:
    """Get the weather.

    Args:
        city: Where.
    """


@pytest.mark.parametrize("source", [forecast, langchain_tool(forecast, parse_docstring=True)])
def test_functions_and_langchain_tools(source):
    [found] = Catalog.load(source)
    assert (found.name, found.description) == ("forecast", "Get the weather.")
    assert found.parameters["properties"]["city"] == {"type": "string", "description": "Where."}
    assert found.parameters["properties"]["unit"]["enum"] == ["c", "f"]
    assert (found.parameters["required"], list(found.returns["properties"])) == (
        ["city"],
        ["celsius"],
    )


def test_a_python_file_gives_its_own_public_functions_and_a_folder_runs_none():
    Path("mine.py").write_text(
        "from os import getcwd\ndef add(a: int): 'Add.'\ndef _hidden(): ...\n"
    )
    assert [tool.name for tool in Catalog.load("mine.py")] == ["add"]
    write_lines("shop.jsonl", SHOP)
    assert "add" not in Catalog.load(".")


MCP_SERVER = """
import sys
from mcp.server import MCPServer
server = MCPServer("sums")

@server.tool()
def add(a: int, b: int) -> int:
    "Add two numbers."
    return a + b

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"""


def test_a_live_mcp_server_over_stdio():
    Path("sums.py").write_text(MCP_SERVER)
    done = toolwalk("tools", "list", f"mcp:{shlex.quote(sys.executable)} sums.py", "--json")
    found = json.loads(done.stdout)
    assert (found["name"], found["parameters"]["required"]) == ("add", ["a", "b"])
    assert found["returns"]["properties"]["result"]["type"] == "integer"
    with pytest.raises(InputError, match="No such file"):
        Catalog.load(f"mcp:{shlex.quote(sys.executable)} missing.py")


def test_a_live_mcp_server_over_http():
    Path("sums.py").write_text(MCP_SERVER)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [sys.executable, "sums.py", str(port)], stderr=subprocess.PIPE
    ) as process:
        try:
            assert any(b"running on" in line for line in process.stderr)
            assert "add" in Catalog.load(f"mcp:http://127.0.0.1:{port}/mcp")
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("pattern", "tools", "with_outputs"),
    [
        ("seal-tools/tool.jsonl", 4076, 4076),
        ("bfcl/multi_turn_func_doc", 162, 161),
        ("bfcl/BFCL_v4_simple_python.json", 400, 0),
        ("bfcl/BFCL_v4_simple_java.json", 100, 0),
        ("nestful/*glaive-spec.json", 64, 64),
        ("nestful/*sgd-spec.json", 30, 30),
        ("mcp/snapshots", 57, 23),
        ("openapi/museum", 8, 7),
        ("openapi/swagger-petstore", 19, 14),
        ("openapi/oas-examples/2.0/petstore.json", 20, 9),
        ("openapi/oas-examples/3.1", 20, 9),
        ("openapi/oas-examples/3.0", 17, 0),
        ("restbench/specs", 54, 54),
        ("tau-bench/retail_tools.json", 16, 0),
        ("metatool/plugin_des.json", 199, 0),
        ("stabletoolbench/G3_instruction.json", 44, 28),
    ],
)
def test_public_catalogs(public_data, pattern, tools, with_outputs):
    catalog = Catalog.load(*public_data.glob(pattern), strict=True)
    assert (len(catalog), sum(bool(tool.returns) for tool in catalog)) == (tools, with_outputs)
    assert all(meta.is_valid(t.parameters) and meta.is_valid(t.returns or {}) for t in catalog)
