"""Which conversations the reader holds, where it has no room for all."""

from collections import defaultdict

from toolwalk.records import Attempt, jsontext

_MOST = 2000
_OF_EACH_KIND = 3


class Sample:
    """The lowest hashes of the index: a fair draw that is the same each time."""

    def __init__(self) -> None:
        self._drawn: list[tuple[int, int]] = []
        self._by_kind: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)

    def add(self, attempt: Attempt) -> None:
        entry = jsontext.seed_from(attempt.index), attempt.index
        _keep(self._drawn, entry, _MOST)
        scenario = attempt.trajectory.scenario
        kinds = [*reason_codes(attempt), scenario.kind if scenario else ""]
        for kind in kinds:
            _keep(self._by_kind[attempt.status, kind], entry, _OF_EACH_KIND)

    def indexes(self) -> list[int]:
        """In order of claim, so that a rare reason has an example however few of them fit."""
        ranks = ((r, e) for kept in self._by_kind.values() for r, e in enumerate(sorted(kept)))
        examples = [entry for rank, entry in sorted(ranks) if rank < _OF_EACH_KIND]
        return list(dict.fromkeys(index for _, index in examples + sorted(self._drawn)))[:_MOST]


def reason_codes(attempt: Attempt) -> list[str]:
    """Why it was not accepted, and why its turns were masked."""
    reasons = [] if attempt.status == "accepted" else list(attempt.reasons)
    reasons += [reason for v in attempt.verdicts if not v.train for reason in v.reasons]
    return list(dict.fromkeys(reason.code for reason in reasons))


def _keep(entries: list[tuple[int, int]], entry: tuple[int, int], most: int) -> None:
    entries.append(entry)
    if len(entries) > 2 * most:
        entries[:] = sorted(entries)[:most]
