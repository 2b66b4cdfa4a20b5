"""A small model as the user: it turns one planned request into one sentence."""

import re

from toolwalk.records import Request, jsontext
from toolwalk.records.schemas import closed_object
from toolwalk.store.journal import JournalledModel

# A forced opening keeps it from answering the request in place of making it.
_OPENINGS = ("Can you", "Could you", "Please")
_FOLLOW_UPS = ("Thanks. Can you", "Great, now please", "Could you also", "Thank you. Now please")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_COUNTING = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBER = re.compile(r"\d+")


async def say_request(request: Request, position: int, style: str, model: JournalledModel) -> str:
    openings = _FOLLOW_UPS if position > 1 else _OPENINGS
    opening = openings[jsontext.seed_from(request.text, position) % len(openings)]
    pattern = "^" + opening.replace(".", "[.]") + r' [^"\\\n]{8,200}[.?]$'
    reply = await model.ask(
        model.prompt("user", request=request, style=style),
        closed_object(customer={"type": "string", "pattern": pattern}),
        name="user_turn",
        temperature=0.2,
        check=lambda reply: _problem(reply["customer"], request),
    )
    return str(reply["customer"]).strip()


def _problem(said: str, request: Request) -> str | None:
    if re.search(r"\byour\b", said, re.I) and not re.search(r"\byour\b", request.text, re.I):
        return "it spoke as the assistant"
    if re.search(r"['`]that \w", said):
        return "it quoted the reference to an earlier result"
    for value in (given.value for given in request.values):
        # A date may be spelled out, which keeps its day.
        needed = str(int(value[-2:])) if _DATE.fullmatch(value) else value.removesuffix(".0")
        if not any(form in said.lower() for form in _spellings(needed.lower().strip(" ."))):
            return f"it left out {value}"
    if _numbers(said) - _numbers(request.text):
        return "it made up a number"
    return None


def _spellings(value: str) -> list[str]:
    return [value, _COUNTING[int(value)]] if len(value) == 1 and value in "0123456789" else [value]


def _numbers(text: str) -> set[int]:
    return {int(digits[:20]) for digits in _NUMBER.findall(text)}
