"""Builds the reference of a function: its float64 results, their bounds, and its other right answers."""

import math
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from bench.catalog.backends import Backend
from bench.records import CaseFailure
from bench.worker.gate.answers.slices import Slicing, Trial, find_slicing
from bench.worker.gate.bounds import derived_bounds
from bench.worker.gate.bounds.builtin_bounds import OUTPUT_ROUNDINGS, roundoff
from bench.worker.gate.bounds.derived_bounds import NOISE_DRAWS, Deviations
from bench.worker.gate.bounds.mask_constants import MIN_SIZE, masked, without_masked
from bench.worker.gate.bounds.small_parts import part_shares
from bench.worker.gate.derived import other_answers, probes, traces
from bench.worker.gate.derived.disturbed_runs import Noise
from bench.worker.gate.derived.exact_run import ExactRun
from bench.worker.gate.derived.factorisations import returned_factors
from bench.worker.gate.derived.float64_run import Float64Run, Lineage, Setting, coarsest
from bench.worker.gate.derived.native_run import NativeRun
from bench.worker.gate.derived.operator_call import OperatorCall, Watcher, outputs_of
from bench.worker.gate.derived.reference_runs import DEVIATIONS, Ran, ReferenceRuns, allowed_share
from bench.worker.gate.reference import (
    Choice,
    Expected,
    Floor,
    Mismatch,
    Reference,
    dtype_name,
    in_float64,
    is_float8,
    is_inexact,
    sample_of,
)
from bench.worker.inputs import random_values
from bench.worker.inputs.disk_cache import memory_of
from bench.worker.inputs.input_values import Tensors
from bench.worker.placement.buffers import views_of
from bench.worker.process.error_messages import describe, is_out_of_memory

ROUGH_FACTOR = 8  # times the bound from one noisy run: no further runs widen most elements' bounds so much
_HALF = torch.float16, torch.bfloat16
_UNREPEATABLE = "the reference gives different answers for the same inputs"
_FACTOR_ADVICE = "if the kernel's factors may differ in their order or basis, name a `canonical` function"


def product_dtype(backend: Backend) -> torch.dtype | None:
    """A dtype with as many bits as the backend's products keep, if they may keep fewer than their inputs."""
    return torch.float16 if backend.tf32 else None


def generator_state() -> int:
    state = torch.get_rng_state()
    return zlib.crc32(memory_of(state))


class LargeOutputs(Exception):
    """Its argument is the number of their elements."""


class _NanWatcher(Watcher):
    found = False

    def handle(self, call: OperatorCall) -> Any:
        result = call.run()
        if "empty" not in str(call.func):
            self.found |= any(is_inexact(t) and not t.equal(t) for t in outputs_of(result))
        return result


@dataclass(frozen=True)
class DerivedSolver:
    """Gives the references of a function. Random numbers come from the present state of torch's generator."""

    run: Callable[[Tensors], Any]  # computes from tensors by name
    constant: Callable[[Tensors], Collection[str]]  # names the inputs that get no noise
    own: bool  # whether it is the very kernel that is to be judged
    # A dtype whose precision the kernel is allowed on these values, if that is below theirs.
    least: Callable[[Tensors], torch.dtype | None] = lambda values: None
    canonical: Callable[[Any], Any] | None = None
    extra: Tensors = field(default_factory=dict)  # inputs that the kernel does not have
    finish: Callable[[Reference], Reference] = lambda reference: reference
    may_slice: bool = True
    modules: Callable[[], Sequence[torch.nn.Module]] = tuple  # that `run` calls, in each dtype
    most_outputs: float = math.inf  # elements, beyond which it raises LargeOutputs before any float64 run

    def solve(self, values: Tensors) -> "Derivation":
        return Derivation(self._runs(values), self)

    def slicing(self, values: Tensors) -> Slicing | None:
        """Its trials must also show that each operator works row by row, and that all rows meet them."""

        def trial(some: Tensors, slicing: Slicing) -> Trial:
            runs = self._runs(some)
            inputs = runs.wide | {name: runs.wide[name].clone() for name in slicing.inputs}
            trace = traces.Trace((inputs[name] for name in slicing.inputs), slicing)
            runs.function = self._sealed
            ran = runs.call(inputs, trace, copied=())
            # Which inputs it changes is learnt from a few rows, so it must change each one that it writes to.
            is_unseen = any(inputs[n]._version and _same(inputs[n], runs.wide[n]) for n in slicing.inputs)
            if is_unseen or len(ran.outputs) < len(ran.seen.tensors):
                raise traces.NotByRows
            return Trial(list(ran.seen.tensors.values()), trace.calls)

        def confirm(values: Tensors, slicing: Slicing, few: Trial, many: Trial) -> Slicing:
            at, axis = next((at, axis) for at, axis in enumerate(slicing.outputs) if axis is not None)
            small, large = (each.outputs[at].shape[axis] for each in (few, many))
            calls = traces.for_all_rows(few.calls, many.calls, (small, large, slicing.rows))
            blanks = {name: traces.blank_like(values[name]) for name in slicing.inputs}
            inputs = values | blanks | {name: in_float64(tensor) for name, tensor in self.extra.items()}
            with traces.DryRun(calls) as dry_run:
                output = self._sealed(inputs)
                _ = self.canonical and self.canonical(output)
            if dry_run.remaining:
                raise traces.NotByRows
            in_row, shared = traces.elements_read(few.calls, calls, slicing.rows)
            return replace(slicing, row_elements=max(in_row, slicing.row_elements), shared_elements=shared)

        return find_slicing(values, trial, confirm) if self.may_slice else None

    def natively(self, values: Tensors) -> Ran | None:
        """In the values' own dtypes. None if some step gives NaN, which a later one may hide."""
        ran = self.watched(values, mode := _NanWatcher())
        return None if mode.found else ran

    def watched(self, values: Tensors, mode: Watcher) -> Ran:
        """One run in the values' own dtypes."""
        runs = self._runs(values)
        return runs.call(runs.values, mode)

    def _sealed(self, tensors: Tensors) -> Any:
        with traces.Sealed(tensors[name] for name in self.extra):
            return self.run(tensors)

    def _runs(self, values: Tensors) -> ReferenceRuns:
        return ReferenceRuns(self.run, values | self.extra, self.constant(values), self.canonical)


class Derivation:
    """Two watched runs give the values and the floors. Each further run is made when it is first needed."""

    def __init__(self, runs: ReferenceRuns, solver: DerivedSolver) -> None:
        self._runs, self._own, self._finish, least = (
            runs,
            solver.own,
            solver.finish,
            solver.least(runs.values),
        )
        state = generator_state()
        self._new: set[str] = set()  # the outputs that are no view of an input
        native, self._native_dtypes = self._run_natively(solver.most_outputs)
        self._generator_state = after if (after := generator_state()) != state else None
        floating = [d.to_real() for d in self._native_dtypes.values() if d.is_floating_point or d.is_complex]
        # A kernel whose results are all in half precision may compute in it.
        allowed = least or (coarsest(floating) if all(dtype in _HALF for dtype in floating) else None)
        given = {name: tensor.dtype.to_real() for name, tensor in runs.values.items() if is_inexact(tensor)}
        # Nothing is computed in float8, so such an input has the precision of what it meets.
        met = (
            coarsest(dtype for dtype in (*given.values(), *floating) if not is_float8(dtype)) or torch.float32
        )
        self._given = {name: met if is_float8(dtype) else dtype for name, dtype in given.items()}
        runs.dtypes = {name: coarsest((dtype, allowed)) or dtype for name, dtype in self._given.items()}
        self._setting = Setting(native, runs.dtypes, dict(native.factors), uses_native_dtypes=not least)
        self._exact, self._ran = self._run_exactly()
        self._new -= views_of(self._ran.outputs, self._ran.inputs).keys()
        if not self._exact.scalars <= native.all_constants:  # it may read the clock, or count its calls
            self._require_repeatable()
        steps = [dtype.to_real() for dtypes in native.dtypes.values() for dtype in dtypes]
        # Half-precision inputs that are upcast at once keep no more error than float32 would. But a product
        # of them may be taken in their own dtype, as mixed precision does.
        is_upcast = floating and steps and not any(dtype in _HALF for dtype in (*floating, *steps))
        if is_upcast and not (least or self._exact.has_product):
            runs.dtypes.update({name: torch.float32 for name, dtype in runs.dtypes.items() if dtype in _HALF})
        self._dtypes = self._result_dtypes()
        self._find_returned_factors()
        changed = [name for name, t in self._ran.inputs.items() if not _same(t, runs.wide[name])]
        results = runs.results(self._ran)
        self._results = {n: t for n, t in results.items() if n not in runs.wide or n in changed}

    def first(self) -> Reference:
        # These judge more strictly than a bound does: values go with their indices, and all NaN alike.
        return (
            self.full() if self._exact.unordered or self._differentiates_nan else self._finish(self._floors)
        )

    def on(self, rows: Tensors) -> Reference:
        runs, floors = self._runs, self._floors
        inputs = runs.wide | {name: in_float64(tensor).contiguous() for name, tensor in rows.items()}
        with self._explaining_errors():
            copied = [name for name, tensor in rows.items() if tensor.dtype == inputs[name].dtype]
            results = runs.results(runs.call(inputs, Float64Run(self._setting), copied=copied))

        def moved(name: str, each: Expected) -> Expected:
            value = self._in_range(name, results[name])
            if not each.floor:
                return replace(each, value=value)
            # The rows of the sample may be far larger than these.
            median = min(each.floor.median, derived_bounds.typical(sample_of(value).abs()) or math.inf)
            floor = self._with_part(replace(each.floor, median=median), name, value)
            return replace(each, value=value, floor=floor)

        outputs, changed = ({n: moved(n, e) for n, e in g.items()} for g in (floors.outputs, floors.inputs))
        return self._finish(replace(floors, outputs=outputs, inputs=changed))

    def rough(self) -> Reference:
        if self._floors.has_other_answers or self._has_hidden_steps:
            return self.full()
        self._require_repeatable()
        expected = self._floors.outputs | self._floors.inputs
        for name, each in expected.items():
            if each.floor:
                bound = self._bound(name, each.value, each.floor, self._first_deviations)
                expected[name] = replace(each, bound=bound.mul_(ROUGH_FACTOR))
        return self._finish(replace(self._reference(expected), provisional=True))

    def medians(self) -> Reference:
        expected = self._floors.outputs | self._floors.inputs
        found = derived_bounds.measure(self._runs, self._exact, self._results, most_draws=NOISE_DRAWS)
        for name in expected.keys() & found.results.keys():
            each, moved = expected[name], found.results[name]
            if each.floor:
                mask = masked(self._sizes(name, each.value))
                usual = derived_bounds.typical(moved if mask is None else moved * ~mask)
                expected[name] = replace(each, floor=replace(each.floor, moved=usual))
        return self._finish(self._reference(expected))

    def full(self, like: Reference | None = None) -> Reference:
        runs, exact, results = self._runs, self._exact, self._results
        self._require_repeatable()
        given = [*like.outputs.values(), *like.inputs.values()] if like else []
        floors = self._floors.outputs | self._floors.inputs
        floors |= {
            name: replace(own, floor=each.floor and self._with_part(each.floor, name, own.value))
            for (name, own), each in zip(floors.items(), given, strict=False)
        }
        expected = {name: self._with_bound(name, floors[name]) for name in results}

        def update(field: str, found: dict[str, Any]) -> None:
            expected.update({name: replace(expected[name], **{field: each}) for name, each in found.items()})

        if stepped := {name: t for name, t in results.items() if self._may_jump(name, expected[name])}:
            bounds = {name: expected[name].bound for name in stepped}
            summed = [name for name in stepped if self._lineage(name).sums_jumps]
            jumps, size_spreads = other_answers.jumps(runs, exact, stepped, bounds, summed)
            update("jumps", jumps)
            update("size_spread", size_spreads)
        signed = {n: t for n, t in results.items() if self._lineage(n).factors and t.is_floating_point()}
        if signed and not runs.canonical:
            update("sign_groups", other_answers.sign_groups(runs, exact, signed))
        if self._differentiates_nan:
            update("at_nan", other_answers.decided_by_nan(runs, exact, results))
        advice = _FACTOR_ADVICE if signed and not runs.canonical else ""
        return self._finish(replace(self._reference(expected), advice=advice))

    @cached_property
    def _floors(self) -> Reference:
        return replace(
            self._reference({name: self._with_floor(name) for name in self._results}), provisional=True
        )

    def _reference(self, expected: dict[str, Expected]) -> Reference:
        runs, exact, outputs = self._runs, self._exact, self._ran.seen.tensors.values()
        narrowed = coarsest(
            (exact.narrowed, *(t.dtype for t in outputs if t.is_floating_point() and not runs.watched))
        )
        return Reference(
            self._ran.seen.structure,
            {name: each for name, each in expected.items() if name not in runs.wide},
            {name: each for name, each in expected.items() if name in runs.wide},
            runs.factors,
            self._generator_state,
            split_k=dtype_name(runs.dtype) if exact.has_long_product and runs.dtype in _HALF else None,
            narrowed=dtype_name(narrowed) if narrowed and narrowed != torch.float64 else None,
            has_other_answers=bool(
                exact.steps or exact.factorisations or exact.imported or self._is_unwatched
            ),
        )

    @cached_property
    def _differentiates_nan(self) -> bool:
        return self._exact.has_backward and not all(t.equal(t) for t in self._runs.wide.values())

    def _run_natively(self, most_outputs: float) -> tuple[NativeRun, dict[str, torch.dtype]]:
        """With the outputs' dtypes. A reference that does not take the case's dtypes shows nothing."""
        for mode in NativeRun(), None:
            try:
                ran = self._runs.call(self._runs.values, mode, copied=self._runs.values)
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                continue
            outputs, self._new = ran.seen.tensors, ran.outputs.keys() - views_of(ran.outputs, ran.inputs)
            if (elements := sum(tensor.numel() for tensor in outputs.values())) > most_outputs:
                raise LargeOutputs(elements)
            if mode and mode.random:  # every later run is given these numbers, so none could tell
                self._runs.call(self._runs.values, again := NativeRun())
                drawn = ([t for tensors in each.random.values() for t in tensors] for each in (mode, again))
                if not all(map(_same, *drawn)):
                    raise CaseFailure("unchecked", _UNREPEATABLE)
            return mode or NativeRun(), {name: tensor.dtype for name, tensor in outputs.items()}
        return NativeRun(), {}

    def _run_exactly(self) -> tuple[ExactRun, Ran]:
        runs = self._runs
        with self._explaining_errors():
            try:
                ran = runs.call(runs.wide, exact := ExactRun(self._setting))
            except Exception as error:
                if isinstance(error, CaseFailure) or is_out_of_memory(error):
                    raise
                runs.watched = False
                ran = runs.call(runs.wide, exact := ExactRun(self._setting))
        return exact, ran

    def _require_repeatable(self) -> None:
        """It takes another run. A kernel that is within the floor of the first needs none."""
        with self._explaining_errors():
            again = self._runs.call(self._runs.wide, Float64Run(self._setting))
        if not all(map(_same, self._ran.seen.tensors.values(), again.seen.tensors.values())):
            raise CaseFailure("unchecked", _UNREPEATABLE)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except Mismatch:
            raise
        except CaseFailure as failure:
            raise CaseFailure("unchecked", f"no reference: {failure.reason}") from failure
        except Exception as error:
            if is_out_of_memory(error):
                raise
            if self._own:
                advice = "the call cannot be its own reference, so name a `reference`"
                raise CaseFailure("unchecked", f"{advice}: on float64 it raised {describe(error)}") from error
            raise CaseFailure("unchecked", f"the reference raised {describe(error)}") from error

    def _result_dtypes(self) -> dict[str, torch.dtype]:
        """Without a native run, the float64 results stand for the case's dtype."""
        real = (name for name, tensor in self._runs.values.items() if tensor.is_floating_point())
        dtype = coarsest(map(self._given.get, real)) or torch.float32
        stand_ins = {torch.float64: dtype, torch.complex128: torch.promote_types(dtype, torch.complex64)}
        dtypes = {name: stand_ins.get(t.dtype, t.dtype) for name, t in self._ran.seen.tensors.items()}
        return dtypes | self._native_dtypes | {name: t.dtype for name, t in self._runs.values.items()}

    def _find_returned_factors(self) -> None:
        outputs = dict(self._ran.seen.tensors)
        for key, factors in self._exact.factorisations.items():
            if found := returned_factors(key[0].overloadpacket.__name__, factors, outputs, self._dtypes):
                self._runs.factors.append(found)
                self._exact.steps.pop(key, None)  # the canonical form does not depend on its pivots
                for place in found.by_role.values():
                    del outputs[place.name]

    def _lineage(self, name: str, as_watched: bool = False) -> Lineage:
        """Steps that are hidden only widen a bound, so a floor need not look for them."""
        tensor = (self._ran.inputs | self._ran.outputs).get(name)
        if tensor is not None and not self._is_unwatched and (as_watched or not self._has_hidden_steps):
            return self._exact.lineage(tensor) if tensor.layout == torch.strided else Lineage(sums=True)
        return Lineage(self._runs.dtype, rounded=True, sums=True, sums_jumps=True)

    @property
    def _is_unwatched(self) -> bool:
        return not self._runs.watched or len(self._ran.outputs) < len(self._ran.seen.tensors)

    @cached_property
    def _has_hidden_steps(self) -> bool:
        """Whether some of its work is done outside torch's operators, as with NumPy or Python's numbers."""
        runs, exact = self._runs, self._exact
        if self._is_unwatched:
            return True
        if not exact.imported:
            return False
        noise = Noise(random_values.generator("hidden steps"), 1.0)
        changed = runs.wide | {name: noise.added(runs.wide[name], 0.1) for name in runs.varied}
        runs.attempt(changed, other := ExactRun(self._setting))
        return not all(map(_same, exact.imported, other.imported))

    @cached_property
    def _has_hidden_jumps(self) -> bool:
        floating = {name: tensor for name, tensor in self._results.items() if tensor.is_floating_point()}
        if not (floating and self._runs.varied and self._has_hidden_steps):
            return False
        function = derived_bounds.as_function(self._runs, self._exact, floating)
        return probes.has_jump(function, [self._runs.wide[name] for name in self._runs.varied])

    @cached_property
    def _deviations(self) -> Deviations:
        measure = derived_bounds.measure_from_slopes if self._has_hidden_jumps else derived_bounds.measure
        return measure(self._runs, self._exact, self._results)

    @cached_property
    def _first_deviations(self) -> Deviations:
        return derived_bounds.measure(self._runs, self._exact, self._results, most_draws=1)

    @cached_property
    def _tail_deviations(self) -> Tensors:
        if not self._exact.has_tails:
            return {}
        found = derived_bounds.measure(self._runs, self._exact, self._results, in_tails=True, most_draws=2)
        return found.results

    @cached_property
    def _step_deviations(self) -> Tensors:
        return derived_bounds.measure(self._runs, self._exact, self._results, steps_only=True).results

    def _with_floor(self, name: str) -> Expected:
        value, dtype = self._in_range(name, self._results[name]), self._dtypes.get(name)
        lineage = self._lineage(name, as_watched=True)
        stated = None if name in self._ran.seen.numbers or dtype is None else dtype_name(dtype)
        floor = self._floor(name, value, lineage) if value.is_floating_point() else None
        bound, is_new = torch.zeros((), dtype=torch.float64), name in self._new and not self._runs.canonical
        return Expected(value, bound, stated, lineage.sums, floor=floor, is_new=is_new)

    def _with_bound(self, name: str, floored: Expected) -> Expected:
        expected = replace(floored, sums=self._lineage(name).sums, free_axis=self._free_axis(floored.value))
        if not floored.floor:
            return replace(expected, choice=self._choice(name))
        return replace(expected, bound=self._bound(name, floored.value, floored.floor, self._deviations))

    def _in_range(self, name: str, value: Tensor) -> Tensor:
        """With the dtype's largest number where the function gives float64's, as nan_to_num does."""
        dtype, limit = self._dtypes.get(name), torch.finfo(torch.float64).max
        if (
            not (dtype and value.is_floating_point())
            or name in self._ran.seen.numbers
            or _lies_below(value, limit)
        ):
            return value
        return value.where(value.abs() != limit, value.sign() * torch.finfo(dtype).max)

    def _precisions(self, name: str) -> tuple[torch.dtype, torch.dtype]:
        """The dtype that holds a result, and the one whose precision it is judged at."""
        own = self._dtypes.get(name, self._runs.dtype)
        own = own.to_real() if own.is_floating_point or own.is_complex else torch.float64
        return own, coarsest((own, self._runs.dtype)) or own

    def _sizes(self, name: str, value: Tensor) -> Tensor:
        size = value.abs().nan_to_num_(0.0, 0.0)
        if self._dtypes.get(
            name, self._runs.dtype
        ).is_complex:  # either part's error is relative to the whole
            return size.amax(-1, keepdim=True).expand(size.shape)
        return size

    def _floor(self, name: str, value: Tensor, lineage: Lineage) -> Floor:
        own_dtype, dtype = self._precisions(name)
        sample = sample_of(value).abs().nan_to_num_(0.0, 0.0)
        if not _lies_below(value, MIN_SIZE) or self._dtypes.get(name, dtype).is_complex:
            sample = without_masked(self._sizes(name, value))
        median = derived_bounds.typical(sample)
        # A noisy run rounds each step, which moves any value that float32 cannot hold.
        is_rounded = dtype != torch.float64 and not sample.equal(sample.float().double())
        if lineage.steps and not is_rounded:
            deviation = self._first_deviations.results.get(name)
            if deviation is None or not deviation.any():  # it may be constant between its jumps
                return Floor(roundoff(own_dtype) / 2, 0.0, median, 0.0)
        least = derived_bounds.least_part(sample, median, dtype) if lineage.sums else 0.0
        floor = replace(derived_bounds.floor(median, dtype, lineage), least_part=least)
        return self._with_part(floor, name, value)

    def _with_part(self, floor: Floor, name: str, value: Tensor) -> Floor:
        part = float(part_shares(value, floor.median).min()) if self._has_parts(name) else 1.0
        return replace(floor, part=max(part, floor.least_part))

    def _has_parts(self, name: str) -> bool:
        """Noise cannot show what cancels in the steps of a float64 case, which have no rounding to add."""
        return self._precisions(name)[1] != torch.float64 and not self._lineage(name, True).quantised

    def _bound(self, name: str, value: Tensor, floor: Floor, deviations: Deviations) -> Tensor:
        (own_dtype, dtype), size, lineage = (
            self._precisions(name),
            self._sizes(name, value),
            self._lineage(name),
        )
        deviation = deviations.results.get(name)
        if lineage.steps and deviation is not None and not deviation.any():
            # Constant between its jumps, so only storing it can round, and not if the dtype holds it.
            is_held = value.to(own_dtype).double() == value
            return size * torch.where(is_held, 0.5, OUTPUT_ROUNDINGS).mul_(roundoff(own_dtype))
        if name not in self._dtypes and size.numel():  # a factorisation's error is relative to its matrix
            largest = size.amax((-2, -1) if size.dim() > 1 else -1, keepdim=True)
            whole = derived_bounds.floor(derived_bounds.typical(size), dtype, lineage)
            bound = derived_bounds.bound(size, whole, deviation, dtype, lineage)
            return bound + allowed_share(dtype) * largest

        mask, in_parts = masked(size), None
        if deviation is not None and self._has_parts(name) and (floor.part < 1 or mask is not None):
            in_parts = deviation.maximum(self._tail_deviations.get(name, deviation))

        def bound_of(part: Tensor | None, whole: Floor) -> Tensor:
            """For the elements that `part` marks, as if the others were not there."""

            def by(moved: Tensor | None, whole: Floor) -> Tensor:
                moved, parts = (t if t is None or part is None else t * part for t in (moved, in_parts))
                return derived_bounds.bound(own, whole, moved, dtype, lineage, parts)

            own = size if part is None else size * part
            bound, limit = by(deviation, whole), (own + whole.median) * derived_bounds.POLE_SHARE
            if lineage.sums or not (bound > 2 * limit).any():
                return bound
            # The inputs are exact, so near a pole only the rounding of the steps can spoil a result.
            return bound.minimum(by(self._step_deviations.get(name), replace(whole, moved=0.0)) + limit)

        if mask is None:
            return bound_of(None, floor)
        of_mask = replace(floor, median=derived_bounds.typical(size * mask), moved=0.0)
        return bound_of(mask, of_mask).where(mask, bound_of(~mask, floor))

    def _choice(self, name: str) -> Choice | None:
        tensor = self._ran.outputs.get(name)
        if tensor is None or not (found := self._exact.indices.find(tensor)):
            return None
        key, slots = found
        ranking, step = self._exact.indices.rankings[key], self._exact.steps[key]
        keys, deviation = step.operands[0].detach(), None if step.exact else self._deviations.keys.get(key)
        bounds = torch.zeros_like(keys)
        if deviation is not None:
            bounds = DEVIATIONS * derived_bounds.steadied(keys.abs().nan_to_num(0.0, 0.0), deviation)
        return Choice(ranking.rows(keys), ranking.rows(bounds), slots.long(), ranking.indices.shape[1])

    def _free_axis(self, value: Tensor) -> int | None:
        rankings = (
            each for key, each in self._exact.indices.rankings.items() if key in self._exact.unordered
        )
        return next((each.axis for each in rankings if each.shape == value.shape), None)

    def _may_jump(self, name: str, expected: Expected) -> bool:
        exact = self._exact
        if self._has_hidden_steps:
            return self._has_hidden_jumps or not expected.value.is_floating_point() or bool(exact.steps)
        steps = {key: exact.steps[key] for key in self._lineage(name).steps if key in exact.steps}
        uncertain = [
            key
            for key, step in steps.items()
            if exact.has_backward or not step.exact or key[0] in exact.tie_breakers
        ]
        own = self._exact.indices.find(self._ran.outputs[name]) if expected.choice else None
        # A choice is judged by the values that it picks.
        return any(not own or key != own[0] for key in uncertain)


def _lies_below(value: Tensor, limit: float) -> bool:
    """Whether each element's size does, which no NaN's does."""
    return not value.numel() or all(abs(float(end)) < limit for end in value.aminmax())


def _same(left: Tensor, right: Tensor) -> bool:
    if left.shape != right.shape or left.dtype != right.dtype:
        return False
    # A threaded sum may differ in its last bits from one run to the next.
    return torch.equal(left, right) or (is_inexact(left) and left.allclose(right, 1e-13, 0, equal_nan=True))
