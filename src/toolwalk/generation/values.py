"""A value for a parameter: by rule, or else from the examples in its description."""

import random
import re
import string
from datetime import date, timedelta
from typing import Any

from toolwalk.records.wording import words

_EXAMPLES = re.compile(r"\(e\.g\.,? ([^()]+)\)")


def value_for(name: str, field: dict[str, Any], rng: random.Random) -> Any:
    """None where neither gives one."""
    last = words(name).rpartition(" ")[2]
    if field["type"] == "bool":
        return rng.random() < 0.5
    if field["type"] == "int":
        return rng.randint(2015, 2026) if last == "year" else rng.randint(1, 99)
    if field["type"] == "float":
        return round(rng.uniform(1, 100), 1)
    match last:
        case "id":
            return f"{''.join(rng.choices(string.ascii_uppercase, k=2))}-{rng.randint(1000, 99999)}"
        case "date":
            return str(date(2025, 1, 1) + timedelta(rng.randrange(730)))
        case "time":
            return f"{rng.randint(6, 22):02}:{rng.randrange(0, 60, 5):02}"
        case "email":
            return f"{''.join(rng.choices(string.ascii_lowercase, k=7))}@mail.test"
    if "ip" in words(name).split():
        return f"192.0.2.{rng.randint(1, 254)}"
    listed = _EXAMPLES.search(field["description"])
    examples = [text.strip(" \"'") for text in listed[1].split(",")] if listed else []
    examples = [text for text in examples if text and text not in ("etc.", "etc", "...")]
    return rng.choice(examples) if examples else None
