"""Near-duplicates, by MinHash over what the user says and what is called.

A conversation goes if any earlier one that the judges accepted is like it. So the order in which
they finish decides nothing, and one that arrives late can displace a later one.
"""

import hashlib
import zlib
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from toolwalk.records import Attempt, Reason, Trajectory
from toolwalk.records.wording import tokens_of
from toolwalk.store.run_database import RunDatabase

Signature = NDArray[np.uint32]

CODE = "near_duplicate"

_HASHES = 128
_MULTIPLIERS = np.frombuffer(hashlib.shake_128(b"toolwalk").digest(8 * _HASHES), "<u8") | 1
_LONGEST = 20_000  # words


class Duplicates:
    def __init__(self, database: RunDatabase, max_similarity: float) -> None:
        self._database = database
        self._limit = max_similarity
        self._rows_per_band = 8 if max_similarity >= 0.8 else 4 if max_similarity >= 0.65 else 2

    def sift(self, attempt: Attempt) -> tuple[Attempt, list[Attempt]]:
        """The attempt as it should be stored, and the stored ones that it displaces."""
        if attempt.status != "accepted":
            return attempt, []
        signature = _signature(attempt.trajectory)
        rows = signature.reshape(-1, self._rows_per_band)
        bands = [number << 32 | zlib.crc32(row.tobytes()) for number, row in enumerate(rows)]
        earlier = self._database.signatures_in(bands, 0, attempt.index - 1)
        has_twin = any(self._are_alike(signature, other) for _, other in earlier)
        later = self._database.signatures_in(bands, attempt.index + 1, None, accepted_only=True)
        alike = {n for n, other in later if self._are_alike(signature, other)}
        stored = filter(None, map(self._database.attempt, sorted(alike)))
        displaced = [_rejected(other) for other in stored]
        self._database.add_signature(attempt.index, signature.tobytes(), bands)
        return _rejected(attempt) if has_twin else attempt, displaced

    def _are_alike(self, signature: Signature, other: bytes) -> bool:
        return bool(
            np.count_nonzero(signature == np.frombuffer(other, "<u4")) > self._limit * _HASHES
        )


def _rejected(attempt: Attempt) -> Attempt:
    # The twin goes unnamed: which of several is met first depends on timing.
    reason = Reason(CODE, "An earlier conversation is nearly the same.")
    return replace(attempt, status="rejected", reasons=(reason,))


def _signature(trajectory: Trajectory) -> Signature:
    texts = [message.content for message in trajectory.messages if message.role == "user"]
    texts += [f"{call.name} {call.arguments}" for _, call in trajectory.calls()]
    words = [*tokens_of(" ".join(texts))[:_LONGEST], "", "", ""]
    codes = np.array([zlib.crc32(word.encode(errors="replace")) + 1 for word in words], np.uint64)
    triples = codes[:-2] * _MULTIPLIERS[0] + codes[1:-1] * _MULTIPLIERS[1] + codes[2:]
    signature: Signature = (np.outer(triples, _MULTIPLIERS).min(axis=0) >> 32).astype("<u4")
    return signature
