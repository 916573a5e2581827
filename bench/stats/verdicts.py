"""When the evidence is enough for a verdict, and which cases should get more. Ratios are logarithms."""

import math
from collections.abc import Collection, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from bench.records import Outcome
from bench.stats.paired import FEWEST_REPLICAS, MOST_REPLICAS, Estimate, Replica

FALSE_DISCOVERY_RATE = 0.05  # of a suite's alerts, the share that may be changes within the threshold
CONFIRMING_REPLICAS = 2  # so that no single pair of processes confirms an alert
ROUGH_REPLICAS = 8  # until then, one odd replica can make a case seem many times dearer than it is
SATING_REPLICAS = 3  # from one pair of interpreters, for a case whose doubt lies mostly in their bias
PATIENCE_REPLICAS = 20  # before a case is given up: until then, the estimate of its needs is too rough


def beside_threshold(ratio: float, reach: float, threshold: float) -> Outcome:
    """Where an interval lies."""
    if abs(ratio) - reach > threshold:
        return "slower" if ratio > 0 else "faster"
    return "same" if abs(ratio) + reach <= threshold else "inconclusive"


def discovery_cutoff(doubts: Collection[float], cases: int) -> float:
    """Benjamini and Hochberg's: the largest p-value that counts as a discovery among so many cases."""
    allowed = (FALSE_DISCOVERY_RATE * rank / cases for rank in range(1, cases + 1))
    passing = [most for doubt, most in zip(sorted(doubts), allowed, strict=False) if doubt <= most]
    return max(passing, default=0.0)


def confirmed(replicas: Sequence[Replica], threshold: float) -> bool:
    """Whether earlier interpreters showed a change past the threshold, and the newest show it again."""
    newest = replicas[-CONFIRMING_REPLICAS].generation
    before = [replica.ratio for replica in replicas if replica.generation < newest]
    again = [replica.ratio for replica in replicas if replica.generation >= newest]
    sign = math.copysign(1, median(again))
    return bool(before) and min(sign * median(before), sign * median(again)) > threshold


def decide(replicas: Sequence[Replica], found: Estimate, threshold: float, cutoff: float) -> Outcome:
    if len(replicas) < FEWEST_REPLICAS or replicas[0].generation == replicas[-1].generation:
        return "inconclusive"
    outcome = beside_threshold(found.ratio, found.reach, threshold)
    if outcome == "same" or (found.doubt(threshold) <= cutoff and confirmed(replicas, threshold)):
        return outcome
    return "inconclusive"


def replicas_needed(count: int, found: Estimate, threshold: float) -> int:
    """How many more would clear the threshold, if the truth is a little further from it than it seems."""
    room = abs(abs(found.ratio) - threshold) + found.error / 2
    return max(1, math.ceil(count * ((found.reach / room) ** 2 - 1)))


def sated(replicas: Sequence[Replica], found: Estimate, generation: int) -> bool:
    """Whether these interpreters have little more to tell of the case."""
    return found.shared > 1 / 2 and sum(each.generation == generation for each in replicas) >= SATING_REPLICAS


def hopeless(count: int, needed: int) -> bool:
    return count >= MOST_REPLICAS or (count >= PATIENCE_REPLICAS and count + needed > MOST_REPLICAS)


class Claim(NamedTuple):
    """An open case's claim on the time that is left."""

    suspect: bool  # whether it seems to have changed
    cost_s: float  # of settling it


def worth_serving(claims: Mapping[str, Claim], left_s: float) -> set[str]:
    """The cases that the time can settle: those that seem changed first, and then the cheapest."""
    chosen = set()
    for name in sorted(claims, key=lambda name: (not claims[name].suspect, claims[name].cost_s)):
        if claims[name].cost_s <= left_s:
            chosen.add(name)
            left_s -= claims[name].cost_s
    # Costs are guesses, so time that seems too short for anything is still worth spending.
    return chosen or set(claims)
