"""StableToolBench's query, converted-answer, label and vote files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toolwalk.catalog import toolbench
from toolwalk.catalog.definitions import tool_from
from toolwalk.catalog.names import distinctly_named
from toolwalk.environments.toolbench import name_of, safe_word, standardized
from toolwalk.evaluation.answer_judge import WORTH
from toolwalk.files.data import data_rows
from toolwalk.files.documents import read_json
from toolwalk.files.rows import refuse
from toolwalk.records import InputError, Message, Tool, jsontext
from toolwalk.records.calls import results_of
from toolwalk.records.schemas import properties_of

FINISH = "Finish"
STATUS_PREFIX = "AnswerStatus."

_QUERIES = 'Expected rows of {"query_id", "query", "api_list"}'


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    tools: tuple[Tool, ...]
    written: dict[str, Any]


def read_queries(path: Path) -> dict[str, Query]:
    queries: dict[str, Query] = {}
    for row in data_rows(path, refuse, _QUERIES):
        value = row.value if isinstance(row.value, dict) else {}
        has_parts = isinstance(value.get("query"), str) and isinstance(value.get("api_list"), list)
        if not has_parts or "query_id" not in value:
            raise InputError(f"{row.where}: not a ToolBench query. {_QUERIES}")
        if (name := str(value["query_id"])) in queries:
            raise InputError(f"{row.where}: the id {name} is used twice")
        try:
            tools = [_as_their_model_sees(tool_from(d)) for d in toolbench.definitions_of(value)]
        except ValueError as error:
            raise InputError(f"{row.where}: {error}") from None
        queries[name] = Query(value["query"], distinctly_named(tools), value)
    if not queries:
        raise InputError(f"{path}: no queries. {_QUERIES}")
    return queries


def _as_their_model_sees(tool: Tool) -> Tool:
    """The keys of their cache have the parameters under these names."""

    def renamed(name: str) -> str:
        return safe_word(standardized(name)) or name

    parameters = tool.parameters | {
        "properties": {renamed(n): field for n, field in properties_of(tool.parameters).items()},
        "required": list(dict.fromkeys(map(renamed, tool.parameters.get("required", ())))),
    }
    name = name_of(tool)
    return replace(tool, name=name.function if name else tool.name, parameters=parameters)


def converted(query: Query, tools: Sequence[Tool], chain: Sequence[Message], method: str) -> Any:
    steps: list[tuple[str, Any]] = [("system", ""), ("user", "")]
    for index, message in enumerate(chain):
        if message.role == "assistant":
            steps += [("assistant", message.content)] * bool(message.content)
            for call, result in results_of(chain, index):
                response = result.content if result else ""
                steps.append(
                    ("tool", {"name": call.name, "arguments": call.arguments, "response": response})
                )
    details: list[Any] = []
    for role, content in reversed(steps):
        details = [{"role": role, "message": content, "next": details}]
    role, last = steps[-1]
    return {
        "query": query.text,
        "available_tools": [tool.as_openai()["function"] for tool in tools],
        "answer": {
            "method": method,
            "total_steps": len(steps),
            "final_answer": last["arguments"] if role == "tool" and last["name"] == FINISH else "",
            "answer_details": details,
        },
    }


def calls_in(answer: Any) -> Iterator[dict[str, Any]]:
    nodes = answer["answer"]["answer_details"]
    while nodes:
        if nodes[0]["role"] == "tool" and isinstance(nodes[0]["message"], dict):
            yield nodes[0]["message"]
        nodes = nodes[0].get("next")


def final_answer_of(answer: Any) -> str:
    """Empty unless the work ended with `Finish` and did not give up."""
    calls, text = list(calls_in(answer)), str(answer["answer"]["final_answer"])
    if not calls or calls[-1].get("name") != FINISH or "give_up_and_restart" in text:
        return ""
    with suppress(ValueError, AttributeError):
        return str(jsontext.loads(text).get("final_answer") or "")
    return text


def trace_of(answer: Any) -> str:
    return "\n".join(jsontext.dumps(call) for call in calls_in(answer))


def label_row(answer: Any, statuses: Sequence[str]) -> dict[str, Any]:
    steps = [f"Step {number}: {call}" for number, call in enumerate(calls_in(answer), 1)]
    tools = answer.get("available_tools", ())
    return {
        "query": answer["query"],
        "tool_names": [tool["name"] for tool in tools if tool["name"] != FINISH],
        "answer_steps": "\n".join(steps),
        "final_step": f"Final step: {steps[-1].partition(': ')[2]}" if steps else "",
        "is_solved": {str(n): STATUS_PREFIX + status for n, status in enumerate(statuses)},
    }


def read_answers(path: Path) -> dict[str, Any]:
    def checked(answer: Any) -> Any:
        label_row(answer, [final_answer_of(answer)])
        return answer

    return _by_id(path, "a converted answer", checked)


def read_labels(path: Path) -> dict[str, dict[int, float]]:
    """What each round is worth, for each query."""

    def rounds(label: Any) -> dict[int, float]:
        written = label["is_solved"].items()
        if not all(number.isdecimal() for number, _ in written):
            raise ValueError
        return {int(n): WORTH[status.removeprefix(STATUS_PREFIX).title()] for n, status in written}

    return _by_id(path, "a label with is_solved", rounds)


def read_votes(path: Path) -> dict[str, dict[str, int]]:
    def counts(votes: Any) -> dict[str, int]:
        first, second = (name for name in votes if not name.startswith("round_"))
        return {first: int(votes[first]), second: int(votes[second])}

    return _by_id(path, "the votes of two models", counts)


def _by_id(path: Path, what: str, read: Callable[[Any], Any]) -> dict[str, Any]:
    document = read_json(path)
    if not isinstance(document, dict) or not document:
        raise InputError(f"{path}: expected an object with {what} under each query's id")
    found = {}
    for name, value in document.items():
        try:
            found[name] = read(value)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            raise InputError(f"{path}: '{name}' does not hold {what}") from None
    return found
