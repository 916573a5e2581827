"""Tells a kernel's own slow calls from the machine's, in a row of short blocks.

A shared machine slows blocks by no more than about two, or takes the core away, which the worker
sees. A kernel that now and then flushes a cache or grows a buffer has blocks that stand out further.
"""

from collections.abc import Iterator, Sequence
from statistics import median, median_low

from bench.records import Block

MACHINE_FACTOR = 2  # the most that a neighbour in the core or its caches slows a block...
PREEMPTED_FACTOR = 5  # ...or that emptied caches do, after another program has had the core
MIN_SHARE = 0.03  # of the time, beyond those factors; interrupts seldom reach half of this


def has_slow_calls(blocks: Sequence[Block]) -> bool:
    beyond_noise = sum(own - limit for own, _, limit in _slow_blocks(blocks))
    return beyond_noise >= MIN_SHARE * (sum(block.own_ns for block in blocks) - beyond_noise)


def slow_share(blocks: Sequence[Block]) -> float:
    """What the slow blocks add to the time, as a fraction of the rest."""
    added = sum(own - usual for own, usual, _ in _slow_blocks(blocks))
    return added / (sum(block.own_ns for block in blocks) - added)


def _slow_blocks(blocks: Sequence[Block]) -> Iterator[tuple[float, float, float]]:
    """Each one's time, that of its neighbours, and the most that noise explains."""
    times = [block.own_ns for block in blocks]
    ceiling = MACHINE_FACTOR * median(times)
    for at, block in enumerate(blocks):
        usual = min(median_low([*times[max(at - 2, 0) : at], *times[at + 1 : at + 3]] or times), ceiling)
        if block.own_ns > (limit := usual * (PREEMPTED_FACTOR if block.was_preempted else MACHINE_FACTOR)):
            yield block.own_ns, usual, limit
