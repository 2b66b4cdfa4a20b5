"""Text to token ids, with the control tokens of the template and of nobody else."""

import re
from collections.abc import Iterable
from typing import Any

from toolwalk.datasets.export.tokens.tokenizer_files import TokenizerFiles

# A noncharacter. Put inside a control token's spelling, it makes that ordinary text.
BREAK = "\ufdd0"
_BREAKS = re.compile(r"\ufdd0|\\ufdd0")
_THINK_TAGS = ("<think>", "</think>")
_NEVER = "(?!)"


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts), key=len, reverse=True))) or _NEVER


class Encoder:
    def __init__(self, files: TokenizerFiles) -> None:
        self._tokenizer = files.tokenizer
        added = [token for token in files.added_tokens if len(token.text.strip()) > 1]
        named = files.named_tokens.values()
        used = [t for t in added if t.text in files.template or t.text in named]
        special = [token.text for token in added if token.special]
        markup = [token.text for token in used if token.text[0] in "<["]
        self._in_any_text = re.compile(_any_of(special))
        self._in_a_reply = re.compile(_any_of([*special, *markup, *_THINK_TAGS]))
        anchors = (
            token.text
            for token in used
            if token.stands_alone and not any(token.text in other.text[1:] for other in added)
        )
        self._before_anchor = re.compile(f"(?={_any_of(anchors)})")
        self._pieces: dict[str, list[int]] = {}

    def as_text(self, value: Any, *, reply: bool = False) -> Any:
        """`value` with no control token left in its strings. A reply also loses its markup."""
        if isinstance(value, str):
            controls = self._in_a_reply if reply else self._in_any_text
            return controls.sub(lambda token: token[0][0] + BREAK + token[0][1:], value)
        if isinstance(value, dict):
            return {
                self.as_text(key, reply=reply): self.as_text(child, reply=reply)
                for key, child in value.items()
            }
        if isinstance(value, list):
            return [self.as_text(child, reply=reply) for child in value]
        return value

    def encode(self, text: str) -> list[int]:
        """Tokenizers start afresh at an added token, so the pieces of a history are done once."""
        ids: list[int] = []
        for piece in self._before_anchor.split(text):
            if piece not in self._pieces:
                self._pieces[piece] = [
                    token
                    for part in _BREAKS.split(piece)
                    for token in self._tokenizer.encode(part, add_special_tokens=False).ids
                ]
            ids += self._pieces[piece]
        return ids

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def forget(self) -> None:
        self._pieces.clear()
