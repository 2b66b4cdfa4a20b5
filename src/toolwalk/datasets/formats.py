"""An attempt as the rows of each export format."""

from typing import Any

from toolwalk.records import Attempt

Row = dict[str, Any]


def record_row(attempt: Attempt) -> Row:
    trajectory = attempt.trajectory
    return {
        "index": attempt.index,
        "id": trajectory.id,
        "status": attempt.status,
        "reasons": [str(reason) for reason in attempt.reasons],
        "stop_reason": trajectory.stop_reason,
        "tools": [tool.as_openai() for tool in trajectory.tools],
        "messages": [message.as_openai() for message in trajectory.messages],
        "verdicts": [
            {
                "message": verdict.message,
                "train": verdict.train,
                "reasons": [str(reason) for reason in verdict.reasons],
                "by": verdict.by,
            }
            for verdict in attempt.verdicts
        ],
    }


def messages_row(attempt: Attempt) -> Row:
    trained = attempt.trained_turns()
    messages = [message.as_openai() for message in attempt.trajectory.messages]
    for index, _ in attempt.trajectory.turns():
        messages[index]["weight"] = int(index in trained)
    return {"messages": messages, "tools": [tool.as_openai() for tool in attempt.trajectory.tools]}
