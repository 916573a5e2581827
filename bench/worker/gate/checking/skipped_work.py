"""Finds a kernel that is right whenever it is checked, but does less work in the timed loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter_ns, thread_time_ns

import torch

from bench import wording
from bench.records import CaseFailure
from bench.worker.measure import profiling
from bench.worker.measure.call_timer import CallTimer

COUNTED_CALLS = 8  # in a row, whose operators are counted; 2 for a kernel that fills a block alone
COUNT_TRIES = 3  # each must show fewer operators, so that periodic housekeeping is not mistaken for work
TIME_TRIES = 12  # each must be slow, so noise would have to hit all of them
SLOWER_FACTOR = 4.0  # more than a trained branch predictor, or a busy machine, explains
SLACK_NS = 50_000  # and more than they add to a short call
WAKE_UP_NS = 200_000  # besides, where threads or a device have to wake up
# Pauses before a call, each with what it may add: on a shared core, other programs then empty the caches.
PAUSES_NS = (200_000, 100_000), (5_000_000, 3_000_000)
MAX_REPEAT_NS = 100_000_000  # of calls on the same values, to reach the state that the timed calls had
_ADVICE = "Move one-time work to `setup`"


@dataclass(frozen=True)
class SkipCheck:
    """Compares calls on new values with repeated calls: by the operators that they run, and by their time."""

    timer: CallTimer
    load: Callable[[int], None]  # writes the nth values into the first input, and the same into the others
    numbers: Iterator[int]  # of values that the kernel has not seen
    is_single_threaded: bool  # and on the CPU

    def repeated_operators(self, in_last_call: int | None = None) -> float:
        """The operators that one call runs, in a row of calls such as the timed loop makes."""
        calls = min(COUNTED_CALLS, max(self.timer.calls_per_block, 1 if self.timer.changed else 2))
        counted = [in_last_call] if in_last_call and calls == 2 and not self.timer.changed else []
        self.timer.restore()
        operators = profiling.count_operators(lambda: self.timer.repeat(calls - len(counted), restore=False))[
            0
        ]
        return (operators + sum(counted)) / calls

    def operators_of_one_call(self) -> int:
        self.timer.restore()
        return profiling.count_operators(lambda: self.timer.repeat(1, restore=False))[0]

    def require_same_operators(self) -> None:
        for _ in range(COUNT_TRIES):
            self.load(next(self.numbers))
            on_new = self.operators_of_one_call()
            self._repeat_as_timed()
            if (on_repeated := self.repeated_operators()) >= on_new:
                return
        raise CaseFailure(
            "wrong",
            f"the kernel caches its results, or skips work in the timed loop: it runs {on_new} operators on "
            f"new values, and {on_repeated:.3g} a call when it is called again and again. {_ADVICE}",
        )

    def is_slow(self, call_ns: float) -> bool:
        return self._is_slower(call_ns, self.timer.fastest_ns)

    def require_timed_speed(self, on_new_ns: float) -> None:
        """`on_new_ns` is the time of one call on new values, which is usually enough to tell."""
        finding = self._lasting_finding() if self.is_slow(on_new_ns) else None
        if finding and (threads := torch.get_num_threads()) > 1:
            torch.set_num_threads(1)  # on a busy machine, a pool can stall every time that it wakes
            try:
                finding = self._lasting_finding()
            finally:
                torch.set_num_threads(threads)
        if finding:
            raise CaseFailure("wrong", finding)

    def _lasting_finding(self) -> str | None:
        for _ in range(TIME_TRIES):
            if not (finding := self._compare_times(next(self.numbers))):
                break
        return finding

    def _compare_times(self, number: int) -> str | None:
        """Each pair of times differs in one thing only, so a stalled thread pool is as likely in either."""
        timer = self.timer
        self.load(number)  # makes the values, which takes longer than loading them again
        self.load(0)
        self._repeat_as_timed()
        self.load(number)
        on_new = timer.once()[0]
        repeated, cpu_ns = self._repeat_as_timed()
        self.load(number)
        on_same = timer.once()[0]

        shown = wording.duration
        if self._is_slower(on_new, on_same):
            times = f"a call takes {shown(on_new)} on new values, and {shown(on_same)} on repeated values"
            return f"the kernel caches its results: {times}. {_ADVICE}"
        calls = math.ceil(timer.calls_per_block * min(1, timer.fastest_ns / repeated))  # as long as a block
        for pause_ns, cold_start_ns in PAUSES_NS:
            timer.repeat(2)
            unpaused = timer.repeat(calls)[0] / calls
            end = perf_counter_ns() + pause_ns
            while perf_counter_ns() < end:  # a pause that keeps the core, and touches no memory
                continue
            if self._is_slower(paused := timer.once()[0], unpaused + timer.clock.overhead_ns, cold_start_ns):
                times = f"a call takes {shown(paused)} after a pause, and {shown(unpaused)} with none"
                return f"the kernel skips work in the timed loop: {times}"
        # By the CPU's time, which other programs do not add to.
        if self.is_single_threaded and min(cpu_ns, repeated) > SLOWER_FACTOR * timer.fastest_ns:
            times = (
                f"a call took {shown(timer.fastest_ns)} then, and takes {shown(repeated)} on any new values"
            )
            return f"the kernel skipped work in the timed loop: {times}"
        return None

    def _repeat_as_timed(self) -> tuple[float, float]:
        """Calls for as long as the timed loop did. Gives a call's best time, and its mean time on the CPU."""
        timer, spent, calls, fastest = self.timer, 0, 0, math.inf
        start = thread_time_ns()
        while not calls or spent < min(timer.total_ns, MAX_REPEAT_NS):
            count = min(calls + 1, timer.calls_per_block)  # growing, in case the calls are slow now
            elapsed = timer.repeat(count)[0]
            spent, calls, fastest = spent + elapsed, calls + count, min(fastest, elapsed / count)
        return fastest, (thread_time_ns() - start) / calls

    def _is_slower(self, slow_ns: float, fast_ns: float, slack_ns: float = SLACK_NS) -> bool:
        slack = slack_ns + (0 if self.is_single_threaded else WAKE_UP_NS)
        return slow_ns > SLOWER_FACTOR * fast_ns and slow_ns > fast_ns + slack
