"""The trajectory judge and the turn judge. Each raises ReplyError when it has no ruling."""

from collections.abc import Sequence

from toolwalk.planning.evidence import evidence_for
from toolwalk.records import Finding, Message, Reason, Trajectory, Verdict
from toolwalk.records.schemas import closed_object
from toolwalk.records.transcript import json_line
from toolwalk.records.wording import words
from toolwalk.store.journal import JournalledModel

CRITERIA = ("goal_coverage", "coherence", "relevance", "role_consistency")

_RULING = closed_object(reason={"type": "string"}, passed={"type": "boolean"})
_RULINGS = closed_object(**dict.fromkeys(CRITERIA, _RULING))
# A small model that gives its reason first talks itself into rejecting good turns.
_SMALL_RULING = closed_object(
    answer={"type": "string", "enum": ["Yes", "No"]}, reason={"type": "string", "maxLength": 160}
)
_SMALL_LINE = 300


async def judge_trajectory(
    trajectory: Trajectory, findings: Sequence[Finding], model: JournalledModel
) -> tuple[bool, tuple[Reason, ...]]:
    """Whether it passes, and why: all the criteria if so, else those that it fails."""
    if model.small:
        spoken = (m for m in trajectory.messages if m.role in ("user", "assistant") and m.content)
        transcript = "\n".join(f"{m.role.title()}: {_plain(m)}" for m in spoken)
        prompt = model.prompt("trajectory_judge", transcript=transcript)
        passed, reason = await _ask_small(prompt, "trajectory_ruling", model)
        return passed, (Reason("trajectory_judge", reason),)
    scenario = trajectory.scenario
    prompt = _prompt(
        "trajectory_judge",
        model,
        tools=trajectory.tools,
        transcript="\n".join(_numbered(trajectory.messages)),
        scenario=scenario,
        findings=findings,
        shortfalls=evidence_for(scenario, trajectory).shortfalls if scenario else (),
    )
    rulings = await model.ask(prompt, _RULINGS, name="trajectory_ruling")
    failed = [name for name in CRITERIA if not rulings[name]["passed"]]
    return not failed, tuple(Reason(name, rulings[name]["reason"]) for name in failed or CRITERIA)


async def judge_turns(
    trajectory: Trajectory, indexes: Sequence[int], model: JournalledModel
) -> list[Verdict]:
    """In order, so that each request finds the one before it in the server's prefix cache."""
    messages = trajectory.messages
    lines = _numbered(messages)
    verdicts = []
    for index in indexes:
        if model.small:
            before = _plain(messages[index - 1]) if index else ""
            prompt = model.prompt("turn_judge", before=before, turn=_plain(messages[index]))
            passed, reason = await _ask_small(prompt, "turn_ruling", model)
        else:
            prompt = _prompt(
                "turn_judge",
                model,
                tools=trajectory.tools,
                transcript="\n".join(lines[: index + 1]),
                index=index,
                reasoning=messages[index].reasoning,
            )
            ruling = await model.ask(prompt, _RULING, name="turn_ruling")
            passed, reason = ruling["passed"], ruling["reason"]
        verdicts.append(Verdict(index, passed, (Reason("turn_judge", reason),), "model"))
    return verdicts


async def judge_turns_together(
    trajectory: Trajectory, indexes: Sequence[int], model: JournalledModel
) -> list[Verdict]:
    """One call for all. It is cheaper, and the judge has hindsight that the assistant had not."""
    transcript = "\n".join(_numbered(trajectory.messages, reasoning=True))
    keys = {f"turn_{index}": index for index in indexes}
    prompt = _prompt(
        "turn_judge_together", model, tools=trajectory.tools, transcript=transcript, keys=list(keys)
    )
    schema = closed_object(**dict.fromkeys(keys, _RULING))
    rulings = await model.ask(prompt, schema, name="turn_rulings")
    return [
        Verdict(
            index, rulings[key]["passed"], (Reason("turn_judge", rulings[key]["reason"]),), "model"
        )
        for key, index in keys.items()
    ]


def _prompt(name: str, model: JournalledModel, **values: object) -> list[Message]:
    messages = model.prompt(name, **values)
    return messages if messages[0].role == "system" else [*model.prompt("judge"), *messages]


def _numbered(messages: Sequence[Message], *, reasoning: bool = False) -> list[str]:
    return [f"{i} {json_line(m, reasoning=reasoning)}" for i, m in enumerate(messages)]


def _plain(message: Message) -> str:
    """One short line, with a call as words: `borrow book (B-77, 9)`."""
    calls = (
        f"{words(call.name)} ({', '.join(map(str, call.parse_arguments().values()))})"
        for call in message.tool_calls
        if call.arguments_parse()
    )
    return " ".join(" ".join([message.content, *calls]).split())[:_SMALL_LINE]


async def _ask_small(prompt: list[Message], name: str, model: JournalledModel) -> tuple[bool, str]:
    ruling = await model.ask(prompt, _SMALL_RULING, name=name, temperature=0)
    return ruling["answer"] == "Yes", ruling["reason"]
