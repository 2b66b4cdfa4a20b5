"""SEAL's standard form of a benchmark."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from toolwalk.catalog.definitions import tool_from
from toolwalk.records import Tool, jsontext
from toolwalk.records.schemas import properties_of, type_of

KEYS = ("id2query", "api_data", "query2apis", "query2answers")


@dataclass(slots=True)
class Standard:
    id2query: dict[str, str] = field(default_factory=dict)
    api_data: dict[str, dict[str, Any]] = field(default_factory=dict)
    query2apis: dict[str, list[str]] = field(default_factory=dict)
    query2answers: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    _ids: dict[bytes, str] = field(default_factory=dict)

    def add_api(self, tool: Tool) -> str:
        """Its id, which is its name unless an unlike API has that."""
        document = _document(tool)
        if (key := jsontext.digest(document)) not in self._ids:
            name = document["name"]
            self._ids[key] = f"{name} {key.hex()[:8]}" if name in self.api_data else name
            self.api_data[self._ids[key]] = document
        return self._ids[key]

    def add_query(
        self, name: str, text: Any, apis: list[str], calls: list[Any] | None = None
    ) -> None:
        if not isinstance(text, str) or not text.strip():
            raise ValueError("its query is not text")
        if not apis:
            self.dropped["no gold API"] += 1
        elif name in self.id2query:
            self.dropped["repeated id"] += 1
        else:
            self.id2query[name], self.query2apis[name] = text, list(dict.fromkeys(apis))
            if calls:
                self.query2answers[name] = calls

    def tool(self, api: str) -> Tool:
        document = self.api_data[api]
        fields = [
            parameter | {"required": key == "required_params"}
            for key in ("required_params", "optional_params")
            for parameter in document.get(key, ())
        ]
        description = document.get("description") or ""
        return tool_from(
            {"name": document["name"], "description": description, "parameters": fields}
        )

    def as_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEYS}


def _document(tool: Tool) -> dict[str, Any]:
    required = tool.parameters.get("required", ())
    parameters = [
        {
            "name": name,
            "description": schema.get("description", ""),
            "type": type_of(schema) or "any",
        }
        | ({"default": schema["default"]} if "default" in schema else {})
        for name, schema in properties_of(tool.parameters).items()
    ]
    return {
        "name": tool.original_name or tool.name,
        "description": tool.description,
        "required_params": [p for p in parameters if p["name"] in required],
        "optional_params": [p for p in parameters if p["name"] not in required],
    }
