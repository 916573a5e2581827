"""The visit that gates a case, in a process of its own, and learns what its timing needs to know."""

import math
from dataclasses import replace
from typing import Any

from bench.records import Case, GateResult
from bench.runner.hardware import machine
from bench.runner.processes.holders import HeldCase, Holder
from bench.runner.visits.turns import BLOCK_NS, blocks_of
from bench.runner.visits.visit import Side, SideProcesses
from bench.stats.slow_calls import has_slow_calls

# The search for slow calls makes the first of these numbers of calls that fits in the time, and so meets
# twice a call that is slow once in half as many. torch's own kernels seldom have any, and meet it once.
SEARCH_CALLS, MAX_SEARCH_NS = (200, 20), 500_000_000
MIN_SEARCH_NS = 10_000_000  # quicker calls are made for this long, which shows rarer slow ones
SEARCH_BLOCK_NS = 50_000  # few other calls dilute a slow one, and an interrupt is shorter


def gate_case(
    worker: Holder, case: Case, allow_unchecked: bool = False, to_time: bool = False, **options: Any
) -> GateResult:
    """`options` are those of `CaseProcess.open`."""
    call_ns, mean_calls = 0.0, 0
    with (
        machine.least_used(case.threads) as cores,
        SideProcesses([Side(worker, case, cores=cores)]) as processes,
    ):
        processes.prepare(allow_unchecked=allow_unchecked, **options)
        for process in list(processes.running.values()):
            with processes.dropping_on_failure(0):
                _, call_ns = process.ask("warm_up", block_ns=BLOCK_NS)
                mean_calls = _calls_for_a_mean(process, call_ns, case.code.is_torchs) if to_time else 0
        processes.pin(lambda side: side.cores)  # a turn leaves each thread on one core
        processes.finish()
    gate = processes.gates[0]
    return gate if processes.failed else replace(gate, call_ns=call_ns, mean_calls=mean_calls)


def _calls_for_a_mean(process: HeldCase, call_ns: float, is_torchs: bool) -> int:
    """Over which a mean holds the kernel's rare slow calls; 0 if it shows none."""
    if not (calls := next((each for each in SEARCH_CALLS if each * call_ns <= MAX_SEARCH_NS), 0)):
        return 0
    size = 1 if call_ns >= BLOCK_NS else process.ask("warm_up", block_ns=SEARCH_BLOCK_NS, call_ns=call_ns)[0]
    blocks = math.ceil(max(calls, MIN_SEARCH_NS / call_ns) / size)
    blocks = min(max(blocks, min(SEARCH_CALLS)), max(SEARCH_CALLS))

    def shows_some(blocks: int) -> bool:
        return has_slow_calls(blocks_of(process, size, blocks))

    # The machine's slow calls seldom come again. A kernel's random ones may miss one search.
    has_some = shows_some(blocks // (1 + is_torchs)) and (shows_some(blocks) or shows_some(blocks))
    if call_ns < BLOCK_NS:  # the gate checks the last call of a block such as the timing will have
        process.ask("warm_up", block_ns=BLOCK_NS, call_ns=call_ns)
    return size * blocks * has_some
