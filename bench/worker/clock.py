"""The timed loop, and how long its blocks are."""

import gc
import math
from collections.abc import Callable, Collection
from itertools import repeat
from time import perf_counter_ns  # bound before any user's code runs, so patching `time` has no effect
from typing import Any

import torch

BLOCK_NS = 1_000_000  # long beside the clock's own cost, and short enough to fall between interruptions
WARM_UP_NS = 2_000_000  # for caches, branch predictors and the allocator to settle
FEWEST_BLOCKS = 3  # in a visit, so that one disturbed block does not decide it...
LONG_VISIT_NS = 500_000_000  # ...unless the blocks so far have taken this long
MOST_GROWTH = 100  # of a block from one try to the next, in case the last was misread

_LOOP = """
def loop(_calls, {variables}):
    _turns = _repeat(None, _calls - 1)
    _wait()
    _start = _now()
    for _ in _turns:
        {statement}
    _output = {statement}
    _wait()
    return _now() - _start, _output
"""

Loop = Callable[..., tuple[int, Any]]
Block = Callable[[int], int]  # from a number of calls to the nanoseconds that they took


def compile_loop(statement: str, variables: Collection[str], wait: Callable[[], object]) -> Loop:
    """`loop(calls, **variables)` gives the nanoseconds that they took, and the last one's output."""
    namespace = {"torch": torch, "_repeat": repeat, "_now": perf_counter_ns, "_wait": wait}
    exec(
        compile(_LOOP.format(statement=statement, variables=", ".join(variables)), "<loop>", "exec"),
        namespace,
    )
    inner: Any = namespace["loop"]

    def loop(calls: int, **values: Any) -> tuple[int, Any]:
        gc.disable()
        try:
            return inner(calls, **values)  # type: ignore[no-any-return]
        finally:
            gc.enable()

    return loop


def calibrate(block: Block, block_ns: float = BLOCK_NS, most_calls: float = math.inf) -> int:
    """Warms up, and gives the number of calls that fill a block."""
    calls, spent, fastest = 1, 0, math.inf
    while True:
        elapsed = max(block(calls), 1)
        spent += elapsed
        fastest = min(fastest, elapsed / calls)
        wanted = int(min(math.ceil(block_ns / fastest), most_calls))
        if spent >= WARM_UP_NS and wanted <= 2 * calls:
            return wanted
        calls = min(wanted, calls * MOST_GROWTH)


def sample(block: Block, calls: int, budget_ns: float) -> list[float]:
    """The time of a call in each of as many blocks as the budget allows."""
    times: list[int] = []
    spent = 0
    while spent < budget_ns or (len(times) < FEWEST_BLOCKS and spent < LONG_VISIT_NS):
        times.append(max(block(calls), 1))
        spent += times[-1]
    return [elapsed / calls for elapsed in times]
