"""What every request about a case shares: its loaded code, its inputs, and the judge of its outputs."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter_ns

from bench.catalog.backends import backend_of
from bench.catalog.memory_cost import memory_needed, require_memory
from bench.catalog.ops import OPS
from bench.catalog.support import layout_of, unsupported_reason
from bench.catalog.tensor_specs import SPARSE_LAYOUTS
from bench.records import Case, CaseFailure, Evidence, GateResult, LoadedFile, Status
from bench.serialisation import Json, to_json
from bench.worker.gate.judge import Judge
from bench.worker.gate.reference_cache import References
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Draw, Inputs
from bench.worker.inputs.problem_inputs import ProblemInputs
from bench.worker.kernels.build_cache import BuildCache
from bench.worker.kernels.cpp_extensions import Extensions
from bench.worker.kernels.loaded_files import LoadedFiles
from bench.worker.kernels.programs import program_for
from bench.worker.kernels.programs.problem import problem_inputs, with_final_sizes
from bench.worker.kernels.triton_tuning import following_autotuner
from bench.worker.kernels.user_code import importable, versions
from bench.worker.kernels.users_builds import USERS_BUILDS
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.clocks import EventClock, clock_for
from bench.worker.measure.cuda_graphs import GraphTimer
from bench.worker.placement import devices
from bench.worker.placement.backward_pass import Backward
from bench.worker.placement.modes import mode_for
from bench.worker.placement.prepared_call import Forward, PreparedCall
from bench.worker.process.build_info import features
from bench.worker.process.channel import Channel


class CaseContext:
    def __init__(
        self, case: Case, resources: Json, channel: Channel, scratch: Path, settings: ExitStack
    ) -> None:
        """`resources` has the case's memory limit, and the place of this build's compiled libraries."""
        self.case, self.step, self.settings = case, channel.step, settings
        self.workload = OPS[case.op].workload(case.params)
        self.backend, self.mode = backend_of(case), mode_for(case)
        self.observed = Evidence()  # all but the judge's part of it
        self._memory_bytes = resources["memory_bytes"]
        self.has_own_process: bool = resources["own_process"]
        self.on_cuda = devices.kind_of(self.backend.device) == "cuda"
        compiling = partial(channel.slow_step, "compiling its sources")
        builds = BuildCache(
            Path(resources["libraries"]), resources["build"], scratch, case.code.root, compiling
        )
        USERS_BUILDS.take_through(builds)
        self._extensions = Extensions(builds, channel)
        self._cache = Cache(scratch / "cache")
        code = case.code
        has_users_code = code.call or code.setup or code.imports or code.sources or code.library
        self._loaded = LoadedFiles(code.root, scratch, self._cache) if has_users_code else None
        self.is_first_visit = True  # a later one adds nothing to the record of loaded files
        self._judge: Judge | None = None
        self.scratch = scratch
        self.data = scratch / "data"  # the raw arrays of data files
        self.inputs: Inputs | ProblemInputs = Inputs(self.workload, case.dtype, self._cache, self.data)

    @property
    def judge(self) -> Judge:
        """The judge of this case's outputs. It exists only after `load`."""
        assert self._judge
        return self._judge

    def gate_result(
        self,
        status: Status = "ok",
        reason: str | None = None,
        checksum: str | None = None,
        dispatches: int = 0,
    ) -> Json:
        judged = self._judge.evidence if self._judge else Evidence()
        evidence = replace(
            self.observed, **{name: value for name, value in vars(judged).items() if value not in (None, ())}
        )
        if self.is_first_visit:
            evidence = replace(evidence, loaded=self.loaded_files())
        return to_json(GateResult(status, reason, evidence, checksum, dispatches))

    def loaded_files(self) -> tuple[LoadedFile, ...]:
        return self._loaded.record() if self._loaded else ()

    def load(self, declared: bool = True, second_order: bool = False) -> None:
        """Refuses what cannot run here, and loads the code of what can.

        Without `declared`, the case is tried whatever the catalog says, which is how the catalog is tested.
        With `second_order`, its gradients are the function whose backward pass is checked.
        """
        case, device = self.case, self.backend.device
        if second_order:  # its outputs are then the gradients
            self.workload = replace(self.workload, output=None)
        self.step("loading its code")
        self.settings.enter_context(devices.made_current(device))  # for tensors that its imports make
        self.settings.enter_context(importable(case.code))
        self.settings.enter_context(devices.made_current(device))  # if it is one that they have added
        if case.op == "problem" and not devices.unavailable_reason(device):  # only its file knows its inputs
            self.step("loading its code", may_be_slow="shrink" in case.params)
            case, shrinking = with_final_sizes(case, self._cache)
            self.observed = replace(self.observed, notes=tuple(shrinking))
            self.step("making its inputs", may_be_slow=True)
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
        notes = [*self.observed.notes, *self._extensions.load(case.code, case.threads)]
        self.program = program_for(
            case, self.workload, self.step, second_order, self._cache, self._memory_bytes
        )
        self._kernel = self.program.load()
        self.observed = Evidence(device=devices.device_name(device), extensions=versions(case.code))
        self._references = References(
            case, self.workload, self.program, self._cache, lambda: self.check_memory(in_slices=False)
        )
        self._judge = Judge(self.program.origin, self._references, case.tolerance)
        self._judge.notes += notes + self.mode.load_ops(self._extensions)
        self.settings.enter_context(following_autotuner(self.step, self._judge.notes))

    def check_memory(self, in_slices: bool = True) -> None:
        """Until its reference has been tried, a case is taken to be one that can be checked in slices."""
        require_memory(self.case, memory_needed(self.case, self.workload, in_slices), self._memory_bytes)

    def count_cost(self, draw: Draw) -> None:
        """Adds its cost to the evidence, unless that is declared. A reference's zeros would count as work."""
        case, operands = self.case, self.workload.operands.values()
        is_backward = case.pass_ == "backward"
        is_declared = self.workload.output is not None and not is_backward
        is_sparse = any(each.spec.sparse or layout_of(each, case) in SPARSE_LAYOUTS for each in operands)
        if not (is_declared or is_sparse) and None in (case.flops, case.bytes):
            self.step("counting its operations", may_be_slow=True)
            flops, moved = self._references.cost(draw, self.workload, is_backward)
            self.observed = replace(self.observed, counted_flops=flops, counted_bytes=moved)

    def prepare(self, draw: Draw) -> CallTimer:
        case = self.case
        # Scripting and compiling are slow, but with the user's code in them they may also hang.
        self.step("preparing it", may_be_slow=self.mode.spec.compiles or not case.code.call)
        start = perf_counter_ns()
        prepared_call: PreparedCall
        prepared_call = forward = Forward(case, self.workload, self.program, self._kernel, draw)
        devices.synchroniser(self.backend.device)()
        self.observed = replace(self.observed, prepare_ns=perf_counter_ns() - start)
        if case.pass_ == "backward":
            self.step("the forward call", may_be_slow=not case.code.call)
            prepared_call = Backward(forward, self.workload, self._references.kinks, self._cache)
        if self.mode.spec.replays_graph:
            return GraphTimer(prepared_call, EventClock(self.backend.device))
        return CallTimer(prepared_call, clock_for(self.backend.device), case.cold and not self.on_cuda)
