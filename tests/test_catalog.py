import codecs
import gzip
import json
import re

import pytest
from conftest import SHOP, tool, toolwalk, write_lines
from hypothesis import given
from hypothesis import strategies as st
from jsonschema_rs import meta

from toolwalk import Catalog, InputError, Tool, ToolwalkWarning


def only(*sources):
    [found] = Catalog.load(*sources, strict=True)
    return found


def test_an_openai_definition_stays_as_written():
    function = {
        "name": "ship",
        "description": "Ship it.",
        "parameters": {
            "type": "object",
            "$defs": {"place": {"type": ["string", "null"], "pattern": "^[A-Z]"}},
            "properties": {"to": {"$ref": "#/$defs/place"}, "type": {"enum": [1, "a"]}, "x": True},
            "required": ["to"],
            "additionalProperties": False,
        },
    }
    loaded = only({"type": "function", "function": function})
    assert json.dumps(loaded.as_openai()["function"]) == json.dumps(function)
    assert loaded.returns is None


def test_seal_tools_flat_maps_become_schemas():
    loaded = only(
        {
            "api_name": "weigh",
            "api_description": "Weigh a parcel",
            "parameters": {"type": {"type": "str"}, "exact": {"type": "bool"}},
            "required": ["type"],
            "responses": {"kilos": {"type": "float", "description": "Weight"}},
        }
    )
    assert loaded.parameters == {
        "type": "object",
        "properties": {"type": {"type": "string"}, "exact": {"type": "boolean"}},
        "required": ["type"],
    }
    assert loaded.returns["properties"] == {"kilos": {"type": "number", "description": "Weight"}}


def test_bfcl_question_rows_give_their_functions(tmp_path):
    function = {
        "name": "maps.route",
        "description": "Plan a route.",
        "parameters": {"type": "dict", "properties": {"stops": {"type": "ArrayList"}}},
        "response": {"type": "dict", "properties": {"km": {"type": "float"}}},
    }
    rows = [{"id": n, "question": [], "function": [function]} for n in range(2)]
    loaded = only(write_lines(tmp_path / "questions.json", rows))
    assert (loaded.name, loaded.original_name) == ("maps_route", "maps.route")
    assert loaded.parameters["properties"] == {"stops": {"type": "array"}}
    assert loaded.returns["properties"] == {"km": {"type": "number"}}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("dict", {"type": "object"}),
        ("HashMap<String, List<Long>>", {"type": "object"}),
        ("str, optional", {"type": "string"}),
        ("int, optional, default=3", {"type": "integer"}),
        ("List[int]", {"type": "array", "items": {"type": "integer"}}),
        ("Tuple[float, float]", {"type": "array", "items": {"type": "number"}}),
        ("Optional[str]", {"type": ["string", "null"]}),
        ("Union[int, str]", {"type": ["integer", "string"]}),
        ("String[]", {"type": "array", "items": {"type": "string"}}),
        ("DATE (YYYY-MM-DD)", {"type": "string"}),
        ("any", {}),
        ("Callable[[float], float]", {}),
    ],
)
def test_type_dialects(written, meant):
    loaded = only({"name": "f", "parameters": {"x": {"type": written}}})
    assert loaded.parameters["properties"]["x"] == meant


def test_required_flags_on_fields_are_gathered():
    fields = {"a": {"required": "true"}, "b": {"required": False}, "c": {"required": True}}
    assert only({"name": "f", "parameters": fields}).parameters["required"] == ["a", "c"]


def test_unlike_tools_of_one_name_both_survive_and_duplicates_merge():
    catalog = Catalog.load(tool("a.b"), tool("a_b", ["x"]), tool("a_b", ["y"]), tool("a_b", ["x"]))
    assert [(t.name, t.original_name) for t in catalog] == [
        ("a_b_2", "a.b"),
        ("a_b", None),
        ("a_b_3", "a_b"),
    ]


@given(st.lists(st.text(min_size=1, max_size=90).filter(str.strip), min_size=1, unique=True))
def test_every_name_becomes_one_that_providers_accept(names):
    catalog = Catalog(Tool(name, "", {"type": "object"}) for name in names)
    assert [t.original_name or t.name for t in catalog] == names
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", t.name) for t in catalog)


KEYWORDS = st.sampled_from(
    [
        "type",
        "properties",
        "items",
        "required",
        "enum",
        "anyOf",
        "$ref",
        "nullable",
        "minimum",
        "pattern",
        "default",
        "x",
    ]
)
LEAVES = st.sampled_from([None, True, 3, "dict", "str", "List[", "#", "#/properties/x", "(", "7"])
ANYTHING = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4)
)


@given(ANYTHING, ANYTHING)
def test_any_definition_gives_valid_schemas_or_a_clear_error(parameters, returns):
    try:
        loaded = only(
            {"name": "f", "description": "", "parameters": parameters, "returns": returns}
        )
    except InputError as error:
        assert "tool 'f'" in str(error)  # noqa: PT017 - either outcome is allowed
    else:
        assert meta.is_valid(loaded.parameters)
        assert meta.is_valid(loaded.returns or {})


LINES = "\n".join(json.dumps(t, ensure_ascii=False) for t in [*SHOP, tool("x", description="é😀")])


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + LINES.encode(),
        LINES.replace("\n", "\r\n\r\n").encode(),
        LINES.encode("utf-16"),
        LINES.encode("utf-16-be"),
        gzip.compress(LINES.encode()),
        json.dumps([json.loads(line) for line in LINES.splitlines()], indent=2).encode(),
        json.dumps({"tools": [json.loads(line) for line in LINES.splitlines()]}).encode(),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16 unmarked", "gzip", "list", "wrapped"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "clean.jsonl").write_text(LINES, encoding="utf-8")
    (tmp_path / "saved.JSON").write_bytes(content)
    assert list(Catalog.load("saved.JSON", strict=True)) == list(Catalog.load("clean.jsonl"))


@pytest.mark.parametrize(
    "broken", ['{"name": "cut", "descr', '{"name": "cut",', '{"x": 1}', "oops"]
)
@pytest.mark.parametrize("line", [1, 2, 4])
def test_a_broken_line_is_set_aside_with_its_number(tmp_path, broken, line):
    lines = [json.dumps(definition) for definition in SHOP]
    lines.insert(line - 1, broken)
    (tmp_path / "tools.jsonl").write_text("\n".join(lines))
    with pytest.warns(ToolwalkWarning, match=f"tools.jsonl:{line}: ") as warned:
        assert len(Catalog.load("tools.jsonl")) == 3
    assert len(warned) == 1
    with pytest.raises(InputError, match=f"tools.jsonl:{line}: "):
        Catalog.load("tools.jsonl", strict=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "no tools"),
        (b'[\n{"name": "a", "description": ""},\n{"name": }\n]', "tools.json:3: not valid JSON"),
        (b'[\n{"name": "a", "description": ""},\n', "cut off"),
        (b'{"weather": 3}', "Expected tool definitions"),
        (b'{"name": "caf\xe9", "description": ""}', "not UTF-8"),
        (b"[" * 100_000, "nested deeper"),
    ],
    ids=["missing", "empty", "syntax", "cut", "other", "latin-1", "deep"],
)
def test_an_unreadable_catalog_gets_one_message(tmp_path, content, message):
    if content is not None:
        (tmp_path / "tools.json").write_bytes(content)
    [line] = toolwalk("synthesize", "tools.json", exits=2).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "runs").exists()


def test_tools_list_prints_a_line_per_tool():
    rows = [json.loads(line) for line in toolwalk("tools", "list", "--json").stdout.splitlines()]
    assert len(rows) == 25
    assert all(row["description"] and row["parameters"] and row["returns"] for row in rows)


def test_terminal_codes_in_a_description_stay_text():
    write_lines("tools.jsonl", [tool("f", description="\x1b]52;c;AAAA\x07[red]x")])
    assert r"\x1b]52;c;AAAA\x07[red]x" in toolwalk("tools", "list", "tools.jsonl").stdout
