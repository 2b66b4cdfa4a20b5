"""A chat template, rendered as transformers renders it, in a sandbox."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from toolwalk.records import InputError

_DICT_ATTRIBUTES = frozenset(dir(dict))
_LARGEST_REPEAT = 100_000
_MOST_RANGE_STEPS = 5_000_000


class TemplateRefusal(Exception):
    """The template raised an error on one conversation."""


class _GenerationTag(Extension):
    """Accepts `{% generation %}` and ignores it: most templates have none to rely on."""

    tags = {"generation"}  # noqa: RUF012 - the base class declares it

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**"))
    range_steps = 0

    def getattr(self, obj: Any, attribute: str) -> Any:
        # The usual case, without the AttributeError that Jinja would raise and catch.
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(v) if isinstance(v, Sequence) else v for v in (left, right)]
        size = sizes[0] * sizes[1] * (1000 if operator == "**" else 1)
        if isinstance(size, int) and abs(size) > _LARGEST_REPEAT:
            raise SecurityError("it builds too large a value")
        return super().call_binop(context, operator, left, right)

    def counted_range(self, *limits: int) -> range:
        steps = range(*limits)
        self.range_steps += len(steps)
        if self.range_steps > _MOST_RANGE_STEPS:
            raise SecurityError("it loops for too long")
        return steps


def _refuse(message: str) -> NoReturn:
    raise TemplateRefusal(message)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class ChatTemplate:
    def __init__(self, source: str, name: str, variables: Mapping[str, Any]) -> None:
        self.name = name
        self._sandbox = _Sandbox(
            trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols]
        )
        self._sandbox.filters["tojson"] = _to_json
        started = datetime.now()  # one moment for every row
        self._sandbox.globals |= {
            "raise_exception": _refuse,
            "strftime_now": lambda pattern: started.strftime(pattern),
            "range": self._sandbox.counted_range,
        }
        self._variables = dict(variables)
        try:
            self._template = self._sandbox.from_string(source)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{name}:{error.lineno}: not a valid template: {error}") from None

    def render(
        self, messages: Sequence[Any], tools: Sequence[Any], *, prompt: bool, thinking: bool
    ) -> str:
        """With `prompt`, the text ends where the assistant is to start writing."""
        self._sandbox.range_steps = 0
        try:
            return self._template.render(
                {"enable_thinking": thinking, "thinking": thinking} | self._variables,
                messages=messages,
                tools=tools or None,
                documents=None,
                add_generation_prompt=prompt,
            )
        except SecurityError as error:
            raise InputError(f"The sandbox stopped the template {self.name}: {error}") from None
        except Exception as error:  # a template can raise whatever Python can
            raise TemplateRefusal(str(error)) from error
