"""Values that datasets write as JSON or as Python, sometimes both in one."""

import ast
import warnings
from typing import Any

from toolwalk.records import jsontext

_CONSTANTS = {"true": True, "false": False, "null": None}
_LONGEST = 1_000_000


def loose_loads(text: str) -> Any:
    """Raise ValueError unless `text` is a JSON value in either spelling. Nothing is run."""
    try:
        return jsontext.loads(text)
    except ValueError:
        if len(text) > _LONGEST:
            raise
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError, TypeError):
        raise ValueError("neither JSON nor a Python literal") from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(k)): _value(v) for k, v in zip(keys, values, strict=True)}
        case ast.Constant(value=str() | int() | None as value):
            return value
        case ast.Constant(value=float() as number):
            return jsontext.loads(repr(number))  # refuses infinity
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
    raise ValueError("not a plain value")
