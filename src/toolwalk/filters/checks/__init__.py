"""Faults that need no model to find. A check takes a trajectory and yields findings."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from toolwalk.filters.checks import errors, form, grounding, repeats
from toolwalk.filters.overlap import Benchmarks
from toolwalk.records import Finding, InputError, Trajectory

Check = Callable[[Trajectory], Iterable[Finding] | None]

_BUILT_IN: dict[Check, tuple[str, ...]] = {
    form.calls_obey_definitions: (
        "unknown_tool",
        "unparsable_arguments",
        "invalid_arguments",
        "unknown_parameter",
    ),
    form.replies_are_whole: ("empty_reply", "cut_off"),
    form.text_is_only_text: ("leaked_syntax",),
    grounding.values_were_supplied: ("ungrounded_identifier", "placeholder"),
    repeats.calls_are_not_repeated: ("repeated_call",),
    errors.arguments_were_accepted: ("refused_arguments",),
}
CODES = tuple(code for codes in _BUILT_IN.values() for code in codes)


class Checks:
    """The built-in checks but for the codes in `skip`, and the user's own."""

    def __init__(
        self, own: Sequence[Check] = (), skip: Sequence[str] = (), exclude: Sequence[Path] = ()
    ) -> None:
        skip = [skip] if isinstance(skip, str) else skip
        if unknown := set(map(str, skip)) - set(CODES):
            raise InputError(f"There is no check '{min(unknown)}'. There are: {', '.join(CODES)}")
        if not all(map(callable, own)):
            raise InputError("A check is a function that takes a trajectory and yields Findings")
        self._own = tuple(own)
        self._skip = frozenset(skip)
        self.excluded = Benchmarks(exclude) if exclude else None
        self.identity = {
            "own": [_name_of(check) for check in own],
            "skipped": sorted(skip),
            "exclude": self.excluded and self.excluded.digest,
        }

    def findings(self, trajectory: Trajectory) -> tuple[Finding, ...]:
        built_in = (finding for check in _BUILT_IN for finding in check(trajectory) or ())
        findings = [finding for finding in built_in if finding.code not in self._skip]
        for check in self._own:
            turns = {index for index, _ in trajectory.turns()}
            for finding in check(trajectory) or ():
                # Ignoring it would train on a turn that the user meant to mask.
                if not isinstance(finding, Finding) or finding.message not in turns:
                    raise InputError(
                        f"The check {_name_of(check)} gave {finding!r}, and must give a Finding "
                        "with the index of an assistant message"
                    )
                findings.append(finding)
        return tuple(sorted(dict.fromkeys(findings), key=lambda finding: finding.message))


def _name_of(check: Check) -> str:
    return getattr(check, "__name__", type(check).__name__)
