"""Objects from a Python file that the user names. Loading one runs it."""

import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from toolwalk.records import InputError

_REFERENCE = re.compile(r"(.+\.py)(?::(\w+))?", re.I)


def is_python_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def load_reference(text: str) -> Any:
    """The module for `FILE.py`, or one of its names for `FILE.py:NAME`."""
    reference = _REFERENCE.fullmatch(text)
    if not reference:
        raise InputError(f"Expected FILE.py:NAME, and got '{text}'")
    module = _run(Path(reference[1]).expanduser())
    if reference[2] and not hasattr(module, reference[2]):
        raise InputError(f"{reference[1]} has no '{reference[2]}'")
    return getattr(module, reference[2]) if reference[2] else module


def load_function(text: str) -> Any:
    if not callable(function := load_reference(text)):
        raise InputError(f"{text} is not a function. Name one as FILE.py:NAME.")
    return function


def _run(path: Path) -> ModuleType:
    name = f"_toolwalk_{path.resolve()}".replace(".", "_")
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"{path}: no such file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder := str(path.resolve().parent))  # as when it is run as a script
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # the user's code can raise anything
        del sys.modules[name]
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    return module
