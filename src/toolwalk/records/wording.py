"""Tools and their fields in plain words, for embedders and small models."""

import re
import unicodedata
from functools import lru_cache

from toolwalk.records import Tool

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_LONGEST_SUMMARY = 160
IDENTIFIER_WORDS = ("id", "ids", "code", "uuid", "reference")


@lru_cache(maxsize=16384)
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


def is_identifier(name: str) -> bool:
    return words(name).rpartition(" ")[2] in IDENTIFIER_WORDS


def singular(word: str) -> str:
    return re.sub(r"ies$", "y", word) if word.endswith("ies") else re.sub(r"(?<!s)s$", "", word)


def tokens_of(text: str) -> list[str]:
    """Lower-case words. In scripts without spaces, each character counts as one."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).lower())
