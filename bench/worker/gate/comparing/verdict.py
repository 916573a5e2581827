"""Compares one call's results with the cheapest reference, and with a wider one only where that fails."""

import math
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from bench.records import CaseFailure, Tolerance
from bench.worker.gate.answers.right_answers import differs_in_selection, nearest_right_answers
from bench.worker.gate.answers.shared_references import Answers, NotAtHand
from bench.worker.gate.answers.slices import rows_of
from bench.worker.gate.bounds import whole_tolerance
from bench.worker.gate.bounds.derived_bounds import typical
from bench.worker.gate.bounds.mask_constants import without_masked
from bench.worker.gate.comparing import compare, diagnosis
from bench.worker.gate.comparing.accuracy import Accuracy
from bench.worker.gate.comparing.observed_output import Observation
from bench.worker.gate.reference import Expected, Mismatch, Reference, widened
from bench.worker.inputs.input_values import Draw, Tensors

DERIVED_ELEMENTS = 2**17  # in the largest tensor of the rows whose bounds are derived at a time
USUAL_ELEMENTS = 2**15  # in the rows that give the medians of those bounds
TELLING_BATCHES = 3  # of the worst rows: enough to describe a fault
_SELECTION = (
    "which elements {} holds depends on values within rounding of a threshold, so it cannot be compared "
    "element by element; return a mask or a tensor of a fixed size"
)


class NeedsWhole(Exception):
    """Only a reference that is not in slices can tell whether the call is right."""


@dataclass(frozen=True)
class Pair:
    """A result, and the right answer that is nearest to it."""

    label: str
    got: Tensor
    expected: Expected
    axis: int | None = None  # along which it is sliced
    is_input: bool = False  # one that the call should have left alone

    def at(self, rows: Tensor) -> "Pair":
        assert self.axis is not None
        value, bound = self.expected.value, self.expected.bound.expand(self.expected.value.shape)
        got, value, bound = (rows_of(tensor, self.axis, rows) for tensor in (self.got, value, bound))
        return replace(self, got=got, expected=replace(self.expected, value=value, bound=bound))


@dataclass
class Score:
    """How some results compare with a reference. Those of several slices add up."""

    used: float = 0.0
    accuracy: dict[str, Accuracy] = field(default_factory=dict)
    sums: dict[str, Accuracy] = field(default_factory=dict)  # of the results that are judged as a whole
    notes: list[str] = field(default_factory=list)
    failed: dict[str, Pair] = field(default_factory=dict)

    def add(self, other: "Score") -> None:
        self.used, self.notes = max(self.used, other.used), self.notes + other.notes
        for own, more in (self.accuracy, other.accuracy), (self.sums, other.sums):
            own |= {name: own.get(name, Accuracy()) + each for name, each in more.items()}


@dataclass
class Comparison:
    """One call against the references of its draw. `run` raises Mismatch if the call is wrong."""

    seen: Observation
    left: Tensors  # the inputs that the call or the reference changed
    draw: Draw
    answers: Answers
    tolerance: Tolerance | None
    only: Collection[str] | None  # the results to judge, if not all
    wants_accuracy: bool
    derived: bool = False  # whether it needed more than the floors
    accuracy: list[Accuracy] | None = None  # of each result, also of a call that is wrong

    def run(self) -> Score:
        if not self.answers.slicing:
            return self._at_once()
        # New values are there to show gross faults, such as a remembered answer, and a sample of rows does.
        needs_all = None in self.answers.slicing.outputs or (self.tolerance and self.tolerance.bounds_whole)
        if self.draw.number and self.only is None and not needs_all:
            try:
                return self._in_slices(sampled=True)
            except Mismatch:
                with suppress(NotAtHand):  # all slices say what is usual, and where it is wrong
                    return self._in_slices(sampled=False)
                raise
        return self._in_slices(sampled=False)

    def _at_once(self) -> Score:
        answers, reference = self.answers, self.answers.first
        outcome = self._attempt(reference)
        if isinstance(outcome, Mismatch | Pair) and reference.provisional:
            self.derived = True
            if is_hopeless := answers.is_large and self._is_hopeless(outcome):
                outcome = self._attempt(reference := answers.rough())
            if not (is_hopeless and self._is_hopeless(outcome)):
                outcome = self._attempt(reference := answers.full())
        if isinstance(outcome, Score):
            return outcome
        accuracy = self.accuracy
        for algorithm, wider in () if self.tolerance else answers.other_algorithms(reference, None):
            if isinstance(other := self._attempt(wider), Score):
                return replace(other, notes=[*other.notes, algorithm.note])
        if name := differs_in_selection(self.seen.tensors, reference.outputs):
            raise CaseFailure("unchecked", _SELECTION.format(name))
        self.accuracy = accuracy
        if isinstance(outcome, Pair):
            outcome = compare.refusal(outcome.label, outcome.got, outcome.expected)
        raise Mismatch("; ".join(filter(None, (outcome.reason, reference.advice))), outcome.bound_used)

    def _attempt(self, reference: Reference) -> Score | Pair | Mismatch:
        """The score if it passes. Or else the first result with a wrong element, or what else is wrong."""
        try:
            score = self._score(pairs := self._pairs(reference, None))
            self.accuracy = list(score.accuracy.values())
            return next(iter(score.failed.values()), None) or self._as_whole(score, pairs)
        except Mismatch as mismatch:
            return mismatch

    def _is_hopeless(self, outcome: Score | Pair | Mismatch) -> bool:
        """Whether it is so wrong that no bound which is like this one could excuse it."""
        if isinstance(outcome, Pair) and not self.tolerance:
            wrong = compare.failures(outcome.got, outcome.expected)
            return 2 * int(wrong.count_nonzero()) > int(outcome.expected.value.count_nonzero()) > 0
        return not isinstance(outcome, Score)

    def _in_slices(self, sampled: bool) -> Score:
        answers, slicing = self.answers, self.answers.slicing
        assert slicing
        self._require_same_forms()
        total, suspects, axes = Score(), _Suspects(slicing.rows), answers.axes
        totals = {
            n: torch.zeros_like(each.value) for n, each in answers.first.outputs.items() if n not in axes
        }
        for rows in [answers.sample] if sampled and answers.sample is not None else slicing.slices():
            reference = answers.of_slice(rows) if isinstance(rows, slice) else answers.first
            for name, summed in totals.items():
                summed += reference.outputs[name].value
            score = self._score(pairs := self._pairs(reference, rows))
            numbers = torch.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
            suspects.note_sizes(numbers, pairs)
            if score.failed:
                right = suspects.note(numbers, score.failed)
                score = self._score({name: pair.at(right) for name, pair in pairs.items()})
            total.add(score)

        batches, fault = suspects.worst_first(slicing.rows_in(DERIVED_ELEMENTS)), None
        usual = suspects.usual_rows(len(slicing.sample(USUAL_ELEMENTS))) if batches else None
        for number, batch in enumerate(batches):
            if fault and number >= TELLING_BATCHES:
                break
            self.derived = answers.first.provisional
            total.add(score := self._widest(batch, usual))
            suspects.note(batch, score.failed)
            fault = fault or next(((batch, *each) for each in score.failed.items()), None)
        if fault:
            batch, name, pair = fault
            is_certain = len(batches) <= TELLING_BATCHES or not answers.first.provisional
            place = compare.Rows(pair.axis or 0, batch, suspects.wrong[name], is_certain)
            raise compare.refusal(pair.label, pair.got, pair.expected, place)
        if totals:
            total.add(score := self._score(summed_pairs := self._pairs(self._of_totals(totals), None)))
            if score.failed:
                raise NeedsWhole
            pairs |= summed_pairs
        self.accuracy = list(total.accuracy.values())
        try:
            return self._as_whole(total, pairs)
        except Mismatch:
            if answers.first.has_other_answers:  # jumps may excuse it
                raise NeedsWhole from None
            raise

    def _of_totals(self, totals: Tensors) -> Reference:
        """Each sum over all rows has the floor of the sample's sum, for its own median."""
        first, outputs = self.answers.first, {}
        for name, value in totals.items():
            floor, median = first.outputs[name].floor, typical(without_masked(value.abs().nan_to_num(0, 0)))
            assert floor
            outputs[name] = replace(first.outputs[name], value=value, floor=replace(floor, median=median))
        return replace(first, outputs=outputs, inputs={})

    def _widest(self, rows: Tensor, usual: Tensor | None) -> Score:
        score = self._score(self._pairs(full := self.answers.full(rows, usual), rows))
        for algorithm, wider in (
            self.answers.other_algorithms(full, rows) if score.failed and not self.tolerance else ()
        ):
            if not (other := self._score(self._pairs(wider, rows))).failed:
                return replace(other, notes=[algorithm.note])
        return score

    def _require_same_forms(self) -> None:
        """Of the whole results, which their slices would not show."""
        first, slicing = self.answers.first, self.answers.slicing
        assert slicing
        compare.require_same_structure(self.seen, first)
        for position, (name, each) in enumerate(first.outputs.items()):
            shape = slicing.whole_shape(position, each.value.shape)
            whole = replace(each, value=each.value.new_empty(()).expand(shape))
            compare.require_same_form(name, self.seen.tensors[name], whole)
        for name, tensor in self.left.items():
            given = self.draw.values[name]
            if tensor.shape != given.shape or name not in slicing.inputs:
                pair = _unchanged(name, tensor, given)
                if compare.bound_used(pair.got, pair.expected) > 1:
                    raise compare.refusal(pair.label, pair.got, pair.expected)

    def _pairs(self, reference: Reference, rows: slice | Tensor | None) -> dict[str, Pair]:
        """Raises Mismatch if the forms differ."""
        reference = reference.for_uneven_values() if self.draw.varied else reference
        reference = reference.with_tolerance(self.tolerance) if self.tolerance else reference
        seen, left, given, axes = self.seen, self.left, self.draw.values, dict[str, int]()
        if self.answers.slicing and rows is None:  # the sums over all rows
            left = {}
        elif rows is not None:
            axes, reference = self.answers.axes, self.answers.by_rows(reference)
            tensors, omitted, left, given = (
                {name: rows_of(t, axes[name], rows) for name, t in group.items() if name in axes}
                for group in (
                    seen.tensors,
                    seen.may_be_omitted,
                    left,
                    {n: given[n] for n in (*left, *reference.inputs)},
                )
            )
            seen, left = replace(seen, tensors=tensors, may_be_omitted=omitted), given | left
        got, expected = compare.paired(seen, reference)
        pairs = {name: Pair(name, got[name], each) for name, each in expected.items()}
        for name in (name for name in left if name in reference.inputs):
            changed = replace(reference.inputs[name], dtype=None)  # a backend may hold it in a wider type
            compare.require_same_form(label := f"after the call, {name}", left[name], changed)
            pairs[name] = Pair(label, left[name], nearest_right_answers(left, {name: changed})[1][name])
        pairs = {name: pair for name, pair in pairs.items() if self.only is None or name in self.only}
        pairs |= {n: _unchanged(n, t, given[n]) for n, t in left.items() if n not in reference.inputs}
        return {name: replace(pair, axis=axes.get(name)) for name, pair in pairs.items()}

    def _score(self, pairs: dict[str, Pair]) -> Score:
        score, results = Score(), {name: pair for name, pair in pairs.items() if not pair.is_input}
        # Indices and masks are right or wrong, and have no accuracy unless nothing else is returned.
        amounts = {n: p for n, p in results.items() if p.expected.value.is_floating_point()} or results
        if self.wants_accuracy:
            score.accuracy = {name: Accuracy.of(p.got, p.expected.value) for name, p in amounts.items()}
        first = self.answers.first.outputs | self.answers.first.inputs
        for name, pair in pairs.items():
            if (
                self.tolerance
                and self.tolerance.bounds_whole
                and name in first
                and whole_tolerance.is_amount(pair.got, first[name])
            ):
                score.sums[name], expected = whole_tolerance.set_apart(
                    pair.got, pair.expected, self.tolerance
                )
                pair = replace(pair, expected=expected)
            score.used = max(score.used, used := compare.bound_used(pair.got, pair.expected))
            if used > 1:
                score.failed[name] = pair
        return score

    def _as_whole(self, score: Score, pairs: dict[str, Pair]) -> Score:
        """Applies a tolerance on whole results. If there are slices, `pairs` are those of one."""
        for name, sums in score.sums.items():
            assert self.tolerance
            pair = pairs[name]
            used, shortfall = whole_tolerance.judge_whole(pair.label, sums, self.tolerance, score.notes)
            score.used = max(score.used, used)
            if shortfall:
                got, value = (
                    widened(t).double().nan_to_num(0, 0, 0) for t in (pair.got, pair.expected.value)
                )
                wrong = (got - value).abs() > sums.max_error / 64
                hints = (
                    [diagnosis.relation(got, value, wrong)]
                    if self.answers.slicing
                    else diagnosis.diagnose(got, value, wrong)
                )
                raise Mismatch("; ".join(filter(None, [shortfall, *hints])), score.used)
        return score


class _Suspects:
    """The rows that have failed so far, each with its largest wrong error."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._found: list[tuple[Tensor, Tensor]] = []
        self.wrong: Tensors = {}  # marks the elements of each whole result
        self._axes: dict[str, int] = {}
        self._sizes: Tensors = defaultdict(lambda: torch.zeros(rows, dtype=torch.float64))  # of each row

    def note_sizes(self, rows: Tensor, pairs: dict[str, Pair]) -> None:
        for name, pair in pairs.items():
            if pair.expected.floor:
                value = pair.expected.value[..., None]
                others = [axis for axis in range(value.dim()) if axis != pair.axis]
                self._sizes[name][rows] = torch.linalg.vector_norm(value, dim=others)

    def usual_rows(self, count: int) -> Tensor | None:
        """So many, at evenly spaced quantiles of size in the first result that failed. None is all zeros."""
        sizes = self._sizes[next((name for name in self.wrong if name in self._sizes), "")]
        ranked = sizes.argsort(stable=True)[int((sizes == 0).sum()) :]
        picked = ranked[(2 * torch.arange(count) + 1) * len(ranked) // (2 * count)] if len(ranked) else None
        return None if picked is None else picked.sort().values

    def note(self, rows: Tensor, failed: dict[str, Pair]) -> Tensor:
        """Replaces what was known of these rows. Gives the places among them of those that are right."""
        errors = torch.full(rows.shape, -1.0, dtype=torch.float64)
        for name, marks in self.wrong.items():
            marks.index_fill_(self._axes[name], rows, False)
        for name, pair in failed.items():
            axis, wrong = pair.axis or 0, compare.failures(pair.got, pair.expected)
            error = (widened(pair.got).double() - pair.expected.value.double()).abs_().nan_to_num_(math.inf)
            errors = errors.maximum(
                error.masked_fill_(~wrong, -1).movedim(axis, 0).reshape(len(rows), -1).amax(1)
            )
            if name not in self.wrong:
                self.wrong[name] = wrong.new_zeros(*wrong.shape[:axis], self._rows, *wrong.shape[axis + 1 :])
                self._axes[name] = axis
            self.wrong[name].index_copy_(axis, rows, wrong)
        self._found.append((rows[errors >= 0], errors[errors >= 0]))
        return (errors < 0).nonzero()[:, 0]

    def worst_first(self, size: int) -> list[Tensor]:
        """In batches of about this size, each of two rows or more and in rising order."""
        if not self._found:
            return []
        rows, errors = map(torch.cat, zip(*self._found, strict=True))
        rows = rows[errors.argsort(descending=True, stable=True)]
        if len(rows) == 1:
            rows = torch.cat([rows, torch.tensor([0 if rows else self._rows - 1])])
        return [batch.sort().values for batch in rows.tensor_split(max(1, len(rows) // size))]


def _unchanged(name: str, left: Tensor, given: Tensor) -> Pair:
    expected = Expected(widened(given.to_dense()), torch.zeros((), dtype=torch.float64), None)
    compare.require_same_form(label := f"the call changed its input: {name}", left, expected)
    return Pair(label, left, expected, is_input=True)
