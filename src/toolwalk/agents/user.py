"""The simulated person."""

import re
from collections.abc import Sequence
from typing import Any

from toolwalk.agents.small_user import say_request
from toolwalk.planning.evidence import were_taken
from toolwalk.records import Message, Scenario
from toolwalk.records.calls import tools_used
from toolwalk.records.schemas import closed_object
from toolwalk.records.transcript import spoken_lines
from toolwalk.records.wording import words
from toolwalk.store.journal import JournalledModel

_MESSAGE = closed_object(message={"type": "string"})
_TURN = closed_object(carried_out={"type": "boolean"}, message={"type": "string"})
_MESSAGES_PER_REQUEST = 5
_SMALL_MESSAGES_PER_REQUEST = 2
_MOST_DOUBTS = 2
_OUT_OF_ROLE = re.compile(
    r"\b(how (can|may) I (help|assist) you|anything else I can (help|assist|do for) |as an AI\b"
    r"|I('d| would) be (happy|glad) to (help|assist) you|I('ll| will) (now )?call the \w+ tool)"
    r"|^\s*(assistant|user)\s*:|</?tool_call>|###\s*STOP",
    re.I | re.M,
)


class UserAgent:
    """Holds the scenario and voices its requests one at a time.

    Set `style` or override `respond`. `self.model` and `self.scenario` are there to use.
    """

    style = ""

    def __init__(self, *, model: JournalledModel, scenario: Scenario) -> None:
        self.model = model
        self.scenario = scenario
        self.gave_up = False
        self._current = 0
        self._voiced_at = 0
        self._doubts = 0

    async def respond(self, messages: Sequence[Message]) -> str | None:
        """The next thing to say, or None to leave. Set `gave_up` to leave unsatisfied."""
        if self.model.small:
            return await self._respond_by_rule(messages)
        if not self._times_spoken(messages):
            return await self._write("open", messages)
        is_last = self._current == len(self.scenario.requests) - 1
        turn = await self._ask("close" if is_last else "continue", messages, _TURN)
        if turn["carried_out"] and not is_last:
            self._move_on(messages)
        elif turn["carried_out"] and not self._doubts_it(messages):
            return None
        elif self._times_spoken(messages) >= _MESSAGES_PER_REQUEST:
            self.gave_up = True
            return None
        elif turn["carried_out"]:
            self._doubts += 1
            return await self._write("press", messages)
        return str(turn["message"]).strip()

    async def _respond_by_rule(self, messages: Sequence[Message]) -> str | None:
        """A small model cannot tell whether it was served, so the calls decide."""
        request = self.scenario.requests[self._current]
        spoken = self._times_spoken(messages)
        served = were_taken(request.steps, messages) and tools_used(messages[self._voiced_at :])
        if spoken and (served or request.is_declined):
            if self._current == len(self.scenario.requests) - 1:
                return None
            self._move_on(messages)
        elif spoken >= _SMALL_MESSAGES_PER_REQUEST:
            self.gave_up = True
            return None
        elif spoken and request.withheld:
            return f"The {words(request.withheld.parameter)} is {request.withheld.value}."
        request = self.scenario.requests[self._current]
        return await say_request(request, len(messages), self.style, self.model)

    def _move_on(self, messages: Sequence[Message]) -> None:
        self._current += 1
        self._voiced_at = len(messages)

    def _times_spoken(self, messages: Sequence[Message]) -> int:
        return sum(message.role == "user" for message in messages[self._voiced_at :])

    def _doubts_it(self, messages: Sequence[Message]) -> bool:
        """Whether the assistant only claims to have carried out the last request."""
        if self.scenario.requests[-1].is_declined:
            return False
        planned = {step.tool for step in self.scenario.requests[-1].steps}
        acted = tools_used(messages[self._voiced_at :]) or planned <= tools_used(messages)
        self.gave_up = not acted and self._doubts >= _MOST_DOUBTS
        return not acted and not self.gave_up

    async def _write(self, move: str, messages: Sequence[Message]) -> str:
        return str((await self._ask(move, messages, _MESSAGE))["message"]).strip()

    async def _ask(self, move: str, messages: Sequence[Message], schema: dict[str, Any]) -> Any:
        def problem(reply: dict[str, Any]) -> str | None:
            if move == "close" and reply["carried_out"]:
                return None
            if _OUT_OF_ROLE.search(reply["message"]):
                return "the message was not written as the user"
            return None if reply["message"].strip() else "the message was empty"

        prompt = self.model.prompt(
            "user",
            scenario=self.scenario,
            style=self.style,
            transcript=spoken_lines(messages),
            move=move,
            requests=self.scenario.requests[self._current :],
        )
        return await self.model.ask(prompt, schema, name="user_turn", check=problem)
