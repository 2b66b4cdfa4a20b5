"""StableToolBench's names, and its rule for whether a real reply is of use."""

import re
from typing import NamedTuple

from toolwalk.environments.answers import Answer, Unavailable
from toolwalk.records import Tool, jsontext

_RESERVED = ("from", "class", "return", "false", "true", "id", "and")
_FAILURES = ("API doesn't exists", "Service Not Found", "ACCESS_DENIED", "status_code=50")
_FAILURES_IN_ANY_CASE = (
    "rate limit, time out, timed out, does not exist, internal error, 401, 403, 404, 500, 504, "
    "status_code=429, authoriz, authenticat, blocked, unsubscribe, credential, parameter, parse, "
    "disabled for your subscription, invalid consumer key, is not defined"
).split(", ")


class ApiName(NamedTuple):
    category: str
    tool: str  # with `_for_<category>` at its end
    api: str

    @property
    def bare_tool(self) -> str:
        return self.tool.removesuffix(f"_for_{self.category}")

    @property
    def function(self) -> str:
        """What a model calls it."""
        return f"{self.api}_for_{self.bare_tool}"[-64:]


def standardized(name: str) -> str:
    name = re.sub(r"_+", "_", re.sub(r"[^A-Za-z0-9_^\u4e00-\u9fa5]", "_", name)).lower().strip("_")
    return f"get_{name}" if name[:1].isdigit() else name


def safe_word(name: str) -> str:
    return f"is_{name}" if name in _RESERVED else name


def api_name(category: str, tool: str, api: str) -> ApiName:
    category = re.sub(r"[ ,/]", "_", category).replace("__", "_")
    api = safe_word(standardized(api)).split(f"_for_{tool}")[0]
    ending = f"_for_{category}"
    return ApiName(category, tool if tool.endswith(ending) else standardized(tool) + ending, api)


def name_of(tool: Tool) -> ApiName | None:
    named = (tool.route or {}).get("toolbench")
    return api_name(*named) if named else None


def usable_reply(status: int, body: str) -> Answer:
    try:
        reply = jsontext.loads(body)
        error, text = reply["error"], str(reply["response"])
    except (ValueError, LookupError, TypeError):
        raise Unavailable(f"HTTP {status}, with no error and response") from None
    if status != 200 or error:
        raise Unavailable(f"HTTP {status}, with an error")
    if "got an unexpected keyword argument" in text.lower():
        return Answer(body, is_error=True)
    if not text or any(sign in text for sign in _FAILURES):
        raise Unavailable("the response reads as a failure")
    if any(sign in text.lower() for sign in _FAILURES_IN_ANY_CASE):
        raise Unavailable("the response reads as a failure")
    return Answer(body)
