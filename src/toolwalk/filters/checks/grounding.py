"""Values that nobody supplied. Only identifiers count: the rest may be summarised or computed."""

import re
from collections.abc import Iterator
from typing import Any

from toolwalk.filters.checks.values import mentions, named_values, searchable
from toolwalk.records import Finding, Tool, Trajectory
from toolwalk.records.wording import words

_IDENTIFIER_NAME = re.compile(r"\b(ids?|uuid|guid|sku|token|identifier|api key)$")
_NUMBER_NAME = re.compile(r"\b(account|order|tracking|confirmation|ticket|invoice) (number|no)$")
# The assistant may compose these, or know them: `report_2024.txt`, `H2O`, `utf8`, `R01`.
_COMPOSED_NAME = re.compile(
    r"\b(name|title|query|text|content|message|body|expression|formula|equation|function|command|"
    r"path|file|filename|url|format|encoding|model|version|type|pattern|summary|description|thought|"
    r"password|colou?r|date|time|timezone|interval|period|duration|unit|range|symbol|sequence|"
    r"smiles|tags?|keywords?|q)s?$"
)
_CODE = re.compile(r"#?[A-Za-z0-9][A-Za-z0-9_-]{4,63}")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_MEASURE = re.compile(  # dates, times, sizes and amounts
    r"\d{4}-?\d\d(-?\d\d([T_-]?[\d-]*Z?)?)?|[\d_-]{1,10}|\d+x\d+|\d+-?[A-Za-z_]+|P[\dYMWDTHS]+"
    r"|\d{4}-?[QWH]\d+|(Q\d|FY)[_-]?\d+|\d+-[A-Za-z]{3}-\d+|[a-z_]*[a-z]_\d{1,3}_?[a-z_]*"
)
_PLACEHOLDER = re.compile(
    r"<[A-Za-z][\w -]{2,}>|\{\{?\s*[A-Za-z][\w .-]*\}\}?|\$\{\w+\}|\[(your|insert|enter)\b[^\]]*\]"
    r"|(your|insert|enter)[_-][\w-]+|your [\w ]{2,30} here|\w+_(here|placeholder)|placeholder\w*"
    r"|todo|tbd|x{3,}|\.\.\.|lorem ipsum.*|[\w.]+@example\.(com|org)",
    re.I,
)
_EXAMPLE = re.compile(r"(such as|e\.g\.|for example|for instance|like|example:).*", re.I | re.S)


def values_were_supplied(trajectory: Trajectory) -> Iterator[Finding]:
    supplied = errors = ""
    invented: set[str] = set()  # an error that echoes one does not make it real
    for index, message in enumerate(trajectory.messages):
        if message.is_error:
            errors += searchable(message)
        elif message.role != "assistant":
            supplied += searchable(message)
        for call in message.tool_calls:
            for name, value in named_values(call):
                code = _suspicion(words(name), value)
                if not code or mentions(supplied, value):
                    continue
                if str(value) not in invented and mentions(errors, value):
                    continue
                if not any(offers(tool, value) for tool in trajectory.tools):
                    invented.add(str(value))
                    what = "a placeholder" if code == "placeholder" else "a value that nobody gave"
                    yield Finding(index, code, f"{call.name} has {what}: {name}={value!r}.")


def _suspicion(name: str, value: str | int | float) -> str | None:
    is_identifier = bool(_IDENTIFIER_NAME.search(name) or _NUMBER_NAME.search(name))
    if not isinstance(value, str):  # small numbers get spelled out: "the third"
        return (
            "ungrounded_identifier" if is_identifier and type(value) is int and value > 12 else None
        )
    if len(value) > 200:
        return None
    if _PLACEHOLDER.fullmatch(value) or (is_identifier and words(value) in (name, "string")):
        return "placeholder"
    has_digit = any(character.isdigit() for character in value)
    if is_identifier:  # words such as `bitcoin` or `en` can be known; `ZFAQYT` cannot
        suspect = (has_digit and len(value) > 1) or (value.isupper() and len(value) > 5)
    elif _COMPOSED_NAME.search(name):
        suspect = False
    else:
        is_code = has_digit and _CODE.fullmatch(value) and not _MEASURE.fullmatch(value)
        suspect = bool(is_code or _EMAIL.fullmatch(value))
    return "ungrounded_identifier" if suspect else None


def offers(tool: Tool, value: object) -> bool:
    """Whether the definition has it as a choice or default. An example is neither."""
    return any(mentions(text.lower(), value) for text in _offered(tool.parameters))


def _offered(schema: Any) -> Iterator[str]:
    if isinstance(schema, list):
        for child in schema:
            yield from _offered(child)
    elif isinstance(schema, dict):
        for key, child in schema.items():
            if key == "description" and isinstance(child, str):
                yield _EXAMPLE.sub("", child)
            elif key in ("enum", "const", "default"):
                yield str(child)
            elif key not in ("example", "examples"):
                yield from _offered(child)
