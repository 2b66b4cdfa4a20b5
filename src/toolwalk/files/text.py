"""Open a text file whatever its Unicode encoding and line ends."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO, cast

from toolwalk.records import InputError

MAX_TEXT_CHARACTERS = 64 * 2**20

_GZIP_MAGIC = b"\x1f\x8b"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _encoding_of(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, the zero bytes of an ASCII first character give the width and order.
    zeros = [byte == 0 for byte in head[:4]]
    if zeros == [False, True, True, True]:
        return "utf-32-le"
    if zeros == [True, True, True, False]:
        return "utf-32-be"
    if zeros[:2] == [False, True]:
        return "utf-16-le"
    if zeros[:2] == [True, False]:
        return "utf-16-be"
    return "utf-8-sig"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Gzip is recognised by content. Pass what is read to `undecoded_problem`."""
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _GZIP_MAGIC else raw
            encoding = _encoding_of(stream.peek(4))
            errors = "surrogateescape" if encoding == "utf-8-sig" else "strict"
            yield io.TextIOWrapper(cast(IO[bytes], stream), encoding, errors)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except UnicodeError as error:
        raise InputError(f"{path}: not valid text ({error}). Save it as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: damaged gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def undecoded_problem(text: str) -> tuple[int, str] | None:
    """Lines before the first byte of `text` that was not UTF-8, and what to tell the user."""
    if text.isascii():
        return None
    try:
        text.encode()
    except UnicodeEncodeError as error:
        byte = ord(text[error.start]) & 0xFF
        problem = f"byte 0x{byte:02x} is not UTF-8. Save the file with UTF-8 encoding."
        return text.count("\n", 0, error.start), problem
    return None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read(MAX_TEXT_CHARACTERS + 1)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_CHARACTERS >> 20} MB")
    if undecoded := undecoded_problem(text):
        raise InputError(f"{path}:{undecoded[0] + 1}: {undecoded[1]}")
    return text
