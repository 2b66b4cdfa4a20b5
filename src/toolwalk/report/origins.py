"""Where the value of each argument came from."""

from collections.abc import Iterator
from typing import Any

from toolwalk.filters.checks.values import holds, searchable
from toolwalk.records import Trajectory

_SHORTEST_TELLING_VALUE = 3  # shorter ones turn up in any result by chance


class Origins:
    def __init__(self, trajectory: Trajectory) -> None:
        self._texts = [
            (index, message.role, searchable(message))
            for index, message in enumerate(trajectory.messages)
            if message.role != "assistant" and not message.is_error  # an error may echo a guess
        ]
        self._texts.sort(key=lambda text: text[1] == "system")

    def of(self, value: Any, turn: int) -> int | None:
        """The first message before `turn` that holds it. The system prompt comes last."""
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            return None
        wanted = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        texts = self._texts
        if len(wanted) < _SHORTEST_TELLING_VALUE:
            texts = [text for text in reversed(texts) if text[1] == "user"]
        return next((n for n, _, text in texts if n < turn and holds(text, wanted)), None)


def flattened(arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The innermost values, with paths such as `flights[0].date`."""
    stack = list(reversed(arguments.items()))
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict) and value:
            stack += ((f"{path}.{key}", child) for key, child in reversed(value.items()))
        elif isinstance(value, list) and value:
            stack += reversed([(f"{path}[{n}]", item) for n, item in enumerate(value)])
        else:
            yield path, value
