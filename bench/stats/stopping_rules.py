"""When a comparison's evidence is enough for a verdict, and how much more it needs. Ratios are logarithms."""

import math
from collections.abc import Sequence
from statistics import fmean

from bench.records import Outcome
from bench.stats import paired
from bench.stats.paired import Estimate, Replica

MIN_REPLICAS, MIN_INTERPRETERS = 4, 2  # for a verdict
MAX_REPLICAS = 100
# A case is looked at after every replica. With this error rate for one look, the interval at which it stops
# holds the truth 95% of the time.
MISS = 0.01
STRICT_MISS = 0.001  # the interval at this rate must exclude zero, for a case to be called changed...
CERTAIN = math.log(1.1)  # ...and if it lies beyond what any layout has done, the change needs no confirming
SHOWING_INTERPRETERS = 3  # that must have shown a change before it is confirmed; two can agree by chance
CONFIRMING_REPLICAS = 3  # with two, a very noisy machine gives about eight false alarms in 1,000 cases
NEAR = 1 / 3  # of the threshold: with a half-width below this, an undecided change lies too near it to tell
REPLICAS_PER_INTERPRETER = 4  # as in a suite of some twenty cases


def outcome_of(ratio: float, half_width: float, threshold: float) -> Outcome:
    """A change is an estimate beyond the threshold, with all of its interval beyond half of that."""
    if abs(ratio) > threshold and abs(ratio) - half_width > threshold / 2:
        return "slower" if ratio > 0 else "faster"
    return "same" if abs(ratio) + half_width <= threshold else "inconclusive"


def has_enough(replicas: Sequence[Replica]) -> bool:
    return len(replicas) >= MIN_REPLICAS and len({each.interpreter for each in replicas}) >= MIN_INTERPRETERS


def decide(replicas: Sequence[Replica], layout_sd: float, threshold: float) -> Outcome:
    """A case that is looked at often enough will seem changed at some look, so a change must repeat.

    It must have shown before the newest interpreters. The replicas from those must lie beyond the
    threshold too, and each that the estimator keeps must show half of the change.
    """
    outcome, found = seeming_outcome(replicas, layout_sd, threshold)
    at_least = abs(found.ratio) - found.half_width(STRICT_MISS)
    if outcome in ("same", "inconclusive") or at_least > CERTAIN:
        return outcome
    newest = replicas[-CONFIRMING_REPLICAS].interpreter
    earlier = [each for each in replicas if each.interpreter < newest]
    if at_least <= 0 or len({each.interpreter for each in earlier}) < SHOWING_INTERPRETERS:
        return "inconclusive"
    before, then = seeming_outcome(earlier, layout_sd, threshold)
    if before != outcome:
        return "inconclusive"
    again = paired.trimmed([each.ratio / then.ratio for each in replicas[len(earlier) :]])  # as shares of it
    is_repeated = min(again) > 1 / 2 and fmean(again) * abs(then.ratio) > threshold
    return outcome if is_repeated else "inconclusive"


def seeming_outcome(
    replicas: Sequence[Replica], layout_sd: float, threshold: float
) -> tuple[Outcome, Estimate]:
    found = paired.estimate(replicas, layout_sd)
    outcome = outcome_of(found.ratio, found.half_width(MISS), threshold)
    is_in_doubt = not has_enough(replicas) or (
        outcome != "same" and may_be_layout(found, layout_sd, threshold)
    )
    return "inconclusive" if is_in_doubt else outcome, found


def may_be_layout(found: Estimate, layout_sd: float, threshold: float) -> bool:
    """Two builds of one source may differ by this much in every interpreter, so no replica can tell."""
    return threshold < abs(found.ratio) <= layout_sd


def is_too_near(replicas: Sequence[Replica], found: Estimate, threshold: float) -> bool:
    """Whether more replicas would only refine a change that lies just within the threshold."""
    return (
        has_enough(replicas) and abs(found.ratio) <= threshold and found.half_width(MISS) <= NEAR * threshold
    )


def has_likely_changed(found: Estimate, threshold: float) -> bool:
    return abs(found.ratio) > threshold and abs(found.ratio) - 2 * found.error > threshold / 2


def replicas_needed(count: int, found: Estimate, threshold: float) -> int:
    """How many more would decide it, if the truth is a little further from the threshold than it seems."""
    size = abs(found.ratio)
    room = (size - threshold / 2 if size > threshold else threshold - size) + found.error / 2
    return max(1, math.ceil(count * ((found.half_width(MISS) / room) ** 2 - 1)))


def resolvable(visit_sd: float, layout_sd: float, replicas: int) -> float | None:
    """The threshold, as a fraction, at which about two in three unchanged cases are by then `same`."""
    if replicas < MIN_REPLICAS:
        return None
    replicas = min(replicas, MAX_REPLICAS)
    interpreters = max(MIN_INTERPRETERS, replicas / REPLICAS_PER_INTERPRETER)
    kept = replicas * (1 - 2 * paired.TRIMMED_VISITS)
    by_visits = (visit_sd**2 + paired.VISIT_SD**2 / kept) / kept, kept
    by_interpreters = (paired.INTERPRETER_SD**2 + layout_sd**2 / interpreters) / interpreters, interpreters
    expected = paired.combined(0, by_visits, by_interpreters)
    return math.expm1(expected.half_width(MISS) + expected.error)
