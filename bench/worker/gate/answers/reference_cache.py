"""A program's references, computed once a run and shared by rivals, backends, modes, rounds and builds."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import torch

from bench.catalog.backends import backend_of
from bench.catalog.op import Workload
from bench.records import Case
from bench.worker.gate.answers.shared_references import SharedReferences
from bench.worker.gate.answers.slices import LARGE_ELEMENTS
from bench.worker.gate.bounds.builtin_bounds import Precision
from bench.worker.gate.bounds.other_algorithms import Algorithm, derived_algorithms
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.gate.derived.operator_call import Watcher
from bench.worker.gate.reference import Reference, dtype_name, is_inexact
from bench.worker.inputs.disk_cache import Cache, Entry
from bench.worker.inputs.input_values import Draw
from bench.worker.kernels.program import Program
from bench.worker.kernels.programs.builtin import BuiltInOp
from bench.worker.kernels.programs.model import Model
from bench.worker.measure.call_cost import Cost, count_cost


class References(SharedReferences):
    def __init__(
        self,
        case: Case,
        workload: Workload,
        program: Program,
        cache: Cache,
        require_room: Callable[[], None] = lambda: None,
    ) -> None:
        specs = [operand.spec for operand in workload.operands.values()]
        self._infinite = any(spec.sprinkle == "inf" for spec in specs)
        flushed = [getattr(torch, spec.dtype or case.dtype) for spec in specs if spec.sprinkle == "subnormal"]
        self._flushed = max((torch.finfo(dtype).tiny for dtype in flushed), default=0.0)
        self._program, self._require_room = program, require_room
        code, self._backend = case.code, backend_of(case)
        author = [code.judged_by or code.root, code.reference_key, code.kwargs_of_reference]
        if isinstance(program, Model):  # a factory may give other weights in another process or build
            author.append(str(program.weights))
        precision = [str(Precision.of(case, workload)), self._backend.cudnn_tf32]
        function = [type(program).__name__, case.op, case.params, case.dtype, case.pass_, precision]
        super().__init__(program.solver, cache, [function, None if program.origin == "builtin" else author])
        self.has_floors = not isinstance(program, BuiltInOp)
        if code.judged_by and program.origin != "builtin":
            self.judges_others = code.judged_by == code.root
            self.borrowed_from = None if self.judges_others else code.judged_by

    def require_room(self) -> None:
        self._require_room()

    def other_algorithms(self, draw: Draw, reference: Reference) -> Iterator[tuple[Algorithm, Reference]]:
        program = self._program
        if isinstance(program, BuiltInOp):
            for algorithm in program.other_algorithms():
                yield algorithm, self.adjusted(program.reference(draw.values, algorithm), draw)
        else:
            yield from derived_algorithms(self._backend.device, program.run_reference, draw, reference)

    def adjusted(self, reference: Reference, draw: Draw) -> Reference:
        if self._infinite:
            reference = reference.with_open_nan()
        if self._flushed:  # a kernel may read subnormal inputs as zero
            reference = reference.changed(lambda each: replace(each, bound=each.allowed + self._flushed))
        return reference

    def cost(self, draw: Draw, workload: Workload, is_backward: bool) -> Cost:
        def make() -> Entry:
            values = {name: draw.values[name] for name in workload.operands}
            wanted = [name for name, each in workload.operands.items() if each.differentiable and is_backward]
            return list(count_cost(self._program.run_reference, values, wanted, self.slicing(draw))), {}

        return Cost(*self.cache.fetch(["cost", self.key], make)[0])

    def output_forms(self, forward: DerivedSolver, draw: Draw) -> list[torch.Tensor]:
        """The floating outputs of the forward reference, as meta tensors. A large one runs on a few rows."""

        def make() -> Entry:
            self.require_own(draw)
            with self.computing(draw):
                slicing = forward.slicing(draw.values) if self.size(draw) >= LARGE_ELEMENTS else None
                rows = slicing.inputs_at(draw.values, slicing.sample(0)) if slicing else {}
                outputs = list(forward.watched(draw.values | rows, Watcher()).outputs.values())
            shapes = [slicing.whole_shape(n, t.shape) if slicing else t.shape for n, t in enumerate(outputs)]
            return [
                (s, dtype_name(t.dtype)) for s, t in zip(shapes, outputs, strict=True) if is_inexact(t)
            ], {}

        forms = self.cache.fetch(["forms", self.key], make)[0]
        return [torch.empty(shape, dtype=getattr(torch, dtype), device="meta") for shape, dtype in forms]

    def kinks(self, draw: Draw) -> torch.Tensor | None:
        def make() -> Entry:
            found = self._program.kinks(draw.values)
            return None, {} if found is None else {"kinks": found}

        return self.cache.fetch(["kinks", self.key, draw.key], make)[1].get("kinks")
