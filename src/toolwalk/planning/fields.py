"""A tool's inputs and outputs, as the function graph compares them."""

from dataclasses import dataclass

from toolwalk.records import Schema, Tool
from toolwalk.records.effects import object_of
from toolwalk.records.schemas import inlined, leaves, type_of
from toolwalk.records.wording import (
    IDENTIFIER_WORDS,
    field_name,
    is_identifier,
    singular,
    summary,
    words,
)

_MOST_FIELDS = 64
_LONGEST_TEXT = 300
_CARRIERS = frozenset("amount body content data input message number text value".split())


@dataclass(frozen=True, slots=True)
class Field:
    path: str
    text: str  # what is embedded
    name: str  # in words, with a bare `id` named after its owner
    type: str
    is_identifier: bool = False
    is_required: bool = False
    is_choice: bool = False

    @property
    def is_carrier(self) -> bool:
        """Whether it takes any value of its type, and so resembles none."""
        return self.is_required and self.name in _CARRIERS


def subject_of(tool: Tool) -> str:
    return f"{words(tool.name)}: {summary(tool)}"


def inputs_of(tool: Tool) -> list[Field]:
    return _fields(tool, tool.parameters)


def outputs_of(tool: Tool) -> list[Field]:
    return _fields(tool, tool.returns or {}) or [Field("result", summary(tool), "", "")]


def _fields(tool: Tool, schema: Schema) -> list[Field]:
    fields = []
    for path, field in list(leaves(inlined(schema)))[:_MOST_FIELDS]:
        items = field.get("items")
        kind = type_of(items if isinstance(items, dict) else field)
        name = words(field_name(path))
        if name in IDENTIFIER_WORDS:
            parent = words(field_name(path.rpartition(".")[0])).split() or object_of(tool)
            name = " ".join([*map(singular, parent[-1:]), name])
        described = str(field.get("description") or name or "value")[:_LONGEST_TEXT]
        fields.append(
            Field(
                path,
                f"DESC {described} TYPE {kind or 'any'}",
                name,
                "number" if kind == "integer" else kind,
                is_identifier(name),
                path.partition(".")[0].removesuffix("[]") in schema.get("required", ()),
                kind == "boolean" or "enum" in field,
            )
        )
    return fields
