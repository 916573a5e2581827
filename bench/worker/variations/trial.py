"""Answers a question about one variation of a case. The gate gives each verdict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from time import process_time
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.catalog.support import held_operands, layout_of
from bench.catalog.tensor_specs import TensorSpec
from bench.catalog.variations import FAMILIES, GRADIENT, Answer, Question, Variation
from bench.records import Case, CaseFailure, resolve_path
from bench.serialisation import Json, to_json
from bench.worker.case_context import CaseContext
from bench.worker.gate.answers.shared_references import SharedReferences
from bench.worker.gate.checking.checks import Checks
from bench.worker.gate.comparing.judge import Judge
from bench.worker.gate.comparing.observed_output import Observation, observe
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.gate.derived.uncompiled import uncompiled
from bench.worker.gate.reference import Mismatch, in_float64
from bench.worker.handlers import VisitContext
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.inputs.operator_domains import Domain
from bench.worker.inputs.random_values import seed_kernels
from bench.worker.inputs.varied_values import pattern_of
from bench.worker.kernels.programs.problem_sizes import MemoryGuard, stated_sizes
from bench.worker.measure.call_timer import CallTimer
from bench.worker.placement.buffers import holds
from bench.worker.placement.layouts import with_strides
from bench.worker.process.error_messages import describe, explain
from bench.worker.variations import survey
from bench.worker.variations.allowances import widened_for
from bench.worker.variations.contract import RegisteredOps
from bench.worker.variations.guard_pages import Guards
from bench.worker.variations.tensors import STAND_INS, STRIDES, by_position, changed, replaced, strided
from bench.worker.variations.torch_operators import GuardedOperators, shared_rounding

REPEATS, MAX_REPEATING_S = 20, 0.1  # checked calls for a race to show in, and their CPU time
_SHARED_ROUNDING = "it is about as far off as the reference in the same dtype, where torch's {} loses digits"

Kernel = Callable[..., Any]


class Trial(ABC):
    """A case at its own sizes, with its `variation`."""

    may_crash = True  # whether the process is one that can be lost
    step: Callable[[str], None]  # names what is about to run, for the reason of a crash
    values: Tensors  # without the variation, once it is loaded
    specs: dict[str, TensorSpec]  # likewise
    domain = Domain()

    def __init__(self, case: Case) -> None:
        self.case, self.variation = case, Variation.parse(case.variation)
        self._guards = Guards(self.variation.name == "guard_after", self.may_crash)
        self._registered = RegisteredOps()

    @abstractmethod
    def params(self) -> Json: ...

    @abstractmethod
    def load(self, limit: int) -> None:
        """With a `limit` on elements, only the reference is needed."""

    @abstractmethod
    def run_reference(self, tensors: Tensors) -> Any: ...

    @abstractmethod
    def prepare(self, draw: Draw) -> tuple[VisitContext, SharedReferences, CallTimer]:
        """The call of the kernel, as `watched` gives it."""

    @abstractmethod
    def operands(self) -> tuple[Collection[str], Collection[str]]:
        """Those whose values may change, and those whose strides may."""

    def as_python(self) -> str:
        """Its tensors, if no suite can repeat it."""
        return ""

    def answer(self, question: Question, limit: int = 0) -> Answer:
        began, is_valid = process_time(), False
        try:
            if question == "params":
                return Answer("ok", params=self.params())
            self.load(limit)
            if question == "probe":
                seen = self._reference_on(self.values)
                fits = seen and all(
                    t.numel() <= limit for t in (*seen.tensors.values(), *self.values.values())
                )
                answer = Answer("ok", checksum=seen.checksum if seen and fits else "")
            elif question == "operators":
                values = self.draw().values
                with GuardedOperators(self.step) if self.may_crash else nullcontext():
                    self._reference_on(values)
                answer = Answer("ok")
            elif question == "python":
                answer = Answer("ok", self.as_python())
            elif question == "survey":
                answer = Answer("ok", variations=tuple(map(str, self._survey())))
            elif is_valid := self._is_valid(draw := self.draw()):
                answer = Answer("ok", self._check(draw))
            else:
                answer = Answer("unchecked", "the reference does not take it")
        except (Exception, SystemExit) as error:
            failure = error if isinstance(error, CaseFailure) else explain(error)
            answer = Answer(failure.status if is_valid else "unchecked", failure.reason)
        return replace(answer, cpu_s=process_time() - began)

    def draw(self) -> Draw:
        name, values, varied = self.variation.name, self.values, {}
        if unknown := set(self.variation.operands) - {*values, GRADIENT}:
            raise CaseFailure(
                "error", f"`variation` names {min(unknown)}, which is none of {', '.join(values)}"
            )
        for operand in filter(self.variation.changes, values):
            if name in STRIDES and not values[operand].is_sparse:
                varied[operand] = strided(name, values[operand]).contiguous()
            elif (new := changed(name, values[operand])) is not None:
                strides = self.specs[operand].strides  # where they overlap, elements share a value
                varied[operand] = with_strides(new, strides).contiguous() if strides else new
        values = self.domain.refitted(values, varied)
        return Draw(values, {"variation": str(self.variation)}, arranged=self._arranged)

    def watched(self, kernel: Kernel) -> Kernel:
        mode = {"bounds": self._guards, "contract": self._registered}.get(self.variation.family)
        if mode is None or self.case.mode != "eager":
            return kernel

        def call(*args: Any, **kwargs: Any) -> Any:
            with mode, uncompiled():
                return kernel(*args, **kwargs)

        return call

    def allow_for_variation(self, judge: Judge, references: SharedReferences, draw: Draw) -> None:
        if isinstance(references.solver, DerivedSolver):  # sizes that we made equal would pass for rows
            references.solver = replace(references.solver, may_slice=False)
        ordinary, variation = [], self.variation
        varied = {n: t for n, t in draw.values.items() if variation.changes(n) and t.is_floating_point()}
        for number in STAND_INS.get(variation.name, ()):
            values = {name: replaced(variation.name, each, number) for name, each in varied.items()}
            ordinary.append(references.on(Draw(draw.values | values, {variation.name: number})).first)
        terms = max((size for values in draw.values.values() for size in values.shape), default=0)
        references.widened = partial(widened_for, variation, self.case.tolerance, terms, ordinary)
        judge.tolerance = None  # the allowance takes its place

    def _is_valid(self, draw: Draw) -> bool:
        """A reference that checks no sizes may give an empty result for sizes that do not fit together."""
        if not (seen := self._reference_on(draw.values)):
            return False
        shapes = {t.shape for t in draw.values.values()}
        # With no channels, torch's convolution also drops its filters.
        return any(t.numel() or 0 in t.shape[:1] or shapes == {t.shape} for t in seen.tensors.values())

    def _arranged(self, operand: str, tensor: Tensor) -> Tensor:
        name = self.variation.name.removeprefix("opcheck_")
        if tensor.layout != torch.strided or not self.variation.changes(operand):
            return tensor
        if self.variation.family == "bounds":
            return self._guards.guarded(operand, tensor)
        return strided(name, tensor) if name in STRIDES else tensor

    def _check(self, draw: Draw) -> str:
        """Gives a note, if it passes with one."""
        context, references, timer = self.prepare(draw)
        self.allow_for_variation(context.judge, references, timer.call.draw)
        checks = Checks(timer, context.judge, replace(context.check_options(), may_use_cores=False))
        call = timer.once if self.variation.family == "contract" else checks.one_call
        end = process_time() + MAX_REPEATING_S
        notes = []
        try:
            for _ in range(REPEATS if self.variation.name == "repeats" else 1):
                call()
                if process_time() > end:
                    break
        except Mismatch as refusal:
            if not (operator := shared_rounding(context.judge, references, timer.call.draw, refusal)):
                raise
            notes.append(_SHARED_ROUNDING.format(operator))
        context.step("the check", may_be_slow=True)
        try:
            if fault := self._guards.fault() or self._registered.fault():
                raise Mismatch(fault)
        except ImportError as error:
            return f"torch.library.opcheck cannot run here: {describe(error)}"
        return "; ".join(notes + self._registered.notes)

    def _reference_on(self, values: Tensors) -> Observation | None:
        for convert in in_float64, torch.Tensor.detach:  # it need take only one kind
            inputs = {name: convert(tensor.to_dense()).clone() for name, tensor in values.items()}
            try:
                seed_kernels(0)
                with uncompiled(), sdpa_kernel(SDPBackend.MATH):  # the fused kernel takes sizes that disagree
                    seen = observe(self.run_reference(inputs))
            except Exception:
                continue
            changed_inputs = {name: t for name, t in inputs.items() if not holds(t, values[name])}
            return replace(seen, tensors=seen.tensors | changed_inputs)
        return None

    def _survey(self) -> Iterator[Variation]:
        case, (valued, dense) = self.case, self.operands()
        dependent = self.domain.dependent(self.values)
        valued = [name for name in valued if name not in dependent]
        ranks = {name: self.values[name].dim() for name in dense}
        with survey.Operators() as operators:
            seen = self._reference_on(self.values) or Observation("")
        if case.pass_ == "backward" and len(dense) == len(self.values):
            ranks[GRADIENT] = max((t.dim() for t in seen.tensors.values()), default=0)
        yield from (Variation(name, tuple(ranks)) for name in FAMILIES["bounds"] if ranks)
        sparse = [name for name, tensor in self.values.items() if tensor.is_sparse]
        # Random numbers may follow the order of the memory.
        if not (operators.are_random or self.domain.is_internal):
            yield from survey.stride_variations(ranks, [*seen.tensors, *sparse, *dependent])
        if not case.code.is_torchs:
            yield from map(Variation, FAMILIES["contract"])
        is_plain = GRADIENT in ranks and case.mode == "eager" and not case.code.setup
        if is_plain and case.dtype in ("float32", "float64"):
            yield Variation("second_derivatives")
        found = survey.value_variations(self.values, () if case.whole_domain else valued, self._reference_on)
        yield from (each for each in found if not (each.name == "subnormal" and case.pass_ == "backward"))


class SuiteTrial(Trial):
    _loaded: ClassVar[set[str]] = set()  # the code whose libraries this process has

    def __init__(self, context: CaseContext) -> None:
        super().__init__(context.case)
        self._context, self.step, self.domain = context, context.step, context.domain

    def vary(self, question: Question, limit: int) -> Json:
        """The request of that name. Each has a case of its own."""
        with self._context.settings:
            return to_json(self.answer(question, limit))

    def params(self) -> Json:
        if (case := self.case).op != "problem":
            return case.params
        path = resolve_path(case.code.root, str(case.code.reference).rpartition(":")[0])
        return {"sizes": stated_sizes(path) | case.params["sizes"]}

    def load(self, limit: int) -> None:
        def require(total: int, largest: int) -> None:
            if largest > limit * torch.float64.itemsize:
                raise CaseFailure("unsupported", "it is too large")

        context, is_problem = self._context, self.case.op == "problem"
        guard: AbstractContextManager[Any] = MemoryGuard(require) if limit and is_problem else nullcontext()
        if limit and is_problem:  # a solution may compile for each size
            context.case = replace(self.case, code=replace(self.case.code, call=self.case.code.reference))
        if (libraries := str(code := context.case.code)) in self._loaded:
            context.case = replace(context.case, code=replace(code, sources=code.shaders, library=()))
        with guard:
            self.values = context.load_inputs(second_order=self.variation.family == "derivatives").values
        self._loaded.add(libraries)
        self.specs = specs = {name: each.spec for name, each in context.workload.operands.items()}
        if limit and not is_problem:
            self.values = {n: by_position(t) if specs[n].random else t for n, t in self.values.items()}

    def run_reference(self, tensors: Tensors) -> Any:
        self._context.step("the reference")
        wanted = self._context.workload.operands if self.variation.family == "derivatives" else {}
        leaves = {
            name: tensors[name].requires_grad_() for name, each in wanted.items() if each.differentiable
        }
        return self._context.program.run_reference(tensors | leaves)

    def prepare(self, draw: Draw) -> tuple[VisitContext, SharedReferences, CallTimer]:
        context = self._context
        context.kernel = self.watched(context.kernel)
        timer = context.prepare(draw)
        if self.case.pass_ == "backward":
            timer.call.kernel = self.watched(timer.call.kernel)
        return context, context.references, timer

    def operands(self) -> tuple[Collection[str], Collection[str]]:
        case, workload = self._context.case, self._context.workload
        operands, held = workload.operands, held_operands(case, workload)
        fixed = [name for name, each in operands.items() if not each.spec.random or each.role == "state"]
        fixed += [
            name for name, values in self.values.items() if case.op == "problem" and is_patterned(values)
        ]
        dense = [
            name for name, each in operands.items() if layout_of(each, case) in ("strided", "channels_last")
        ]
        kept = *held, *self._context.program.packing
        return [name for name in operands if name not in fixed], [name for name in dense if name not in kept]


def is_patterned(values: Tensor) -> bool:
    """For values that the user has made, on which a kernel may rely if they are not plainly random."""
    return values.is_floating_point() and pattern_of(values) is not None
