"""A program's references, computed once a run and shared by backends, modes, rounds and builds."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from bench.catalog.backends import backend_of
from bench.catalog.op import Workload
from bench.records import Case, CaseFailure
from bench.worker.gate.error_bounds import Precision
from bench.worker.gate.other_algorithms import Algorithm, derived_algorithms
from bench.worker.gate.reference import Reference
from bench.worker.inputs.disk_cache import Cache, Entry
from bench.worker.inputs.input_values import Draw
from bench.worker.inputs.random_values import seed_kernels
from bench.worker.kernels.program import Program
from bench.worker.kernels.programs.builtin import BuiltInOp
from bench.worker.kernels.programs.model import Model
from bench.worker.measure.call_cost import Cost, count_cost


class References:
    def __init__(self, case: Case, workload: Workload, program: Program, cache: Cache) -> None:
        specs = [operand.spec for operand in workload.operands.values()]
        self._infinite = any(spec.sprinkle == "inf" for spec in specs)
        flushed = [getattr(torch, spec.dtype or case.dtype) for spec in specs if spec.sprinkle == "subnormal"]
        self._flushed = max((torch.finfo(dtype).tiny for dtype in flushed), default=0.0)
        self._program, self._cache = program, cache
        code, self._backend = case.code, backend_of(case)
        self._base_root = code.judged_by if program.origin != "builtin" else None
        author = [
            code.judged_by or code.root,
            code.reference or [code.call, code.setup],
            code.canonical,
            code.sources,
            code.cflags,
            code.library,
        ]
        if isinstance(program, Model):  # a factory may give other weights in another process or build
            author.append(str(program.weights))
        self._key = [
            [
                type(program).__name__,
                case.op,
                case.params,
                case.dtype,
                case.pass_,
                str(Precision.of(case, workload)),
                self._backend.cudnn_tf32,
            ],
            None if program.origin == "builtin" else author,
        ]

    def reference(self, draw: Draw) -> Reference:
        def make() -> Entry:
            if self._base_root:
                raise CaseFailure("unchecked", f"the reference from {self._base_root} is not at hand")
            with torch.random.fork_rng(devices=[]):
                seed_kernels(draw.number)
                return self._program.reference(draw.values).to_entry()

        return self._with_special_values(
            Reference.from_entry(self._cache.fetch(["reference", self._key, draw.key], make))
        )

    def other_algorithms(self, draw: Draw, reference: Reference) -> Iterator[tuple[Algorithm, Reference]]:
        """The wider references of the algorithms that this case may use. Few kernels need one."""
        program = self._program
        if isinstance(program, BuiltInOp):
            for algorithm in program.other_algorithms():
                yield algorithm, self._with_special_values(program.reference(draw.values, algorithm))
        else:
            yield from derived_algorithms(self._backend.device, program.run_reference, draw, reference)

    def _with_special_values(self, reference: Reference) -> Reference:
        if self._infinite:
            reference = reference.with_open_nan()
        if self._flushed:  # a kernel may read subnormal inputs as zero
            reference = reference.changed(lambda each: replace(each, bound=each.bound + self._flushed))
        return reference

    def cost(self, draw: Draw, workload: Workload, is_backward: bool) -> Cost:
        def make() -> Entry:
            values = {name: draw.values[name] for name in workload.operands}
            wanted = [name for name, each in workload.operands.items() if each.differentiable and is_backward]
            return list(count_cost(self._program.run_reference, values, wanted)), {}

        return Cost(*self._cache.fetch(["cost", self._key], make)[0])

    def kinks(self, draw: Draw) -> torch.Tensor | None:
        def make() -> Entry:
            found = self._program.kinks(draw.values)
            return None, {} if found is None else {"kinks": found}

        return self._cache.fetch(["kinks", self._key, draw.key], make)[1].get("kinks")
