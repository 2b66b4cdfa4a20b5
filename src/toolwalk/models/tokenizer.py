"""Load a `tokenizer.json` under either generation of the tokenizers library."""

from pathlib import Path
from typing import Any

from toolwalk.records import InputError


def load_tokenizer(path: Path) -> Any:
    """A tokenizer with `encode` and `decode` that neither pads nor truncates."""
    import tokenizers

    try:
        tokenizer: Any = tokenizers.Tokenizer.from_file(str(path))
        if hasattr(tokenizer, "compile"):
            tokenizer.padding = tokenizer.truncation = None
            return tokenizer.compile()
    except Exception as error:  # the older generation raises plain Exception
        raise InputError(f"{path}: not a tokenizer that can be loaded ({error})") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def added_tokens(tokenizer: Any) -> list[Any]:
    if hasattr(tokenizer, "added_tokens"):
        return list(tokenizer.added_tokens.values())
    return list(tokenizer.get_added_tokens_decoder().values())
