"""A model writes the reasoning that a good turn lacks. Its text and calls stay as they are."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from toolwalk.records import ReplyError, Trajectory
from toolwalk.records.schemas import closed_object
from toolwalk.records.transcript import json_line
from toolwalk.store.journal import JournalledModel

_REASONING = closed_object(reasoning={"type": "string"})
_SMALL_REASONING = closed_object(reasoning={"type": "string", "maxLength": 240})


async def with_reasoning(
    trajectory: Trajectory, turns: Collection[int], model: JournalledModel
) -> Trajectory:
    """The model sees nothing after a turn, so no later result can leak into its reasoning."""
    messages = list(trajectory.messages)
    lines = [json_line(message) for message in messages]
    for index in sorted(turn for turn in turns if not messages[turn].reasoning):
        transcript = lines[index - 1][:400] if model.small else "\n".join(lines[:index])
        prompt = model.prompt(
            "reasoning",
            tools=trajectory.tools,
            transcript=transcript * bool(index),
            turn=lines[index],
        )
        with suppress(ReplyError):  # the turn goes without, and the run warns of it
            reply = await model.ask(
                prompt,
                _SMALL_REASONING if model.small else _REASONING,
                name="reasoning",
                check=lambda reply: None if reply["reasoning"].strip() else "it was empty",
            )
            messages[index] = replace(messages[index], reasoning=reply["reasoning"].strip())
    return replace(trajectory, messages=tuple(messages))
