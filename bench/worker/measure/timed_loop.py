"""The timed loop, and the calibration of its block length."""

import gc
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from typing import Any

import torch

from bench.worker.measure.clocks import Clock

BLOCK_NS = 1_000_000  # long beside the clock's own cost, and short enough to fall between interruptions
CLOCK_SHARE = 0.01  # of a block: the most that reading the clock and waiting for a device should take
WARM_UP_NS = 1_000_000  # for caches, branch predictors and the allocator to settle
MAX_GROWTH = 100  # of a block from one try to the next, in case the last was misread

# The last call stands apart so that its output is kept, and no other's: holding one output while the
# next is made would double the memory that the op moves through.
_LOOP = """
def loop(kernel, _rows, _calls):
    ({variables}) = _rows[0]
    _turns = {turns}
    _started = _start()
    for {each_turn} in _turns:
        {statement}
    {last_turn}
    _output = {statement}
    return _stop(_started), _output
"""

Loop = Callable[[Callable[..., Any], Sequence[Mapping[str, Any]], int], tuple[int, Any]]
BlockTimer = Callable[[int], int]  # from a number of calls to the nanoseconds that they took


def compile_loop(statement: str, variables: Sequence[str], clock: Clock, rotate: bool = False) -> Loop:
    """`loop(kernel, sets, calls)` gives the nanoseconds that the calls took, and the last one's output.

    `sets` holds the values of the variables: one set for all calls, or with `rotate` one for each.
    """
    names = "".join(f"{name}, " for name in variables)
    text = _LOOP.format(
        statement=statement,
        variables=names,
        turns="_rows[:-1]" if rotate else "_repeat(None, _calls - 1)",
        each_turn=f"({names})" if rotate else "_",
        last_turn=f"({names}) = _rows[-1]" if rotate else "",
    )
    namespace: dict[str, Any] = {
        "torch": torch,
        "_repeat": repeat,
        "_start": clock.start,
        "_stop": clock.stop,
    }
    exec(compile(text, "<loop>", "exec"), namespace)

    def loop(kernel: Callable[..., Any], sets: Sequence[Mapping[str, Any]], calls: int) -> tuple[int, Any]:
        rows = [tuple(values[name] for name in variables) for values in sets]
        collecting = gc.isenabled()
        gc.disable()
        try:
            elapsed, output = namespace["loop"](kernel, rows, calls)
        finally:
            if collecting:
                gc.enable()
        return elapsed, output

    return loop


def calibrate(
    block: BlockTimer, block_ns: float = BLOCK_NS, most: int = sys.maxsize, call_ns: float = math.inf
) -> int:
    """Warms up, and gives the number of calls that fill a block, or `most` if that is fewer.

    `call_ns` is the time of a call, if an earlier visit has found it.
    """
    # A new process's first call starts its threads and faults in its pages, so it tells nothing of the rest.
    block(1)
    if max(block_ns, WARM_UP_NS) <= call_ns < math.inf:
        return 1
    calls, spent, fastest = 1, 0, call_ns
    while True:
        elapsed = max(block(calls), 1)
        spent += elapsed
        fastest = min(fastest, elapsed / calls)
        wanted = min(math.ceil(block_ns / fastest), most)
        if spent >= WARM_UP_NS and wanted <= 2 * calls:
            return wanted
        calls = min(wanted, calls * MAX_GROWTH)
