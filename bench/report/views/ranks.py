"""The one view of a row: its baseline, and each case's rank, speed-up and ties.

Cases that were timed in turns bring their ranks from `bench.stats.ranking`. Others have only their times.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from bench import wording
from bench.grouping import group_by
from bench.records import Case, Ranking, Result
from bench.stats.ranking import TIE, baseline_of, is_clear


@dataclass(frozen=True, slots=True)
class Standing:
    """A result in its row. Only one that was ranked against a rival has more than its result."""

    result: Result
    place: int | None = None
    tied: bool = False  # whether it shares its place
    baseline: Result | None = None  # also None if -k left the baseline out
    speedup: float | None = None  # over the baseline, unless it is the baseline
    interval: tuple[float, float] | None = None
    side: int = 0  # 1 if it is clearly faster than the baseline, and -1 if it is clearly slower
    share: float | None = None  # its time over the slowest rival's

    @property
    def case(self) -> Case:
        return self.result.case

    @property
    def ratio(self) -> float:
        return self.speedup or 1.0

    @property
    def is_compared(self) -> bool:
        """Whether it has a checked time and a rival. No other is named fastest, counted or charted."""
        return bool(self.place and self.result.checked_ns)

    @property
    def fastest(self) -> bool:
        return self.is_compared and self.place == 1

    @property
    def as_baseline(self) -> bool:
        """Whether it cannot be told from the baseline."""
        return self.speedup is not None and not self.side

    @property
    def baseline_ns(self) -> float:
        return (self.baseline.time_ns or 0.0) if self.baseline else 0.0

    @property
    def saving_ns(self) -> float:
        """In one call. It comes from the speed-up, which is surer than the difference of two times."""
        return self.baseline_ns * (1 - 1 / self.ratio)

    @property
    def rank_text(self) -> str:
        """Such as "=1" for a shared place. Times alone are too unsure for a number."""
        return f"{'=' * self.tied}{self.place}" if self.place and self.result.ranking else ""

    @property
    def fastest_text(self) -> str:
        return ("tied for fastest" if self.tied else "fastest") * self.fastest

    @property
    def speedup_text(self) -> str:
        return wording.factor(self.ratio) if self.place else ""

    def interval_text(self, joiner: str = "-") -> str:
        return joiner.join(wording.factor(end).removesuffix("x") for end in self.interval or ())

    def against(self, other: "Standing") -> "Standing":
        """With another of its row as the baseline. Only a speed-up over the row's own has an interval."""
        if other.result is self.baseline:
            return self
        assert self.place and other.place
        side = (self.place < other.place) - (self.place > other.place)
        return replace(
            self, baseline=other.result, speedup=self.ratio / other.ratio, interval=None, side=side
        )


@dataclass(frozen=True, slots=True)
class Row:
    """Cases that differ only in backend, mode or rival, in the order that they were run in."""

    standings: Sequence[Standing]
    baseline: Result | None  # None unless the case that is meant to be the baseline has a checked time

    @property
    def case(self) -> Case:
        return self.standings[0].case

    @property
    def leaders(self) -> list[Standing]:
        return leaders_of(self.standings)

    @property
    def best(self) -> Standing | None:
        """The case to change to: the fastest, if that is clearly faster than the baseline."""
        return next((each for each in self.leaders if each.side > 0), None) if self.baseline else None


def rows_of(results: Iterable[Result]) -> list[Row]:
    """A cluster may time a row's cases on unlike machines, and those are not compared."""
    rows = group_by(results, lambda result: (result.case.row, result.evidence.machine))
    return list(map(_row, rows.values()))


def leaders_of(standings: Iterable[Standing]) -> list[Standing]:
    """Those that share the best place, the fastest of them first."""
    compared = sorted((each for each in standings if each.is_compared), key=lambda each: -each.ratio)
    best = min((each.place or 0 for each in compared), default=0)
    return [each for each in compared if each.place == best]


def _row(results: Sequence[Result]) -> Row:
    ranked = [result for result in results if result.checked_ns] or [r for r in results if r.ranking]
    rankings = {result.case.id: result.ranking for result in ranked if result.ranking}
    in_turns = len(rankings) == len(ranked) and len({each.baseline_id for each in rankings.values()}) == 1
    if ranked and not in_turns:
        rankings = _by_times(ranked)
    baseline = next((r for r in ranked if rankings[r.case.id].baseline_id == r.case.id), None)
    standings = [Standing(result) for result in results]
    if len(ranked) > 1:
        places = Counter(each.rank for each in rankings.values())
        slowest = min(each.speedup for each in rankings.values())
        for index, result in enumerate(results):
            if own := rankings.get(result.case.id):
                low, speedup, high = own.speedup_low, own.speedup, own.speedup_high
                standings[index] = Standing(
                    result,
                    place=own.rank,
                    tied=places[own.rank] > 1,
                    baseline=baseline,
                    speedup=None if result is baseline else speedup,
                    interval=(low, high) if in_turns and result is not baseline else None,
                    side=is_clear(speedup, low) - is_clear(1 / speedup, 1 / high),
                    share=slowest / speedup,
                )
    is_meant = baseline and baseline.checked_ns and baseline.case is baseline_of([r.case for r in results])
    return Row(standings, baseline if is_meant else None)


def _by_times(results: Sequence[Result]) -> dict[str, Ranking]:
    """With no interval to go by, a lead must exceed the spread of both cases."""

    def doubt(*some: Result) -> float:
        return 1 + max(result.spread or 0 for result in some)

    first = baseline_of([result.case for result in results])
    baseline = next(result for result in results if result.case is first)
    timed = sorted(((result.time_ns or 1, result) for result in results), key=itemgetter(0))
    times, at_worst = [time for time, _ in timed], sorted(time * doubt(result) for time, result in timed)
    rankings, ahead = {}, 0
    for time, result in timed:  # an import may have thousands in a row, so no two are compared directly
        clear_of_its_own = bisect_left(times, time / max(doubt(result), math.exp(TIE)))
        ahead = max(ahead, min(clear_of_its_own, bisect_left(at_worst, time)))
        ratio, width = (baseline.time_ns or 0) / time, doubt(result, baseline)
        rankings[result.case.id] = Ranking(1 + ahead, ratio, ratio / width, ratio * width, first.id)
    return rankings
