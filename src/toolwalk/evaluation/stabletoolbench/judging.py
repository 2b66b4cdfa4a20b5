"""Rulings on one query: whether it can be solved, whether it was, and whose answer is better."""

import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from toolwalk.evaluation import answer_judge
from toolwalk.evaluation.answer_judge import WORTH
from toolwalk.evaluation.stabletoolbench.files import Query, final_answer_of, trace_of
from toolwalk.records import ReplyError, jsontext
from toolwalk.store.journal import JournalledModel


async def is_solvable(query: Query, judges: Sequence[JournalledModel]) -> bool:
    """By majority. Raise ReplyError if the judges who gave no ruling could have changed it."""
    tools = "\n".join(jsontext.dumps(tool.as_openai()["function"]) for tool in query.tools)
    votes = []
    for judge in judges:
        with suppress(ReplyError):
            votes.append(await answer_judge.is_solvable(query.text, tools, judge))
    if 2 * votes.count(True) > len(judges):
        return True
    if 2 * votes.count(False) >= len(judges):
        return False
    raise ReplyError("unusable_reply", "Too few judges ruled on whether the query is solvable.")


async def statuses_of(answer: Any, rounds: int, judge: JournalledModel) -> list[str]:
    if not (final := final_answer_of(answer)):
        return ["Unsolved"] * rounds
    query, trace = answer["query"], trace_of(answer)
    return [await answer_judge.status_of(query, final, trace, judge) for _ in range(rounds)]


async def is_correct(answer: Any, judge: JournalledModel) -> bool:
    final = final_answer_of(answer)
    return bool(final) and await answer_judge.is_complete(answer["query"], final, judge)


async def votes_for(
    answer: Any, statuses: Sequence[str], reference: Any, judge: JournalledModel, seed: int
) -> list[int]:
    """The reference's and the candidate's, one vote a round."""
    if reference is None:
        return [0, len(statuses)]
    rng, won = random.Random(seed), 0
    traces = [trace_of(reference), trace_of(answer)]
    theirs = await statuses_of(reference, len(statuses), judge)
    for ours, other in zip(statuses, theirs, strict=True):
        ours_first = rng.random() < 0.5  # judges favour a position
        if ours != other:
            won += WORTH[ours] > WORTH[other]
        elif traces[0] == traces[1]:
            won += ours_first
        else:
            shown = traces[::-1] if ours_first else traces
            won += await answer_judge.prefers_first(answer["query"], shown, judge) == ours_first
    return [len(statuses) - won, won]
