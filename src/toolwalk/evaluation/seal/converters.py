"""ToolBench, APIGen, MetaTool and AnyTool files in SEAL's standard form, recognised by content."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from toolwalk.catalog import Catalog, toolbench
from toolwalk.catalog.definitions import parsed_if_text, tool_from
from toolwalk.environments.toolbench import name_of, safe_word, standardized
from toolwalk.evaluation.seal.standard import Standard
from toolwalk.evaluation.stabletoolbench.files import (
    FINISH,
    calls_in,
    final_answer_of,
    read_answers,
)
from toolwalk.files.data import data_rows
from toolwalk.files.folders import kind_of
from toolwalk.files.rows import refuse
from toolwalk.files.tables import TABLE_KINDS, csv_rows
from toolwalk.records import InputError, Tool, jsontext
from toolwalk.records.schemas import properties_of

_EXPECTED = "Expected ToolBench, APIGen (xLAM), MetaTool or AnyTool queries, or SEAL's own form."


def read_benchmark(paths: Sequence[Path], tools: Sequence[str], answers: Path | None) -> Standard:
    reader = _Reader(tools, read_answers(answers) if answers else None)
    for path in paths:
        rows = (
            csv_rows(path, ("query",))
            if kind_of(path) in TABLE_KINDS
            else data_rows(path, refuse, _EXPECTED)
        )
        for number, row in enumerate(rows):
            prefix = f"{path.stem}-" * (len(paths) > 1)
            try:
                reader.add(row.value, prefix, str(number))
            except ValueError as error:
                raise InputError(f"{row.where}: {error}") from None
            except (LookupError, TypeError, AttributeError):
                raise InputError(f"{row.where}: not a query. {_EXPECTED}") from None
    if not reader.made.id2query:
        causes = ", ".join(f"{count} for {cause}" for cause, count in reader.made.dropped.items())
        raise InputError(
            f"{paths[0]}: no queries. " + (f"Dropped: {causes}" if causes else _EXPECTED)
        )
    return reader.made


class _Reader:
    def __init__(self, tools: Sequence[str], answers: dict[str, Any] | None) -> None:
        self.made = Standard()
        self._answers = answers
        self._listed = {
            (tool.original_name or tool.name): self.made.add_api(tool)
            for tool in (Catalog.load(*tools) if tools else ())
        }
        self._in_any_case = {name.lower(): api for name, api in self._listed.items()}

    def add(self, row: dict[str, Any], prefix: str, number: str) -> None:
        name = prefix + str(row.get("query_id", row.get("id", number)))
        if "id2query" in row:
            self._standard(row, prefix)
        elif "gt_api_list" in row:
            self._anytool(row, name)
        elif "api_list" in row:
            self._toolbench(row, name)
        elif "answers" in row:
            self._apigen(row, name)
        else:
            self._metatool(row, name)

    def _standard(self, row: dict[str, Any], prefix: str) -> None:
        given = Standard(api_data=row["api_data"])
        ids = {api: self.made.add_api(given.tool(api)) for api in given.api_data}
        for name, text in row["id2query"].items():
            calls = (row.get("query2answers") or {}).get(name) or ()
            apis = [ids[str(api)] for api in row["query2apis"][name]]
            self.made.add_query(prefix + name, text, apis, [_call(call) for call in calls])

    def _anytool(self, row: dict[str, Any], name: str) -> None:
        tools = [
            Tool(f"{api['api_name']} for {api['tool_name']}", api["category_name"], {})
            for api in row["gt_api_list"]
        ]
        apis = [self._listed.get(tool.name) or self.made.add_api(tool) for tool in tools]
        self.made.add_query(name, row["query"], apis)

    def _metatool(self, row: dict[str, Any], name: str) -> None:
        wanted = [row["tool"]] if isinstance(row["tool"], str) else row["tool"]
        if not self._listed:
            raise ValueError("MetaTool's queries need its tools: give plugin_des.json as --tools")
        apis = [
            self._listed.get(tool) or self._in_any_case.get(tool.lower(), "") for tool in wanted
        ]
        if all(apis):
            self.made.add_query(name, row["query"], apis)
        else:
            self.made.dropped["unknown tool"] += 1

    def _apigen(self, row: dict[str, Any], name: str) -> None:
        tools = {tool.name: tool for tool in map(tool_from, parsed_if_text(row["tools"]) or ())}
        ids = {tool.name: self.made.add_api(tool) for tool in tools.values()}
        calls = [_call(call) for call in parsed_if_text(row["answers"]) or ()]
        if any(call["name"] not in tools for call in calls):
            self.made.dropped["unknown tool"] += 1
        elif any(not call["arguments"] and _needs_all(tools[call["name"]]) for call in calls):
            self.made.dropped["empty arguments"] += 1
        else:
            self.made.add_query(name, row["query"], [ids[call["name"]] for call in calls], calls)

    def _toolbench(self, row: dict[str, Any], name: str) -> None:
        tools = {tool.name: tool for tool in map(tool_from, toolbench.definitions_of(row))}
        ids = {tool.name: self.made.add_api(tool) for tool in tools.values()}
        relevant = [f"{api} for {owner}" for owner, api in row.get("relevant APIs", ())]
        calls = None
        if self._answers is not None:
            found = _gold_calls(self._answers.get(str(row["query_id"])), list(tools.values()))
            if isinstance(found, str):
                self.made.dropped[found] += 1
                return
            calls, relevant = found, [call["name"] for call in found]
        if all(api in ids for api in relevant):
            self.made.add_query(name, row["query"], [ids[api] for api in relevant], calls)
        else:
            self.made.dropped["unknown tool"] += 1


def _call(written: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": str(written["name"]),
        "arguments": dict(parsed_if_text(written["arguments"]) or {}),
    }


def _needs_all(tool: Tool) -> bool:
    fields = properties_of(tool.parameters)
    return bool(fields) and fields.keys() <= set(tool.parameters.get("required", ()))


def _gold_calls(answer: Any, tools: list[Tool]) -> list[dict[str, Any]] | str:
    """Or the reason why the query is dropped."""
    if answer is None or not final_answer_of(answer):
        return "no answer"
    by_function = {name.function: tool for tool in tools if (name := name_of(tool))}
    calls = []
    for call in calls_in(answer):
        if call["name"] == FINISH:
            continue
        if (tool := by_function.get(call["name"])) is None:
            return "unknown tool"
        try:
            arguments = dict(jsontext.loads(call["arguments"] or "{}"))
        except (ValueError, TypeError):
            return "unparsable arguments"
        written = {safe_word(standardized(n)): n for n in properties_of(tool.parameters)}
        calls.append(
            {"name": tool.name, "arguments": {written.get(n, n): v for n, v in arguments.items()}}
        )
    return calls
