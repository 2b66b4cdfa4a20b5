"""JSON text that keeps every value exact, and digests of it."""

import dataclasses
import hashlib
import json
import math
from typing import Any, NoReturn

import orjson

_SPACED = json.JSONEncoder(ensure_ascii=False)


def encode(value: Any) -> bytes:
    """Compact UTF-8 JSON. Dataclasses become objects."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # integers past 64 bits, or half a surrogate pair
        text = json.dumps(
            value, ensure_ascii=False, separators=(",", ":"), default=dataclasses.asdict
        )
        return text.encode(errors="replace")


def dumps(value: Any) -> str:
    """JSON as models are trained to read and write it: spaced, with Unicode unescaped."""
    return _SPACED.encode(value)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _finite_float(text: str) -> float:
    value = float(text)
    if math.isinf(value):
        raise ValueError(f"{text} is too large a number")
    return value


# orjson would round long integers to floats, and ids are often long integers.
DECODER = json.JSONDecoder(parse_constant=_refuse_constant, parse_float=_finite_float)


def loads(text: str) -> Any:
    """Parse strict JSON or raise ValueError."""
    try:
        return DECODER.decode(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def digest(*parts: Any) -> bytes:
    return hashlib.sha256(encode(parts)).digest()[:16]


def seed_from(*parts: Any) -> int:
    """A 31-bit seed, which every provider accepts."""
    return int.from_bytes(digest(*parts)[:4]) >> 1
