"""Measures a judge: faults planted and caught, good turns masked, agreement with labels."""

import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from toolwalk.filters.faults import FAULTS
from toolwalk.filters.judges import judge_turns
from toolwalk.models.waiting import gather_all
from toolwalk.orchestration.intake import Intake, Item
from toolwalk.orchestration.panel import Panel
from toolwalk.orchestration.runner import OnProgress, bare_progress
from toolwalk.orchestration.session import Session
from toolwalk.records import ReplyError, Trajectory, jsontext
from toolwalk.store.journal import JournalledModel

_DEFAULT_LIMIT_WITH_A_MODEL = 50
_Z = 1.96


@dataclass(frozen=True, slots=True)
class Share:
    """With its 95% Wilson interval. `share` is None where there was nothing to count."""

    count: int
    of: int
    share: float | None
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Scores:
    caught: dict[str, Share]  # by kind of fault
    masked_before: dict[str, Share]  # of the same turns, untouched
    untouched_masked: Share  # of all turns not known to be bad
    precision: Share | None  # of masks, against step labels
    recall: Share | None


@dataclass(frozen=True, slots=True)
class AuditReport:
    conversations: int
    checks: Scores
    with_model: Scores | None
    unjudged_turns: int  # the model gave no ruling, so they count in none of its scores


def share_of(count: int, of: int) -> Share:
    if not of:
        return Share(0, 0, None, 0, 1)
    centre = (count + _Z**2 / 2) / (of + _Z**2)
    margin = _Z / (of + _Z**2) * math.sqrt(count * (of - count) / of + _Z**2 / 4)
    return Share(count, of, count / of, max(0, centre - margin), min(1, centre + margin))


class _Counts:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, bool]] = Counter()

    def add(self, measure: str, outcome: bool | None) -> None:
        if outcome is not None:
            self._counts[measure, outcome] += 1

    def scores(self) -> Scores:
        def share(measure: str) -> Share:
            hits = self._counts[measure, True]
            return share_of(hits, hits + self._counts[measure, False])

        labelled = share("labelled").of
        return Scores(
            {kind: share(f"caught {kind}") for kind in FAULTS},
            {kind: share(f"before {kind}") for kind in FAULTS},
            share("untouched"),
            share("precision") if labelled else None,
            share("recall") if labelled else None,
        )


class _Audit:
    def __init__(self, panel: Panel) -> None:
        self.checks, self.with_model = _Counts(), _Counts()
        self.conversations = self.unjudged = 0
        self._panel = panel

    async def take(self, item: Item, judge: JournalledModel | None) -> None:
        trajectory = item.trajectory
        turns = [index for index, _ in trajectory.turns()]
        untouched = await self._masks(trajectory, turns, judge)
        known_bad = {v.message for v in item.standing} | {
            i for i, n in item.labels.items() if n < 0
        }
        clean = [index for index in turns if index not in known_bad]
        for index in clean:
            self._count("untouched", untouched[index])
        for index in (index for index in turns if item.labels.get(index)):
            for counts, masked in zip(
                (self.checks, self.with_model), untouched[index], strict=True
            ):
                counts.add("labelled", masked)
                counts.add("precision", item.labels[index] < 0 if masked else None)
                counts.add("recall", masked if item.labels[index] < 0 else None)
        rng = random.Random(jsontext.seed_from(self._panel.seed, "audit", item.index))
        for kind, plant in FAULTS.items():
            for index in rng.sample(clean, len(clean)):
                if faulty := plant(trajectory, index, rng):
                    # What followed answered the good turn, so it goes.
                    planted = replace(trajectory, messages=(*trajectory.messages[:index], faulty))
                    self._count(
                        f"caught {kind}", (await self._masks(planted, [index], judge))[index]
                    )
                    self._count(f"before {kind}", untouched[index])
                    break
        self.conversations += 1

    def _count(self, measure: str, masked: tuple[bool, bool | None]) -> None:
        self.checks.add(measure, masked[0])
        self.with_model.add(measure, masked[1])

    async def _masks(
        self, trajectory: Trajectory, turns: list[int], judge: JournalledModel | None
    ) -> dict[int, tuple[bool, bool | None]]:
        """Whether each turn is masked by the checks, and by the checks or the turn judge."""
        faulted = {finding.message for finding in self._panel.checks.findings(trajectory)}
        masks: dict[int, tuple[bool, bool | None]] = {}
        for index in turns:
            masks[index] = (True, True) if index in faulted else (False, None)
            if judge and index not in faulted:
                try:
                    [verdict] = await judge_turns(trajectory, [index], judge)
                    masks[index] = False, not verdict.train
                except ReplyError:
                    self.unjudged += 1
        return masks


async def audit(
    intake: Intake, panel: Panel, session: Session, on_progress: OnProgress | None
) -> AuditReport:
    """Where not all conversations are used, they are spread evenly over the data."""
    usual = intake.count if panel.rules_only else _DEFAULT_LIMIT_WITH_A_MODEL
    wanted = min(intake.count, session.limits.pilot or usual)
    items = islice(islice(intake.items(), 0, None, max(1, intake.count // max(1, wanted))), wanted)
    tally = _Audit(panel)

    async def work() -> None:
        for item in items:
            asked = ("judge", session.ledger, item.index, session.round)
            await tally.take(item, None if panel.rules_only else panel.model(*asked))
            if on_progress:
                on_progress(bare_progress(session, wanted, tally.conversations))

    await gather_all(work() for _ in range(session.concurrency))
    with_model = None if panel.rules_only else tally.with_model.scores()
    return AuditReport(tally.conversations, tally.checks.scores(), with_model, tally.unjudged)
