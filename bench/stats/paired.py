"""From blocks taken in turns to a ratio, and from replicas to its interval. Every ratio here is a logarithm.

Blocks within a replica share its processes' luck, and replicas share their interpreters', so neither
counts as more evidence than it is.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from scipy.special import stdtr, stdtrit

FEWEST_REPLICAS = 5  # for a verdict: with fewer, the spread is itself too uncertain
MOST_REPLICAS = 200  # a case is looked at after every replica up to this; the next two constants assume it
LOOK_ERROR = 0.003  # allowed at one look, so that an interval misses at any of them under 5% of the time
LOOKS_WORTH = 40  # how many times likelier a small p-value is at some look than at a given one
TRIMMED_SHARE = 0.125  # of the replicas at each end: one in eight may meet a bad memory layout
INTERPRETER_BIAS = 0.005  # the least that a pair of interpreters is taken to favour a side by, as a deviation
WIDEST = 20.0  # no interval need say more than that nothing is known


class Block(NamedTuple):
    head: bool
    time_ns: float  # of one call


class Replica(NamedTuple):
    ratio: float  # head over base
    generation: int  # which pair of interpreters its processes came from


class Estimate(NamedTuple):
    ratio: float
    error: float  # standard
    freedom: float  # its degrees

    @property
    def reach(self) -> float:
        """Half of the 95% interval, which holds however often it is looked at."""
        return min(WIDEST, self.error * float(stdtrit(self.freedom, 1 - LOOK_ERROR / 2)))

    def doubt(self, threshold: float) -> float:
        """The p-value of a change no larger than the threshold, allowing for the repeated looks."""
        return min(1.0, LOOKS_WORTH * float(stdtr(self.freedom, (threshold - abs(self.ratio)) / self.error)))


def ratio_of(blocks: Sequence[Block]) -> float:
    """The mean of the middle half of the ratios between neighbours.

    Each block is set against the one before it and the one after, which cancels a steady drift.
    """
    ratios = sorted(
        math.log(second.time_ns / first.time_ns) * (1 if second.head else -1)
        for first, second in pairwise(blocks)
        if first.head != second.head
    )
    cut = (len(ratios) + 1) // 4
    return fmean(ratios[cut : len(ratios) - cut])


def estimate(replicas: Sequence[Replica]) -> Estimate:
    """A trimmed mean with Tukey and McLaughlin's error, plus the interpreters' share. It needs 3 replicas."""
    count, ordered = len(replicas), sorted(replica.ratio for replica in replicas)
    cut = int(count * TRIMMED_SHARE)
    kept = ordered[cut : count - cut]
    clipped: dict[int, list[float]] = {}
    for ratio, generation in replicas:
        clipped.setdefault(generation, []).append(min(max(ratio, kept[0]), kept[-1]))
    groups = list(clipped.values())
    total = _squares([ratio for group in groups for ratio in group])
    sampling = total / (len(kept) * (len(kept) - 1))

    # The interpreters' bias shrinks with their number, and not with that of the replicas.
    shared = sum((len(group) / count) ** 2 for group in groups)
    assumed, seen = INTERPRETER_BIAS**2 * shared, _between(groups, total) * (shared - 1 / count)
    beyond = max(0.0, seen - assumed)
    variance = sampling + assumed + beyond
    # Satterthwaite's degrees of freedom for a sum of variances, of which the assumed one is certain.
    uncertainty = sampling**2 / (len(kept) - 1) + beyond**2 / max(1, len(groups) - 1)
    return Estimate(fmean(kept), math.sqrt(variance), variance**2 / uncertainty if uncertainty else math.inf)


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values)


def _between(groups: Sequence[Sequence[float]], total: float) -> float:
    """The variance between groups that the variance within them does not explain, by one-way ANOVA."""
    count = sum(map(len, groups))
    if not 1 < len(groups) < count:
        return 0.0
    within = sum(map(_squares, groups))
    typical_size = (count - sum(len(group) ** 2 for group in groups) / count) / (len(groups) - 1)
    return ((total - within) / (len(groups) - 1) - within / (count - len(groups))) / typical_size
