"""The one estimator of how two sides' times compare, for verdicts and for ranks. Ratios are logarithms.

The turns of a visit share its processes' memory layout, and the visits of an interpreter share its code
addresses. So a visit gives one ratio, and the interval is that of a one-way random-effects model, in which
visits are grouped by interpreter. The mean is trimmed, with the winsorised variance of Tukey and McLaughlin.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from bench.grouping import group_by
from bench.records import Blocks

TRIMMED_TURNS = 0.3  # at each end, where an interruption hit one side of the two
TRIMMED_VISITS = 1 / 6  # at each end: so many may meet a bad memory layout
# Each variance is pooled with one degree of freedom of an assumed one, so that a few values that happen to
# agree do not give a narrow interval. These are standard deviations.
VISIT_SD, INTERPRETER_SD = 0.02, 0.005
# Sides whose code lies at different addresses differ by this besides, in their dispatch time.
LAYOUT_SD, DISPATCH_NS = 0.03, 2500  # the second is for each operator
MAX_HALF_WIDTH = 20.0  # keeps the exponential of an interval finite


class Replica(NamedTuple):
    """What one visit says of two sides."""

    ratio: float
    interpreter: int = 0  # the same number for visits whose processes came from the same interpreters


class Estimate(NamedTuple):
    ratio: float
    error: float  # the standard error of the ratio
    degrees: float  # of freedom
    interpreter_share: float = 0.0  # of the variance, which only new interpreters can reduce

    def half_width(self, miss: float) -> float:
        """Of the t interval that misses the truth with this probability."""
        from scipy.special import stdtrit  # slow to import, and `check` needs none of it

        return min(MAX_HALF_WIDTH, self.error * float(stdtrit(self.degrees, 1 - miss / 2)))

    def interval(self, miss: float) -> tuple[float, float, float]:
        """The low end, the estimate and the high end, as plain ratios."""
        half_width = self.half_width(miss)
        return math.exp(self.ratio - half_width), math.exp(self.ratio), math.exp(self.ratio + half_width)


def replica_of(first: Blocks, second: Blocks) -> Replica:
    """The second's time over the first's: over all calls if either has slow ones, or in the typical turn."""
    if first.mean_ns and second.mean_ns:
        return Replica(math.log(second.mean_ns / first.mean_ns), second.interpreter)
    ratios = _log_ratios(first.turns_ns or first.samples_ns, second.turns_ns or second.samples_ns)
    return Replica(fmean(trimmed(ratios, TRIMMED_TURNS)), second.interpreter)


def replica_error(first_ns: Sequence[float], second_ns: Sequence[float]) -> float:
    """The standard error that the noise of these turns leaves in their replica."""
    kept = trimmed(ratios := _log_ratios(first_ns, second_ns), TRIMMED_TURNS)
    winsorised = [min(max(each, kept[0]), kept[-1]) for each in ratios]
    return math.sqrt(_variance(winsorised) * len(ratios)) / len(kept)


def layout_sd(dispatches: int, time_ns: float) -> float:
    """The standard deviation that code at different addresses may add to the ratio for such a call."""
    return LAYOUT_SD * min(1.0, max(1, dispatches) * DISPATCH_NS / time_ns)


def estimate(replicas: Sequence[Replica], layout: float = 0.0) -> Estimate:
    """`layout` is from `layout_sd`, for sides that do not share their addresses."""
    count, kept = len(replicas), trimmed([each.ratio for each in replicas])
    groups = [
        [min(max(each.ratio, kept[0]), kept[-1]) * count / len(kept) for each in own]
        for own in group_by(replicas, lambda each: each.interpreter).values()
    ]
    shown = _variance([ratio for own in groups for ratio in own]) if count > 1 else 0.0
    by_visit = (VISIT_SD**2 + (len(kept) - 1) * shown) / len(kept)
    assumed = INTERPRETER_SD**2 + layout**2
    by_interpreter = (assumed + (len(groups) - 1) * _variance_between(groups)) / len(groups)
    shares = sum((len(own) / count) ** 2 for own in groups)  # one over their number, if they are of one size
    return combined(fmean(kept), (by_visit / count, len(kept)), (by_interpreter * shares, len(groups)))


def combined(ratio: float, by_visits: tuple[float, float], by_interpreters: tuple[float, float]) -> Estimate:
    """From two variances that add, each with its degrees of freedom, by Satterthwaite's formula."""
    total = by_visits[0] + by_interpreters[0]
    degrees = total**2 / sum(part**2 / own for part, own in (by_visits, by_interpreters))
    return Estimate(ratio, math.sqrt(total), degrees, by_interpreters[0] / total)


def _log_ratios(first_ns: Sequence[float], second_ns: Sequence[float]) -> list[float]:
    return [math.log(second / first) for first, second in zip(first_ns, second_ns, strict=False)]


def trimmed(values: Sequence[float], share: float = TRIMMED_VISITS) -> list[float]:
    """In order, and without this share at each end."""
    cut = min(int(share * (len(values) + 0.5)), (len(values) - 1) // 2)
    return sorted(values)[cut : len(values) - cut]


def _variance_between(groups: Sequence[Sequence[float]]) -> float:
    """The variance of the groups' means that the variance within them does not explain, as in ANOVA."""
    count, means = sum(map(len, groups)), [fmean(own) for own in groups]
    if len(groups) in (1, count):
        return 0.0
    mean = fmean(means, [len(own) for own in groups])
    between = sum(len(own) * (each - mean) ** 2 for own, each in zip(groups, means, strict=True))
    within = sum((value - each) ** 2 for own, each in zip(groups, means, strict=True) for value in own)
    by_chance = within / (count - len(groups)) * (len(groups) - 1)
    return max(0.0, between - by_chance) / (count - sum(len(own) ** 2 for own in groups) / count)


def _variance(values: Sequence[float]) -> float:
    """`statistics.variance` computes with fractions, which is a hundred times slower."""
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1)
