"""What a failed request means, and how long the server asks us to wait."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

_HINT = re.compile(
    r'(?:try again|retry)(?: in| after|Delay":|_after":)\s*"?(?:(\d+)m)?([\d.]+)\s*(ms)?', re.I
)


class Refused(Exception):
    """The server understood a request and will not serve it as it is."""


@dataclass(frozen=True, slots=True)
class Setback:
    """A failure that may pass."""

    problem: str
    status: int = 0
    retry_after: float = 0
    may_be_billed: bool = False  # the server may have done the work


def retry_after(headers: Mapping[str, str], body: str) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, TypeError):
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    with suppress(ValueError):
        if hint := _HINT.search(body):
            return 60 * int(hint[1] or 0) + float(hint[2].rstrip(".")) / (1000 if hint[3] else 1)
    return 0


def error_in(body: Any) -> tuple[int, str] | None:
    """The status and text of an error that a gateway sent with HTTP 200."""
    if not isinstance(body, dict) or not (error := body.get("error")):
        return None
    details = error if isinstance(error, dict) else {"message": error}
    code, text = str(details.get("code")), str(details.get("message") or details)
    if code.isdecimal() and 400 <= int(code) < 600:
        return int(code), text
    return (400 if re.search(r"context.(length|size|window)", f"{code} {text}") else 502), text


def with_code(said: str, body: str) -> str:
    """A message can be vague where the error's code is not."""
    code = re.search(r'"code"\s*:\s*"(context_length_exceeded|content_filter)"', body)
    return f"{code[1]}: {said}" if code else said


def connection_setback(error: BaseException) -> Setback:
    # The SDK may wrap the transport's error, so look at what lies under it.
    causes = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    if any("Connector" in type(cause).__name__ for cause in causes):
        return Setback(f"cannot connect ({causes[-1]})")
    if any(isinstance(cause, TimeoutError) for cause in causes):
        return Setback("no answer in time", may_be_billed=True)
    return Setback(f"the connection broke ({causes[-1] or 'reset'})", may_be_billed=True)
