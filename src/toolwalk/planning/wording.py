"""Tools and their fields in plain words, for embedders and small models."""

import re
from functools import lru_cache

from toolwalk.records import Tool

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
_LONGEST_SUMMARY = 160


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    return " ".join(_WORD_BREAK.sub(" ", name).lower().split())


def field_name(path: str) -> str:
    """`id` from `hotels[].id`."""
    return path.rpartition(".")[2].removesuffix("[]")


def summary(tool: Tool) -> str:
    """What the tool does, in a sentence."""
    # BFCL starts every description of a suite with the same words.
    description = tool.description.rpartition("Tool description:")[2]
    sentence = re.split(r"(?<=[.!?])\s", " ".join(description.split()))[0]
    return (sentence[:_LONGEST_SUMMARY] or words(tool.name).capitalize()).rstrip(".") + "."
