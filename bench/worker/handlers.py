"""The requests of one visit to one case. Each public method handles the request of its name."""

import math
import re
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from time import monotonic

import torch

from bench import wording
from bench.catalog.dtypes import BYTES
from bench.catalog.memory_cost import input_bytes
from bench.records import Block, CaseFailure, Status
from bench.serialisation import Json
from bench.worker.case_context import CaseContext
from bench.worker.gate.checks import CheckOptions, Checks
from bench.worker.inputs.input_values import Draw
from bench.worker.kernels.programs.model import Model
from bench.worker.measure import instructions, profiling
from bench.worker.measure.call_profiler import CallProfiler
from bench.worker.measure.cold_cache import InputCopies, l2_flush, last_level_cache
from bench.worker.measure.gpu_clocks import GpuClocks
from bench.worker.measure.turns import Turns
from bench.worker.placement.backends.switches import asks_for_tf32, switched
from bench.worker.placement.backward_pass import Backward
from bench.worker.placement.prepared_call import Forward
from bench.worker.process.error_messages import describe
from bench.worker.process.heap import padded
from bench.worker.process.thread_affinity import ThreadAffinity

HEARTBEAT_S = 0.05  # between messages while timing: rare enough not to disturb, and below any useful timeout
NOTED_CLOCK_SHARE = 0.05  # of a block: as much as the smallest change that a comparison reports


class VisitHandlers:
    def __init__(self, context: CaseContext) -> None:
        self._context, self._case = context, context.case
        self._heartbeat_at = 0.0
        self._dispatches = 0
        self._affinity: ThreadAffinity | None = None
        self._profiler: CallProfiler | None = None

    def open(
        self,
        first_visit: bool = True,
        allow_unchecked: bool = False,
        checksum: str | None = None,
        padding: Sequence[int] = (),
        declared: bool = True,
        second_order: bool = False,
        repeats: int | None = None,
    ) -> Json:
        """Prepares the case and checks its first call. The reply says whether there is a call to time.

        With the `checksum` of an earlier visit's output, only the checks after the timing are made. Blocks
        of the sizes in `padding` are allocated around the inputs, which moves them and the outputs in memory.
        With `repeats`, so many more calls are checked and none is timed. `CaseContext.load` takes the rest.
        """
        context, timeable = self._context, False
        context.is_first_visit = first_visit
        context.load(declared, second_order)
        draw = self._enter_settings()
        if self._case.raises:
            self._expect_error(draw, self._case.raises)
            return {"timeable": False, "gate": context.gate_result()}
        self._padding = padded(padding[::2])
        self._timer = context.prepare(draw)
        self._padding += padded(padding[1::2])
        self._turns = Turns(self._timer, self._block, context.backend.device == "cpu")
        self._gpu_clocks = GpuClocks(context.backend.device)
        self._checks = Checks(self._timer, context.judge, self._check_options(), checksum)
        if context.mode.spec.timed:
            if checksum is None:
                self._checks.before_timing(allow_unchecked)
            self._checks.repeated_calls(repeats or 0)
            if (timeable := repeats is None) and self._case.cold:
                self._make_cold()
        else:
            self._checks.each_stage(context.mode.stages(self._timer.call.kernel, self._case.op == "model"))
        return {"timeable": timeable, "gate": context.gate_result()}

    def warm_up(self, block_ns: float, call_ns: float | None = None) -> tuple[int, float]:
        return self._turns.warm_up(block_ns, call_ns)

    def turn(self, calls: int, blocks: int = 1) -> list[Block]:
        """Others use the cores between turns."""
        self._affinity = self._affinity or ThreadAffinity()
        with self._affinity.freed():
            timed = self._turns.turn(calls, blocks)
        self._gpu_clocks.sample()
        return timed

    def sampled_turn(self, calls: int, span_ns: float) -> float:
        """As `turn`, for about this long and under the profiler. It gives the mean time of one call."""
        context, self._affinity = self._context, self._affinity or ThreadAffinity()
        self._profiler = self._profiler or CallProfiler(self._timer, context.backend.device, context.settings)
        with self._affinity.freed():
            return self._profiler.turn(self._block, calls, span_ns)

    def recording(self) -> Json:
        """What the sampled turns and a few traced calls have shown."""
        assert self._profiler and self._affinity
        self._context.step("a profiled call")
        with self._affinity.freed():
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
        checks = self._checks
        self._note_device_conditions()
        if self._context.is_first_visit:
            checks.after_timing(profile=self._profile)
            self._context.count_cost(self._timer.call.draw)
        else:
            checks.after_later_timing(self._turns.gate_ns)
        status: Status = "unchecked" if checks.unchecked else "ok"
        return self._context.gate_result(status, checks.unchecked, checks.checksum, self._dispatches)

    def _enter_settings(self) -> Draw:
        """Makes the inputs on one thread, and then applies the case's global settings."""
        context = self._context
        context.step("making its inputs", may_be_slow=True)
        torch.set_num_threads(1)
        draw = context.inputs.draw()
        if context.on_cuda and not context.backend.tf32 and asks_for_tf32():
            context.judge.notes.append("its code turns TF32 on, and this backend turns it off: see cuda_tf32")
        context.settings.enter_context(switched(context.backend.switches))
        context.settings.enter_context(torch.set_grad_enabled(self._case.pass_ == "backward"))
        torch.set_num_threads(self._case.threads)
        return draw

    def _check_options(self) -> CheckOptions:
        context, program = self._context, self._context.program
        shape = context.workload.output
        return CheckOptions(
            context.inputs.draw,
            context.backend.device,
            self._case.threads,
            output_bytes=None if shape is None else math.prod(shape) * BYTES[self._case.dtype],
            users_code=bool(self._case.code.call),
            may_use_cores=context.is_first_visit,
            compiles=context.mode.spec.compiles,
            step=context.step,
            locate_failure=program.locating_failure if isinstance(program, Model) else nullcontext,
        )

    def _expect_error(self, draw: Draw, pattern: str) -> None:
        try:
            timer = self._context.prepare(draw)
            self._context.step("its first call")
            timer.once()
        except CaseFailure:
            raise
        except Exception as error:
            if not any(re.search(pattern, text) for text in (str(error), f"{type(error).__name__}: {error}")):
                raise CaseFailure("error", f"{describe(error)}, which does not match {pattern!r}") from error
        else:
            raise CaseFailure("wrong", f"it should raise an error that matches {pattern!r}, and it returned")

    def _block(self, calls: int) -> int:
        if monotonic() - self._heartbeat_at > HEARTBEAT_S:
            self._context.step("the timed calls")
            self._heartbeat_at = monotonic()
        return self._timer.block(calls)

    def _make_cold(self) -> None:
        context, call = self._context, self._timer.call
        if context.on_cuda:
            self._timer.flush = l2_flush(context.backend.device)
            return
        assert isinstance(call, Forward | Backward)
        context.step("copying its inputs", may_be_slow=True)
        cache_bytes, notes = last_level_cache(context.backend.device), context.judge.notes
        size = input_bytes(self._case, context.workload, call.renewable)
        self._timer.copies = InputCopies(call.copy, size, cache_bytes)
        if not self._timer.copies.outgrows_cache:
            notes.append(f"its inputs are too small to fill a cache of {wording.memory(cache_bytes)}")
        if len(call.renewable) < len(context.workload.operands):
            notes.append("only its arguments are cold: the module holds one copy of its weights")

    def _note_device_conditions(self) -> None:
        context, timer = self._context, self._timer
        context.observed = self._gpu_clocks.added_to(context.observed)
        if reasons := context.observed.throttling:
            context.judge.notes.append(f"the GPU was throttled while it was timed: {', '.join(reasons)}")
        share = timer.clock.overhead_ns / max(timer.fastest_ns * timer.calls_per_block, 1)
        if share > NOTED_CLOCK_SHARE and context.backend.device != "cpu" and not timer.flush:
            context.judge.notes.append(
                "its blocks had to be short, so waiting for the device adds to its time"
            )

    def _profile(self) -> int:
        """Adds the kernels and the peak memory of one call to the evidence, and gives its operators."""
        context = self._context
        context.step("a profiled call")
        self._timer.restore()
        kernels, peak, self._dispatches, operators = profiling.profile(
            self._timer.call_directly, context.backend.device
        )
        if context.on_cuda and context.has_own_process:  # no later case is timed in it
            self._timer.restore()
            kernels += profiling.cuda_kernels(self._timer.call_directly)
        context.observed = replace(context.observed, kernels=kernels, peak_bytes=peak)
        if note := context.backend.served_by_another(kernels):
            context.judge.notes.append(note)
        return operators
