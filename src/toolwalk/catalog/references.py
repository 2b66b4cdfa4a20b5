"""Replace `$ref` with what it names in the same document. Nothing is ever fetched."""

from typing import Any

from toolwalk.records import InputError, Schema
from toolwalk.records.schemas import map_children, resolve_pointer

MAX_SCHEMA_PARTS = 10_000
MAX_SCHEMA_DEPTH = 30
MAX_DOCUMENT_PARTS = 1_000_000

_OUTPUT_DEPTHS = (8, 3, 1)


class References:
    def __init__(self, document: Any, where: str) -> None:
        self._document = document
        self._where = where
        self._parts = 0

    def followed(self, node: Any) -> dict[str, Any]:
        """For an object that is not a schema, such as a parameter."""
        for _ in range(MAX_SCHEMA_DEPTH):
            if not isinstance(node, dict) or "$ref" not in node:
                break
            reference, node = node["$ref"], resolve_pointer(self._document, str(node["$ref"]))
            if node is None:
                raise ValueError(f"$ref '{reference}' is not in this file, and none is fetched")
        return node if isinstance(node, dict) and "$ref" not in node else {}

    def expanded(self, schema: Any, depth: int | None = None) -> Schema:
        """Recursion ends in a bare type, as do references nested deeper than `depth`.

        Raise ValueError if the result would be over the limits.
        """
        limit = self._parts + MAX_SCHEMA_PARTS

        def expand(node: Schema, open_references: tuple[str, ...], level: int) -> Schema:
            self._count(limit, level)
            reference = node.get("$ref")
            rest = {k: v for k, v in node.items() if k not in ("$ref", "$defs", "definitions")}
            rest = map_children(rest, lambda child: expand(child, open_references, level + 1))
            target = isinstance(reference, str) and resolve_pointer(self._document, reference)
            if not isinstance(reference, str) or not isinstance(target, dict):
                return rest
            if reference in open_references or len(open_references) == depth:
                return {k: target[k] for k in ("type", "nullable") if k in target} | rest
            if len(open_references) > MAX_SCHEMA_DEPTH:
                raise ValueError(f"$ref nests past the limit of {MAX_SCHEMA_DEPTH} levels")
            return expand(target, (*open_references, reference), level) | rest

        return expand(schema, (), 0) if isinstance(schema, dict) else {}

    def outline(self, schema: Any) -> Schema:
        """As much as fits the limits. An output only guides the simulation, so less will do."""
        for depth in _OUTPUT_DEPTHS:
            try:
                return self.expanded(schema, depth)
            except ValueError:
                continue
        return self.expanded(schema, 0)

    def _count(self, limit: int, level: int) -> None:
        self._parts += 1
        if self._parts > MAX_DOCUMENT_PARTS:
            raise InputError(
                f"{self._where}: $ref expands past the limit of {MAX_DOCUMENT_PARTS:,} parts a file"
            )
        if self._parts > limit:
            raise ValueError(f"$ref expands past the limit of {MAX_SCHEMA_PARTS:,} parts a schema")
        if level > MAX_SCHEMA_DEPTH:
            raise ValueError(f"$ref nests past the limit of {MAX_SCHEMA_DEPTH} levels")
