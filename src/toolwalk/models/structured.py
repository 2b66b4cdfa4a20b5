"""Read a JSON object out of a model's text."""

import re
from typing import Any

from toolwalk.records import Message, Schema, jsontext
from toolwalk.records.schemas import violations

_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL)


def json_in(text: str) -> Any:
    """The whole text, a fenced block, or all between the outer braces. Nothing is repaired."""
    fenced = _FENCED.search(text)
    candidates = [text, fenced[1] if fenced else text[text.find("{") : text.rfind("}") + 1]]
    for candidate in candidates:
        try:
            value = jsontext.loads(candidate)
        except ValueError:
            continue
        # An escape can spell half a surrogate pair, which no file can hold.
        return jsontext.loads(jsontext.encode(value).decode()) if "\\u" in candidate else value
    raise ValueError("it was not a JSON object" if text else "it was empty")


def read_structured(message: Message, schema: Schema) -> Any:
    """Raise ValueError with a problem that can be told to the model."""
    if message.cut_off:
        raise ValueError("it was cut off at the output limit")
    value = json_in(message.content)
    if broken := violations(value, schema):
        raise ValueError("; ".join(broken[:3]))
    return value
