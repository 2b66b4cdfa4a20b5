"""A masked turn is answered again. An answer that passes stands beside it, to make a pair."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from toolwalk.agents import AssistantAgent
from toolwalk.filters.checks import Checks
from toolwalk.filters.judges import judge_turns
from toolwalk.filters.ruling import Ruling
from toolwalk.records import Message, ReplyError, Trajectory, Verdict
from toolwalk.records.calls import with_call_ids
from toolwalk.records.transcript import json_line
from toolwalk.store.journal import JournalledModel

_TRIES = 2
_TELLS_OF_THE_HINT = re.compile(r"\b(reviewer|(rejected|previous|earlier|my) draft)\b", re.I)


async def with_repairs(
    trajectory: Trajectory,
    ruling: Ruling,
    assistant: AssistantAgent,
    checks: Checks,
    judge: JournalledModel,
) -> Ruling:
    """A mask that came with the data says nothing against its turn, so it gets none."""

    async def repaired(verdict: Verdict) -> Verdict:
        if verdict.train or verdict.by not in ("rule", "model") or not verdict.message:
            return verdict
        index = verdict.message
        before, masked = trajectory.messages[:index], trajectory.messages[index]
        hint = assistant.model.prompt("repair", draft=json_line(masked), reasons=verdict.reasons)
        for _ in range(_TRIES):
            with suppress(ReplyError):
                turn = await assistant.respond(_hinted(before, hint[0].content))
                turn = with_call_ids(turn, f"{trajectory.id} repair", index)
                mended = replace(trajectory, messages=(*before, turn))
                if _is_fresh(turn, masked) and await _passes(mended, checks, judge):
                    return replace(verdict, repair=turn)
        return verdict

    if ruling.status != "accepted":
        return ruling
    return replace(ruling, verdicts=tuple([await repaired(v) for v in ruling.verdicts]))


def _hinted(messages: Sequence[Message], hint: str) -> list[Message]:
    rules = [message.content for message in messages if message.role == "system"]
    rest = [message for message in messages if message.role != "system"]
    return [Message("system", "\n\n".join([*rules, hint])), *rest]


def _is_fresh(turn: Message, masked: Message) -> bool:
    tells = _TELLS_OF_THE_HINT.search(f"{turn.reasoning} {turn.content}")
    return not tells and json_line(turn) != json_line(masked)


async def _passes(mended: Trajectory, checks: Checks, judge: JournalledModel) -> bool:
    last = len(mended.messages) - 1
    if any(finding.message == last for finding in checks.findings(mended)):
        return False
    [verdict] = await judge_turns(mended, [last], judge)
    return verdict.train
