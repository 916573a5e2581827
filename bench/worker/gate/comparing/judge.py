"""Judges a case's calls, and keeps the evidence. A result that has passed once is not compared again."""

import copy
import math
from collections.abc import Collection, Mapping
from dataclasses import astuple, replace
from functools import cache
from typing import Any

import torch

from bench.records import CaseFailure, Evidence, Tolerance
from bench.worker.gate.answers import spare_hardware
from bench.worker.gate.answers.right_answers import nearest_right_answers
from bench.worker.gate.answers.shared_references import SharedReferences
from bench.worker.gate.comparing.accuracy import Accuracy
from bench.worker.gate.comparing.observed_output import Observation, plain
from bench.worker.gate.comparing.verdict import Comparison, NeedsWhole
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.gate.derived.reference_runs import Ran
from bench.worker.gate.reference import Mismatch, Reference, is_inexact
from bench.worker.inputs.disk_cache import Entry
from bench.worker.inputs.input_values import Draw
from bench.worker.placement.buffers import holds

LATE_WORK = "the output changed after the call had returned: its work is left to another thread"


class Judge:
    def __init__(self, origin: str, references: SharedReferences, tolerance: Tolerance | None) -> None:
        self._origin, self._references, self.tolerance = origin, references, tolerance
        self._bound_used: float | None = None
        self._most_used = 0.0  # by a call that passed
        self._accuracy: list[Accuracy] | None = None  # of each result of the first call that was judged
        self._was_used = False
        self.has_derived = False  # whether some call needed more than the floors
        self.notes: list[str] = []

    @property
    def evidence(self) -> Evidence:
        notes = tuple(dict.fromkeys(self.notes))
        evidence = Evidence(self._origin if self._was_used else None, self._bound_used, notes)
        if self._bound_used is not None and self._references.has_floors and not self.tolerance:
            evidence = replace(evidence, bound_scale="floor")
        if not self._accuracy:
            return evidence
        worst = min((each.sqnr_db for each in self._accuracy if each.signal), default=math.inf)
        errors = max(each.max_error for each in self._accuracy), max(each.max_ulps for each in self._accuracy)
        sqnr_db, max_error, max_ulps = (value if math.isfinite(value) else None for value in (worst, *errors))
        return replace(evidence, sqnr_db=sqnr_db, max_error=max_error, max_ulps=max_ulps)

    def reference(self, draw: Draw) -> Reference:
        """With bounds as wide as any that a call has needed. Of a large case, it may have only some rows."""
        answers = self._references.on(draw)
        return self._tolerated(answers.full() if self.has_derived else answers.first)

    def generator_state(self, draw: Draw) -> int | None:
        """After a reference that draws random numbers."""
        return self._references.on(draw).first.generator_state

    def apart(self, tolerance: Tolerance | None = None) -> "Judge":
        """One whose findings stay out of the evidence, which describes the case's own kind of values."""
        other = copy.copy(self)
        other.tolerance, other.notes, other.has_derived = tolerance or self.tolerance, [], False
        other._accuracy = []
        return other

    def is_defined(self, draw: Draw, own: Draw) -> bool:
        """Whether the reference is finite on these values, as far as it is on the case's own."""

        def count(each: Draw) -> int:
            first = self._references.on(each).first
            values = (expected.value for expected in (first.outputs | first.inputs).values())
            return sum(int((~t.isfinite()).sum()) for t in values if not t.sum().isfinite())

        return not (undefined := count(draw)) or undefined <= count(own)

    def judge_reference(self, ran: Ran, draw: Draw) -> None:
        """Judges a run of the reference in the case's dtypes as if it were the kernel's."""
        seen, first = ran.seen, self._references.on(draw).first
        if first.structure == "gradients":
            seen = Observation("gradients", dict(zip(first.outputs, seen.tensors.values(), strict=True)))
        self.judge(seen, {name: ran.inputs[name] for name in first.inputs}, draw)

    def is_ill_conditioned(self, draw: Draw) -> bool:
        """Whether the reference itself, in the case's dtypes, would be refused on these values."""
        references, solver = self._references, self._references.solver

        def fails() -> bool:
            if references.borrowed_from:  # this side's may differ from the base's by the very fault
                return False
            with references.computing(draw):
                ran = solver.natively(draw.values) if isinstance(solver, DerivedSolver) else None
            if not ran:
                return references.has_floors
            self.apart().judge_reference(ran, draw)
            return False

        def make() -> Entry:
            try:
                return fails(), {}
            except Exception as error:  # one that takes only float64 shows nothing
                return isinstance(error, Mismatch), {}

        return bool(references.cache.fetch(["ill conditioned", references.key, draw.key], make)[0])

    def samples(self, draw: Draw) -> bool:
        """Whether new values are judged on some rows only, where all could be."""
        return bool(self._references.slicing(draw)) and not self._references.borrowed_from

    def whole_reference(self, draw: Draw) -> Reference:
        return self._tolerated(self._references.reference(draw))

    def note_tolerance(self) -> None:
        if self.tolerance:
            sqnr_db = self.evidence.sqnr_db
            accuracy = "" if sqnr_db is None else f", with an SQNR of {sqnr_db:.1f} dB"
            self.notes.append(f"it passed by the tolerance that was set for it ({self.tolerance}){accuracy}")

    def measure_accuracy(self, seen: Observation, reference: Reference) -> None:
        """For the evidence alone. Indices are left out, since rounded inputs may rightly give others."""
        shapes = {name: tensor.shape for name, tensor in seen.tensors.items()}
        if shapes == {name: each.value.shape for name, each in reference.outputs.items()}:
            got, expected = nearest_right_answers(seen.tensors, reference.outputs)
            inexact = (name for name in got if is_inexact(got[name]))
            self._accuracy = [Accuracy.of(got[n], expected[n].value) for n in inexact] or self._accuracy

    def forget_figures(self) -> None:
        """For a check that turned out to prove nothing, or to miss a fault."""
        self._bound_used = self._accuracy = None

    def judge(
        self,
        seen: Observation,
        inputs: Mapping[str, torch.Tensor],
        draw: Draw,
        only: Collection[str] | None = None,
    ) -> None:
        """Raises `wrong`, or `unchecked` if no reference can be had. `only` names the results to judge."""
        references, wants_accuracy = self._references, self._accuracy is None
        references.note_outputs(sum(tensor.numel() for tensor in seen.tensors.values()))
        written = [name for name, tensor in inputs.items() if not (only or holds(tensor, draw.values[name]))]

        compare = cache(lambda: self._compare(seen, inputs, written, draw, only))
        facts = None
        if not (only or references.judges_others):
            left = Observation(str(written), {name: plain(inputs[name], name, []) for name in written})
            call = [
                seen.checksum,
                left.checksum,
                list(inputs),
                str(self.tolerance),
                wants_accuracy,
                references.solver.own,
            ]
            facts = references.cache.fetch(
                ["verdict", references.key, draw.key, call], lambda: (compare(), {})
            )[0]
        # A verdict with a note may rest on an algorithm that was allowed only in the other case.
        facts = facts if facts and not facts[2] else compare()
        used, accuracy, notes, derived = facts
        self._was_used, self.has_derived = True, self.has_derived or derived
        self.notes += seen.notes + notes
        self._accuracy = [Accuracy(*each) for each in accuracy] if wants_accuracy else self._accuracy
        self._bound_used = self._most_used = max(used, self._most_used)

    def _compare(
        self,
        seen: Observation,
        inputs: Mapping[str, torch.Tensor],
        written: list[str],
        draw: Draw,
        only: Collection[str] | None,
        may_slice: bool = True,
    ) -> list[Any]:
        references, checksum = self._references, seen.checksum
        # A reference may share a buffer with the kernel, unless its trial has shown that it keeps none.
        if references.has_floors and not (may_slice and references.slicing(draw)):
            seen = seen.copied()
        own = references.on(draw, may_slice)
        names = dict.fromkeys([*written, *(name for name in inputs if name in own.first.inputs)])
        left = {name: plain(inputs[name], name, []) for name in names}
        comparison = Comparison(seen, left, draw, own, self.tolerance, only, self._accuracy is None)
        self._was_used = True
        spare_hardware.take_cores(references.size(draw), spare_hardware.idle_cores)
        try:
            score = comparison.run()
        except NeedsWhole:
            return self._compare(seen, inputs, written, draw, only, may_slice=False)
        except Mismatch as mismatch:
            self.notes += seen.notes
            self._bound_used, self._accuracy = mismatch.bound_used, self._accuracy or comparison.accuracy
            raise
        except CaseFailure:
            self.forget_figures()
            raise
        if seen.present_checksum() != checksum:
            raise Mismatch(LATE_WORK)
        return [score.used, list(map(astuple, comparison.accuracy or ())), score.notes, comparison.derived]

    def _tolerated(self, reference: Reference) -> Reference:
        return reference.with_tolerance(self.tolerance) if self.tolerance else reference
