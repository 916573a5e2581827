"""What every request about a case shares: its loaded code, its inputs, and the judge of its outputs."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from time import perf_counter_ns
from typing import Any

import torch

from bench import wording
from bench.catalog.backends import backend_of
from bench.catalog.dtypes import BYTES
from bench.catalog.memory_cost import input_bytes, memory_needed, require_memory
from bench.catalog.ops import OPS
from bench.catalog.support import layout_of, unsupported_reason
from bench.catalog.tensor_specs import SPARSE_LAYOUTS
from bench.catalog.variations import MAKING_INPUTS
from bench.records import Case, CaseFailure, Evidence, LoadedFile
from bench.serialisation import Json
from bench.worker.gate.answers.reference_cache import References
from bench.worker.gate.checking.checks import CheckOptions
from bench.worker.gate.comparing.judge import Judge
from bench.worker.gate.reference import Reference
from bench.worker.handlers import VisitContext
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Draw, Inputs
from bench.worker.inputs.operator_domains import Domain
from bench.worker.inputs.problem_inputs import ProblemInputs
from bench.worker.kernels.build_cache import BuildCache
from bench.worker.kernels.cpp_extensions import load_extensions
from bench.worker.kernels.loaded_files import LoadedFiles
from bench.worker.kernels.models.loading import seed_everything
from bench.worker.kernels.programs import program_for
from bench.worker.kernels.programs.custom import CustomOp
from bench.worker.kernels.programs.model import Model
from bench.worker.kernels.programs.problem import problem_inputs, with_final_sizes
from bench.worker.kernels.triton_tuning import following_autotuner
from bench.worker.kernels.user_code import importable, versions
from bench.worker.kernels.users_builds import USERS_BUILDS
from bench.worker.measure import profiling
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.clocks import EventClock, clock_for
from bench.worker.measure.cold_cache import InputCopies, l2_flush, last_level_cache
from bench.worker.measure.cuda_graphs import GraphTimer
from bench.worker.placement import devices
from bench.worker.placement.backward_pass import Backward, drawn_seeds, with_seeds
from bench.worker.placement.modes import mode_for
from bench.worker.placement.prepared_call import Forward, PreparedCall
from bench.worker.placement.switches import asks_for_tf32, switched
from bench.worker.process.build_info import features
from bench.worker.process.channel import Channel
from bench.worker.process.error_messages import describe
from bench.worker.process.thread_affinity import ThreadAffinity


class CaseContext(VisitContext):
    def __init__(
        self, case: Case, resources: Json, channel: Channel, scratch: Path, settings: ExitStack
    ) -> None:
        """`resources` has the case's memory limit, and the place of this build's compiled libraries."""
        self.case, self._channel, self.settings = case, channel, settings
        self.workload = OPS[case.op].workload(case.params)
        self.backend, self.mode = backend_of(case), mode_for(case)
        self._memory_bytes = resources["memory_bytes"]
        self._has_own_process: bool = resources["own_process"]
        self.on_cuda = devices.kind_of(self.device) == "cuda"
        compiling = partial(channel.slow_step, "compiling its sources")
        builds = BuildCache(
            Path(resources["libraries"]), resources["build"], scratch, case.code.root, compiling
        )
        USERS_BUILDS.take_through(builds)
        self._load_extensions = partial(load_extensions, builds, channel)
        self._cache = Cache(scratch / "cache" if resources.get("shares", True) else None)
        code = case.code
        has_users_code = code.call or code.setup or code.imports or code.sources or code.library
        self._loaded = LoadedFiles(code.root, scratch, self._cache) if has_users_code else None
        self.has_wider_rivals = case.mixed_dtypes and BYTES[case.dtype] < BYTES["float32"]
        self.scratch = scratch
        self.data = scratch / "data"  # the raw arrays of data files
        self.domain = Domain.of(case, self.device, self._cache)
        self.inputs: Inputs | ProblemInputs
        self.inputs = Inputs(self.workload, case.dtype, self._cache, self.data, self.domain)

    @property
    def device(self) -> str:
        return self.backend.device

    @property
    def evidence(self) -> Evidence:
        """A later visit adds nothing to the record of loaded files."""
        return replace(super().evidence, loaded=self.loaded_files() if self.is_first_visit else ())

    def step(self, doing: str, may_be_slow: bool = False) -> None:
        self._channel.step(doing, may_be_slow)

    def loaded_files(self) -> tuple[LoadedFile, ...]:
        return self._loaded.record() if self._loaded else ()

    def load(self, declared: bool = True, second_order: bool = False, early: bool = False) -> None:
        """Refuses what cannot run here, and loads the code of what can.

        Without `declared`, the case is tried whatever the catalog says, which is how the catalog is tested.
        With `second_order`, its gradients are the function whose backward pass is checked.
        With `early`, a reference from another file than the kernel's runs before that is imported.
        """
        case, device = self.case, self.device
        if second_order:  # its outputs are then the gradients
            self.workload = replace(self.workload, output=None)
        self.step("loading its code")
        if case.code.call or case.code.reference:
            seed_everything(cpu_only=device == "cpu")  # for a table that a file draws when it is imported
        self.settings.enter_context(devices.made_current(device))  # for tensors that its imports make
        self.settings.enter_context(importable(case.code))
        self.settings.enter_context(devices.made_current(device))  # if it is one that they have added
        if case.op == "problem" and not devices.unavailable_reason(device):  # only its file knows its inputs
            self.step("loading its code", may_be_slow="shrink" in case.params)
            case, shrinking = with_final_sizes(case, self._cache)
            self.observed = replace(self.observed, notes=tuple(shrinking))
            self.step(MAKING_INPUTS, may_be_slow=True)
            self.inputs = problem_inputs(case, self._cache, self._memory_bytes)
            self.step("loading its code")
            case = self.case = replace(case, params=case.params | {"args": self.inputs.args})
            self.workload = OPS[case.op].workload(case.params)
        if why := devices.unavailable_reason(device) or (
            declared and unsupported_reason(case, self.workload, features())
        ):
            raise CaseFailure("unsupported", why)
        self.check_memory()
        self._cache.reserve(memory_needed(case, self.workload))
        notes = [*self.observed.notes, *self._load_extensions(case.code, case.threads)]
        self.program = program_for(
            case, self.workload, self.step, second_order, self._cache, self._memory_bytes, self.data
        )
        if early and str(case.code.reference).rpartition(":")[0] != str(case.code.call).rpartition(":")[0]:
            with switched(self.backend.switches), torch.set_grad_enabled(case.pass_ == "backward"):
                self._compute_early()
            self.step("loading its code")
        self.kernel = self.program.load()
        self.observed = Evidence(device=devices.device_name(device), extensions=versions(case.code))
        self.judge = Judge(self.program.origin, self.references, case.tolerance)
        self.judge.notes += notes + self.mode.load_ops(self._load_extensions)
        self.settings.enter_context(following_autotuner(self.step, self.judge.notes))

    @cached_property
    def references(self) -> References:
        require_room = partial(self.check_memory, in_slices=False)
        return References(self.case, self.workload, self.program, self._cache, require_room)

    def _compute_early(self, draw: Draw | None = None) -> None:
        """The first reference, before the kernel can change what it reads. Errors come up later."""
        code, program = self.case.code, self.program
        if not isinstance(program, CustomOp) or code.reference in (None, code.call):
            return
        with suppress(Exception):
            if not draw:
                program.load_reference()
            self.step("the check", may_be_slow=True)
            draw = draw or self.inputs.draw()
            if self.case.pass_ == "backward":
                outputs = self.references.output_forms(program.forward_solver(), draw)
                draw = with_seeds(draw, drawn_seeds(draw, outputs, self._cache))
            self.references.compute_early(draw, self.device)

    def load_inputs(self, **options: Any) -> Draw:
        """`load` takes the options. The inputs are made on one thread, before the case's settings apply."""
        self.load(**options)
        self.step(MAKING_INPUTS, may_be_slow=True)
        torch.set_num_threads(1)
        draw = self.inputs.draw()
        if self.on_cuda and not self.backend.tf32 and asks_for_tf32():
            self.judge.notes.append("its code turns TF32 on, and this backend turns it off: see cuda_tf32")
        self.settings.enter_context(switched(self.backend.switches))
        self.settings.enter_context(torch.set_grad_enabled(self.case.pass_ == "backward"))
        torch.set_num_threads(self.case.threads)
        return draw

    def enter(self, **options: Any) -> Callable[[], CallTimer] | None:
        draw = self.load_inputs(early=self.is_first_visit and not self.case.raises, **options)
        if self.case.raises:
            self._expect_error(draw, self.case.raises)
            return None
        if self.is_first_visit:
            self._compute_early(draw)
        return partial(self.prepare, draw)

    def check_memory(self, in_slices: bool = True) -> None:
        """Until its reference has been tried, a case is taken to be one that can be checked in slices."""
        require_memory(self.case, memory_needed(self.case, self.workload, in_slices), self._memory_bytes)

    def count_cost(self, timer: CallTimer) -> None:
        """Unless that is declared. A reference's zeros would count as work."""
        case, operands = self.case, self.workload.operands.values()
        is_backward = case.pass_ == "backward"
        is_declared = self.workload.output is not None and not is_backward
        is_sparse = any(each.spec.sparse or layout_of(each, case) in SPARSE_LAYOUTS for each in operands)
        if not (is_declared or is_sparse) and None in (case.flops, case.bytes):
            self.step("counting its operations", may_be_slow=True)
            flops, moved = self.references.cost(timer.call.draw, self.workload, is_backward)
            self.observed = replace(self.observed, counted_flops=flops, counted_bytes=moved)

    def unrounded_reference(self, timer: CallTimer) -> Reference:
        self.step("the check", may_be_slow=True)
        case = replace(self.case, dtype="float32", code=replace(self.case.code, judged_by=None))
        program = program_for(case, self.workload, self.step, False, self._cache, self._memory_bytes)
        program.load()
        domain = Domain.of(case, self.device, self._cache)
        draw = Inputs(self.workload, case.dtype, self._cache, self.data, domain).draw()
        # A backward call's incoming gradients
        seeds = {n: t.float() for n, t in timer.call.draw.values.items() if n not in draw.values}
        draw = replace(
            draw, values=draw.values | seeds, key=draw.key | ({"": self.case.dtype} if seeds else {})
        )
        return References(case, self.workload, program, self._cache).on(draw, may_slice=False).first

    def prepare(self, draw: Draw) -> CallTimer:
        case = self.case
        # Scripting and compiling are slow, but with the user's code in them they may also hang.
        self.step("preparing it", may_be_slow=self.mode.spec.compiles or not case.code.call)
        start = perf_counter_ns()
        prepared_call: PreparedCall
        prepared_call = forward = Forward(case, self.workload, self.program, self.kernel, draw)
        devices.synchroniser(self.device)()
        self.observed = replace(self.observed, prepare_ns=perf_counter_ns() - start)
        if case.pass_ == "backward":
            self.step("the forward call", may_be_slow=not case.code.call)
            prepared_call = Backward(forward, self.workload, self.references.kinks, self._cache)
        if self.mode.spec.replays_graph:
            return GraphTimer(prepared_call, EventClock(self.device))
        return CallTimer(prepared_call, clock_for(self.device), case.cold and not self.on_cuda)

    def check_options(self) -> CheckOptions:
        program = self.program
        shape = self.workload.output
        return CheckOptions(
            self.inputs.draw,
            self.device,
            self.case.threads,
            output_bytes=None if shape is None else math.prod(shape) * BYTES[self.case.dtype],
            users_code=bool(self.case.code.call),
            may_use_cores=self.is_first_visit,
            compiles=self.mode.spec.compiles,
            step=self.step,
            whole_domain=self.case.whole_domain,
            domain=self.domain,
            weights=program.other_weights() if isinstance(program, Model) else None,
            locate_failure=program.locating_failure if isinstance(program, Model) else nullcontext,
        )

    def stages(self, timer: CallTimer) -> Iterable[tuple[str, Any]] | None:
        return None if self.mode.spec.timed else self.mode.stages(timer.call.kernel, self.case.op == "model")

    def prepare_timing(self, timer: CallTimer) -> None:
        """Makes a cold case's inputs cold."""
        if not self.case.cold:
            return
        call = timer.call
        if self.on_cuda:
            timer.flush = l2_flush(self.device)
            return
        assert isinstance(call, Forward | Backward)
        self.step("copying its inputs", may_be_slow=True)
        cache_bytes, notes = last_level_cache(self.device), self.judge.notes
        size = input_bytes(self.case, self.workload, call.renewable)
        timer.copies = InputCopies(call.copy, size, cache_bytes)
        if not timer.copies.outgrows_cache:
            notes.append(f"its inputs are too small to fill a cache of {wording.memory(cache_bytes)}")
        if len(call.renewable) < len(self.workload.operands):
            notes.append("only its arguments are cold: the module holds one copy of its weights")

    def cores_for_a_turn(self) -> AbstractContextManager[None]:
        """Other processes use the cores between turns."""
        return self._affinity.freed()

    def profile(self, timer: CallTimer) -> profiling.CallTrace | None:
        trace = super().profile(timer)
        if trace and self.on_cuda and self._has_own_process:  # no later case is timed in it
            timer.restore()
            trace = trace._replace(kernels=trace.kernels + profiling.cuda_kernels(timer.call_directly))
        if trace and (note := self.backend.served_by_another(trace.kernels)):
            self.judge.notes.append(note)
        return trace

    @cached_property
    def _affinity(self) -> ThreadAffinity:
        return ThreadAffinity()

    def _expect_error(self, draw: Draw, pattern: str) -> None:
        try:
            timer = self.prepare(draw)
            self.step("its first call")
            timer.once()
        except CaseFailure:
            raise
        except Exception as error:
            if not any(re.search(pattern, text) for text in (str(error), f"{type(error).__name__}: {error}")):
                raise CaseFailure("error", f"{describe(error)}, which does not match {pattern!r}") from error
        else:
            raise CaseFailure("wrong", f"it should raise an error that matches {pattern!r}, and it returned")
