"""A judge's rulings on answers to a query. Each raises ReplyError when there is none."""

from collections.abc import Sequence

from toolwalk.records.schemas import closed_object
from toolwalk.store.journal import JournalledModel

PROMPTS = ("answer_status", "answer_complete", "answer_preference", "query_solvable")
WORTH = {"Solved": 1.0, "Unsure": 0.5, "Unsolved": 0.0}

_SMALL_TRACE = 1500


async def status_of(query: str, answer: str, trace: str, judge: JournalledModel) -> str:
    """The answer alone is judged first, and the trace is shown only if that leaves a doubt."""
    status = await _choose(
        judge, "answer_status", list(WORTH), query=query, answer=answer, trace=""
    )
    if status != "Unsure":
        return status
    trace = _fitted(trace, judge) or "No calls."
    return await _choose(
        judge, "answer_status", list(WORTH), query=query, answer=answer, trace=trace
    )


async def is_complete(query: str, answer: str, judge: JournalledModel) -> bool:
    return (
        await _choose(judge, "answer_complete", ["Yes", "No"], query=query, answer=answer) == "Yes"
    )


async def prefers_first(query: str, traces: Sequence[str], judge: JournalledModel) -> bool:
    first, second = (_fitted(trace, judge) for trace in traces)
    return await _choose(judge, "answer_preference", "AB", query=query, a=first, b=second) == "A"


async def is_solvable(query: str, tools: str, judge: JournalledModel) -> bool:
    tools = _fitted(tools, judge)
    return await _choose(judge, "query_solvable", ["Yes", "No"], query=query, tools=tools) == "Yes"


def _fitted(text: str, judge: JournalledModel) -> str:
    return text[-_SMALL_TRACE:] if judge.small else text


async def _choose(
    judge: JournalledModel, prompt: str, choices: Sequence[str], **values: str
) -> str:
    verdict = {"type": "string", "enum": list(choices)}
    # A small model does worse for giving a reason.
    schema = closed_object(
        **({} if judge.small else {"reason": {"type": "string"}}), verdict=verdict
    )
    ruling = await judge.ask(judge.prompt(prompt, **values), schema, name=prompt, temperature=0)
    return str(ruling["verdict"])
