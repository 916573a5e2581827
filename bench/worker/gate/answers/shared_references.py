"""References, each computed once and only as far as a verdict needs it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Protocol

import torch
from torch import Tensor

from bench.records import CaseFailure
from bench.worker.gate.answers import spare_hardware
from bench.worker.gate.answers.slices import LARGE_ELEMENTS, Slicing, agree, rows_of
from bench.worker.gate.bounds.other_algorithms import Algorithm
from bench.worker.gate.checking import vacuity
from bench.worker.gate.checking.other_weights import lent
from bench.worker.gate.derived.derivation import DerivedSolver, LargeOutputs
from bench.worker.gate.derived.uncompiled import uncompiled
from bench.worker.gate.reference import Reference, is_inexact
from bench.worker.inputs.disk_cache import Cache, Entry, this_side
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.inputs.random_values import seed_kernels

_DIFFERS = (
    "the reference gives different answers than it gave before, so it reads something besides its inputs "
    "that has changed, such as a table that a kernel writes to"
)


class NotAtHand(CaseFailure):
    def __init__(self, root: str) -> None:
        super().__init__("unchecked", f"the reference from {root} is not at hand")


class Solution(Protocol):
    """The reference on one set of values. Its methods are in the order of their cost."""

    def first(self) -> Reference:
        """It may be provisional."""

    def on(self, rows: Tensors) -> Reference:
        """As `first`, with its floors, for these rows in place of those of the sliced inputs."""

    def rough(self) -> Reference:
        """With bounds that are surely wider than the full ones."""

    def medians(self) -> Reference:
        """As `first`, with all in its floors that `full` needs of rows that stand for all."""

    def full(self, like: Reference | None = None) -> Reference:
        """If these values are a few rows, `like` has the medians of all."""


class Solver(Protocol):
    @property
    def own(self) -> bool:
        """Whether its function is the very kernel that is to be judged."""

    @property
    def modules(self) -> Callable[[], Sequence[torch.nn.Module]]:
        """Gives the copies of a module that its function calls."""

    def solve(self, values: Tensors) -> Solution: ...

    def slicing(self, values: Tensors) -> Slicing | None: ...


class SharedReferences:
    """All that is known of a function's right answers, by way of a cache."""

    has_floors = True  # whether its bounds are derived by running it

    def __init__(self, solver: Solver, cache: Cache, key: Any) -> None:
        self.solver, self.cache, self.key = solver, cache, key
        self._output_elements = 0  # the most that a call has given
        self._slicings: dict[str, Slicing | None] = {}
        # In a comparison, the base's reference also judges the head's kernel, whose process cannot run it.
        self.judges_others = False
        self.borrowed_from: str | None = None
        self._first_draw: Draw | None = None
        self.widened: Callable[[Reference], Reference] = lambda reference: reference  # for a variation

    def on(self, draw: Draw, may_slice: bool = True) -> "Answers":
        self._first_draw = self._first_draw if draw.number else draw
        return Answers(self, draw, self.slicing(draw) if may_slice else None)

    def compute_early(self, draw: Draw, device: str) -> None:
        """Before the kernel has run, since it may change what the reference reads. Errors come up later."""
        if not isinstance(solver := self.solver, DerivedSolver):
            return
        with suppress(Exception), spare_hardware.checking(device, True):
            try:  # only its outputs can tell whether a case with small inputs is large
                if (room := LARGE_ELEMENTS - 1 - self.size(draw)) >= 0:
                    self.solver = replace(solver, most_outputs=room)
                    _ = Answers(self, draw, None).first
            except LargeOutputs as large:
                self.note_outputs(*large.args)
            finally:
                self.solver = solver
            if self.size(draw) >= LARGE_ELEMENTS:
                _ = self.on(draw).first

    def reference(self, draw: Draw) -> Reference:
        """Whole, and with its full bounds."""
        return self.on(draw, may_slice=False).full()

    def note_outputs(self, elements: int) -> None:
        self._output_elements = max(self._output_elements, elements)

    def size(self, draw: Draw) -> int:
        return self._output_elements + sum(tensor.numel() for tensor in draw.values.values())

    def slicing(self, draw: Draw) -> Slicing | None:
        """It is the same for each draw."""

        def make() -> Entry:
            self.require_own(draw)
            with self.computing(draw):
                found = self.solver.slicing(draw.values) if self.size(draw) >= LARGE_ELEMENTS else None
            return found and asdict(found), {}

        forms = str({name: (tensor.dtype, tensor.shape) for name, tensor in draw.values.items()})
        if forms not in self._slicings:
            fields = self.cache.fetch(["slicing", self.key, forms], make)[0]
            self._slicings[forms] = Slicing(**fields) if fields else None
        return self._slicings[forms]

    @contextmanager
    def computing(self, draw: Draw) -> Iterator[None]:
        """Surrounds each run of the reference."""
        is_float64 = any(is_inexact(t) and t.dtype.to_real() == torch.float64 for t in draw.values.values())
        with (
            torch.random.fork_rng(devices=[]),
            uncompiled(),
            lent(draw.weights, self.solver.modules() if draw.weights else ()),
            (spare_hardware.withheld if is_float64 else nullcontext)(),
        ):
            spare_hardware.take_cores(self.size(draw), lambda: self._threads)
            seed_kernels(draw.number)
            yield

    @cached_property
    def _threads(self) -> int:
        """One number for all its runs, since that decides the order of its sums."""
        return int(self.cache.fetch(["threads", self.key], lambda: (spare_hardware.idle_cores(), {}))[0])

    def require_own(self, draw: Draw) -> None:
        """A head may need new values that the base did not. If their references agree, its own serves."""
        if self.borrowed_from and not (draw.number and self._agrees_with_base):
            raise NotAtHand(self.borrowed_from)

    @cached_property
    def _agrees_with_base(self) -> bool:
        if not (draw := self._first_draw):
            return False
        answers = self.on(draw)
        with self.computing(draw):
            return answers.is_same_function(self.solver.solve(answers.values(answers.sample)), None)

    def require_room(self) -> None:
        """Raises if there is too little memory for a reference that is not in slices."""

    def adjusted(self, reference: Reference, draw: Draw) -> Reference:
        """With any allowance for special values in the inputs."""
        return reference

    def other_algorithms(self, draw: Draw, reference: Reference) -> Iterator[tuple[Algorithm, Reference]]:
        """The wider references of the algorithms that this case may use. Few kernels need one."""
        return iter(())


class Answers:
    """The references for one draw. It holds what they have in common, so keep it only for one check."""

    def __init__(self, references: SharedReferences, draw: Draw, slicing: Slicing | None) -> None:
        self._references, self._draw, self.slicing = references, draw, slicing
        self.sample = slicing.sample() if slicing else None
        if slicing and any(map(vacuity.weakness, self.first.outputs.values())):  # which other rows may not be
            self.slicing = self.sample = None
            for name in ("first", "_solution"):
                vars(self).pop(name, None)
        self.is_large = references.size(draw) >= LARGE_ELEMENTS
        if references.judges_others and not self.is_large:
            self.full()

    @cached_property
    def first(self) -> Reference:
        """The cheapest. If there are slices, it is for the sample of rows."""
        return self._fetch("first", self.sample, lambda: self._solution.first())

    def of_slice(self, rows: slice) -> Reference:
        assert self.slicing
        values = self.slicing.inputs_at(self._draw.values, rows)
        return self._fetch("slice", rows, lambda: self._same_solution.on(values))

    @property
    def axes(self) -> dict[str, int]:
        """Of each input and output that is sliced."""
        assert self.slicing
        outputs = zip(self.first.outputs, self.slicing.outputs, strict=True)
        return {name: axis for name, axis in outputs if axis is not None} | self.slicing.inputs

    def by_rows(self, reference: Reference) -> Reference:
        """Without the outputs that are sums over the rows, of which a slice has only a part."""
        if not self.slicing:
            return reference
        return replace(
            reference, outputs={n: each for n, each in reference.outputs.items() if n in self.axes}
        )

    def rough(self) -> Reference:
        return self._widened("rough", None, lambda solution: solution.rough())

    def full(self, rows: Tensor | None = None, usual: Tensor | None = None) -> Reference:
        """For these rows, with the medians of the `usual` ones. Or else for those of `first`."""
        if rows is None and not self.first.provisional:
            return self.first

        def like() -> Reference | None:
            if usual is None:
                return None if rows is None else self.first
            solve = self._references.solver.solve
            return self._fetch("usual", usual, lambda: solve(self.values(usual)).medians(), may_borrow=True)

        depth = f"full, like {None if usual is None else usual.tolist()}"
        return self._widened(depth, rows, lambda solution: solution.full(like()))

    def other_algorithms(self, full: Reference, rows: Tensor | None) -> Iterator[tuple[Algorithm, Reference]]:
        found = self._references.other_algorithms(replace(self._draw, values=self.values(rows)), full)
        return ((algorithm, self._references.widened(wider)) for algorithm, wider in found)

    @cached_property
    def _solution(self) -> Solution:
        return self._references.solver.solve(self.values(self.sample))

    @cached_property
    def _same_solution(self) -> Solution:
        self.is_same_function(self._solution, None)
        return self._solution

    def is_same_function(self, solution: Solution, rows: Tensor | None) -> bool:
        """As the one that gave the cached values, which may be another build's or another copy's."""
        if not (self._references.has_floors or self._references.borrowed_from):
            return True
        cached, own = self._first_at(rows), solution.first()
        pairs = zip(self.by_rows(cached).outputs.values(), self.by_rows(own).outputs.values(), strict=True)
        if cached.structure == own.structure and all(agree(a.value, b.value) for a, b in pairs):
            return True
        if not self._references.borrowed_from and self._first_side() == this_side():
            raise CaseFailure("unchecked", _DIFFERS)
        return False

    def values(self, rows: Tensor | None) -> Tensors:
        values = self._draw.values
        return values | self.slicing.inputs_at(values, rows) if self.slicing and rows is not None else values

    def _widened(self, depth: str, rows: Tensor | None, widen: Callable[[Solution], Reference]) -> Reference:
        def solve() -> Reference:
            solution = self._solution if rows is None else self._references.solver.solve(self.values(rows))
            is_same = self.is_same_function(solution, rows)  # only then may it find their bounds
            return widen(solution) if is_same else replace(self._first_at(rows), provisional=False)

        return self._fetch(depth, self.sample if rows is None else rows, solve, may_borrow=True)

    def _first_side(self) -> Any:
        """The build and the environment that first computed a reference for these values."""
        key = ["side", self._references.key, self._draw.key]
        return self._references.cache.fetch(key, lambda: (this_side(), {}))[0]

    def _first_at(self, rows: Tensor | None) -> Reference:
        """For rows in rising order, it is gathered from the slices."""
        if not self.slicing or rows is None:
            return self.first
        assert self.sample is not None
        if torch.isin(rows, self.sample).all():  # which is all that is computed of new values
            parts = [(self.first.outputs, torch.searchsorted(self.sample, rows))]
        else:
            inside = (
                (each, rows[(rows >= each.start) & (rows < each.stop)]) for each in self.slicing.slices()
            )
            parts = [(self.of_slice(each).outputs, own - each.start) for each, own in inside if len(own)]
        outputs = {
            name: each
            if axis is None
            else replace(each, value=torch.cat([rows_of(p[name].value, axis, at) for p, at in parts], axis))
            for (name, each), axis in zip(self.first.outputs.items(), self.slicing.outputs, strict=True)
        }
        return replace(self.first, outputs=outputs, inputs={})

    def _fetch(
        self,
        depth: str,
        rows: slice | Tensor | None,
        solve: Callable[[], Reference],
        may_borrow: bool = False,
    ) -> Reference:
        references, draw = self._references, self._draw

        def make() -> Entry:
            if not may_borrow:
                references.require_own(draw)
            if rows is None:
                references.require_room()
            if depth == "first" and references.has_floors:
                self._first_side()
            with references.computing(draw):
                return solve().to_entry()

        key = [depth, references.key, draw.key, rows.tolist() if isinstance(rows, Tensor) else str(rows)]
        entry = references.cache.fetch(key, make, isinstance(rows, slice) and not references.judges_others)
        reference = Reference.from_entry(entry)
        if reference.narrowed and references.solver.own:  # for a rival it may serve, so it is in the cache
            reason = f"the call gives {reference.narrowed} even for float64 inputs, so name a `reference`"
            raise CaseFailure("unchecked", reason)
        return references.widened(references.adjusted(reference, draw))
