"""The `records` format: every attempt with its verdicts. It is for reading, not for training."""

from typing import Any

from toolwalk.records import Attempt


def record_row(attempt: Attempt) -> dict[str, Any]:
    trajectory = attempt.trajectory
    return {
        "index": attempt.index,
        "id": trajectory.id,
        "status": attempt.status,
        "reasons": [str(reason) for reason in attempt.reasons],
        "stop_reason": trajectory.stop_reason,
        "scenario": trajectory.scenario and trajectory.scenario.kind,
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
        "results": [
            {"message": index, "source": message.source}
            for index, message in enumerate(trajectory.messages)
            if message.source
        ],
    }
