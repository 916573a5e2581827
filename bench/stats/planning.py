"""What a number of replicas can be expected to settle."""

import math

from bench.stats.paired import FEWEST_REPLICAS, INTERPRETER_BIAS, MOST_REPLICAS, Estimate

REPLICAS_A_GENERATION = 3  # as in a suite of some twenty cases


def resolvable(spread: float, luck: float, replicas: int) -> float | None:
    """The threshold, as a fraction, at which about two in three unchanged cases are by then `same`."""
    if replicas < FEWEST_REPLICAS:
        return None
    replicas = min(replicas, MOST_REPLICAS)
    generations = max(2, replicas / REPLICAS_A_GENERATION)
    error = math.sqrt(spread**2 / replicas + (INTERPRETER_BIAS**2 + luck**2) / generations)
    return math.expm1(Estimate(0.0, error, replicas - 1, replicas).reach + error)
