"""The requests of one visit to one call, in a worker or in the user's own process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import torch

from bench.records import Block, CaseFailure, Evidence, GateResult, Status
from bench.serialisation import Json, to_json
from bench.worker.gate.checking.checks import CheckOptions, Checks
from bench.worker.gate.comparing.judge import Judge
from bench.worker.gate.reference import Reference
from bench.worker.measure import instructions, profiling
from bench.worker.measure.call_profiler import CallProfiler
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.gpu_clocks import GpuClocks
from bench.worker.measure.turns import Turns
from bench.worker.process.code_pages import move_code
from bench.worker.process.heap import padded

HEARTBEAT_S = 0.05  # between messages while timing: rare enough not to disturb, and below any useful timeout
NOTED_CLOCK_SHARE = 0.05  # of a block: as much as the smallest change that a comparison reports


class VisitContext(ABC):
    """What is visited: a suite's case (`CaseContext`), or a call on the user's own tensors (`GatedCall`)."""

    observed = Evidence()  # all but the judge's part of it
    is_first_visit = True
    has_wider_rivals = False  # whether its row has the same inputs in a wider dtype
    judge: Judge  # once its code is loaded
    settings: ExitStack  # which the end of the visit undoes
    scratch: Path

    @property
    @abstractmethod
    def device(self) -> str: ...

    @abstractmethod
    def enter(self, **options: Any) -> Callable[[], CallTimer] | None:
        """Loads the code and draws the inputs. Gives what places them, unless nothing is left to check."""

    @abstractmethod
    def check_options(self) -> CheckOptions: ...

    @abstractmethod
    def count_cost(self, timer: CallTimer) -> None:
        """Adds the call's operations and bytes to the evidence."""

    def step(self, doing: str, may_be_slow: bool = False) -> None:  # noqa: B027
        """As `Channel.step`, if anyone is listening."""

    def stages(self, timer: CallTimer) -> Iterable[tuple[str, Any]] | None:
        """The kernels to check in place of one that is timed."""
        return None

    def prepare_timing(self, timer: CallTimer) -> None:  # noqa: B027
        """Called once the first call has passed."""

    def unrounded_reference(self, timer: CallTimer) -> Reference:
        """If it has wider rivals: the answer for the inputs as they were before they were narrowed."""
        raise NotImplementedError

    def cores_for_a_turn(self) -> AbstractContextManager[None]:
        return nullcontext()

    def profile(self, timer: CallTimer) -> profiling.CallTrace | None:
        """Of one more call."""
        if torch._C._autograd._profiler_enabled():  # the user's own, which cannot be nested
            return None
        self.step("a profiled call")
        timer.restore()
        return profiling.profile(timer.call_directly, self.device)

    @property
    def evidence(self) -> Evidence:
        judged = vars(self.judge.evidence) if hasattr(self, "judge") else {}
        found = {name: value for name, value in judged.items() if value not in (None, ())}
        return replace(self.observed, **found)

    def gate_result(
        self,
        status: Status = "ok",
        reason: str | None = None,
        checksum: str | None = None,
        dispatches: int = 0,
    ) -> Json:
        return to_json(GateResult(status, reason, self.evidence, checksum, dispatches))


class VisitHandlers:
    """Each public method handles the request of its name, and may raise CaseFailure."""

    def __init__(self, context: VisitContext) -> None:
        self._context = context
        self._heartbeat_at = 0.0
        self._dispatches = 0
        self._profiler: CallProfiler | None = None

    def open(
        self,
        first_visit: bool = True,
        allow_unchecked: bool = False,
        checksum: str | None = None,
        padding: Sequence[int] = (),
        **options: Any,
    ) -> Json:
        """Prepares the call and checks it once. The reply says whether there is a call to time.

        With the `checksum` of an earlier visit's output, only the checks after the timing are made. Blocks
        of the sizes in `padding` are allocated around the inputs, which moves them and the outputs in memory.
        The context takes the `options`.
        """
        context = self._context
        context.is_first_visit = first_visit
        if not (prepare := context.enter(**options)):
            return {"timeable": False, "gate": context.gate_result()}
        self._padding = padded(padding[::2])
        self._timer = prepare()
        self._padding += padded(padding[1::2])
        self._turns = Turns(self._timer, self._block, context.device == "cpu")
        self._gpu_clocks = GpuClocks(context.device)
        self._checks = Checks(self._timer, context.judge, context.check_options(), checksum)
        if (stages := context.stages(self._timer)) is not None:
            self._checks.each_stage(stages)
        else:
            if checksum is None:
                self._checks.before_timing(allow_unchecked)
            context.prepare_timing(self._timer)
        return {"timeable": stages is None, "gate": context.gate_result()}

    def warm_up(
        self, block_ns: float, call_ns: float | None = None, shared_code: Sequence[int] | None = None
    ) -> tuple[int, float]:
        """With `shared_code`, as in `TurnSettings`, the other code that the call has run is then moved."""
        warm = self._turns.warm_up(block_ns, call_ns)
        if shared_code is not None and self._context.device == "cpu":
            move_code(but_for=set(shared_code))
        return warm

    def turn(self, calls: int, blocks: int = 1) -> list[Block]:
        with self._context.cores_for_a_turn():
            timed = self._turns.turn(calls, blocks)
        self._gpu_clocks.sample()
        return timed

    def sampled_turn(self, calls: int, span_ns: float) -> float:
        """As `turn`, for about this long and under the profiler. It gives the mean time of one call."""
        context = self._context
        self._profiler = self._profiler or CallProfiler(self._timer, context.device, context.settings)
        with context.cores_for_a_turn():
            return self._profiler.turn(self._block, calls, span_ns)

    def recording(self) -> Json:
        """What the sampled turns and a few traced calls have shown."""
        assert self._profiler
        self._context.step("a profiled call")
        with self._context.cores_for_a_turn():
            return self._profiler.report()

    def count(self, under_valgrind: bool) -> tuple[float, str]:
        """The instructions of one call, and the instruction set that torch uses."""
        self._block(1)  # which starts its threads, and makes any code that it generates
        self._block(1)
        counter = instructions.Callgrind(self._context.scratch) if under_valgrind else instructions.Counters()
        with closing(counter):
            count = instructions.count_call(self._timer, self._block, counter)
        return count, torch.backends.cpu.get_cpu_capability()

    def confirm(self) -> Json:
        """The checks after the timing."""
        checks = self._checks
        self._note_device_conditions()
        if self._context.is_first_visit:
            checks.after_timing(profile=self._profile)
            self._context.count_cost(self._timer)
            if not checks.unchecked and self._context.has_wider_rivals:
                checks.restore_first_values()
                try:
                    checks.measure_accuracy(self._context.unrounded_reference(self._timer))
                except CaseFailure as failure:
                    note = f"its accuracy leaves out the rounding of its inputs: {failure.reason}"
                    self._context.judge.notes.append(note)
        else:
            checks.after_later_timing(self._turns.gate_ns)
        status: Status = "unchecked" if checks.unchecked else "ok"
        return self._context.gate_result(status, checks.unchecked, checks.checksum, self._dispatches)

    def last_elements_read(self) -> list[str]:
        return self._checks.last_elements_read()

    def restore(self) -> None:
        """Puts the first values back in the call's tensors, if it got as far as a call."""
        if hasattr(self, "_checks"):
            self._checks.restore_first_values()

    def _block(self, calls: int) -> int:
        if monotonic() - self._heartbeat_at > HEARTBEAT_S:
            self._context.step("the timed calls")
            self._heartbeat_at = monotonic()
        return self._timer.block(calls)

    def _note_device_conditions(self) -> None:
        context, timer = self._context, self._timer
        context.observed = self._gpu_clocks.added_to(context.observed)
        if reasons := context.observed.throttling:
            context.judge.notes.append(f"the GPU was throttled while it was timed: {', '.join(reasons)}")
        share = timer.clock.overhead_ns / max(timer.fastest_ns * timer.calls_per_block, 1)
        if share > NOTED_CLOCK_SHARE and context.device != "cpu" and not timer.flush:
            context.judge.notes.append(
                "its blocks had to be short, so waiting for the device adds to its time"
            )

    def _profile(self) -> int | None:
        """Adds the kernels and the peak memory of one call to the evidence, and gives its operators."""
        context = self._context
        if not (trace := context.profile(self._timer)):
            return None
        context.observed = replace(context.observed, kernels=trace.kernels, peak_bytes=trace.peak_bytes)
        self._dispatches = trace.dispatches
        return trace.operators
