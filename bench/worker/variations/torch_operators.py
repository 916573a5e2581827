"""Finds the inputs on which the reference fails as the kernel does, inside one of torch's own operators."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from bench.catalog.variations import TORCHS_OPERATOR
from bench.worker.gate.answers.shared_references import SharedReferences
from bench.worker.gate.comparing.judge import Judge
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.gate.derived.operator_call import OperatorCall, Watcher, is_dense, outputs_of
from bench.worker.gate.derived.reference_runs import allowed_share
from bench.worker.gate.reference import Mismatch, in_float64, is_inexact, widened
from bench.worker.inputs.input_values import Draw
from bench.worker.variations.guard_pages import Guards

SAME_ORDER = 4  # times the reference's error: two roundings of one unstable step differ by about so much
_ON_MATRICES = re.compile("_?linalg_(?!vector_norm|cross|matrix_exp)")  # which factor or invert them


class GuardedOperators(Watcher):
    """Runs each operator on copies that end at a guard page too. One that checks no sizes then crashes."""

    def __init__(self, step: Callable[[str], None]) -> None:
        super().__init__()
        self._step = step

    def handle(self, call: OperatorCall) -> Any:
        if call.func.namespace != "aten":
            return call.run()
        guards = Guards(after=True, may_crash=True)
        self._step(f"{TORCHS_OPERATOR} {call.name}")
        call.mapped(lambda leaf: guards.guarded("", leaf) if is_dense(leaf) else leaf).run()
        result = call.run()
        self._step("the reference")
        return result


class _Rounding(Watcher):
    """Names the first operator that loses digits. An overflow or a lost NaN is no rounding."""

    unstable = ""
    deciding = ""  # one whose integers, such as a pivot's index, then differ
    singular = ""  # one that is given a matrix which is singular at its dtype's precision

    def handle(self, call: OperatorCall) -> Any:
        is_exact = "empty" in call.name or torch.Tag.nondeterministic_seeded in call.func.tags
        exact: list[Tensor] = []
        if call.func.namespace == "aten" and call.operands and not is_exact:
            with suppress(RuntimeError):  # it may not take float64
                exact = call.on([*map(in_float64, call.operands)])
        if _ON_MATRICES.match(call.name) and any(map(_is_singular, call.operands[:1])):
            self.singular = self.singular or call.name
        result = call.run()
        if any(map(_loses_digits, outputs_of(result), exact)):
            self.unstable = self.unstable or call.name
        pairs = zip(outputs_of(result), exact, strict=False)
        if any(not (is_inexact(got) or got.equal(wanted)) for got, wanted in pairs):
            self.deciding = self.deciding or call.name
        return result


def _is_singular(matrices: Tensor) -> bool:
    if matrices.dim() < 2 or not (matrices.numel() and matrices.isfinite().all()):
        return False
    sizes = torch.linalg.svdvals(in_float64(matrices.detach()))
    return bool((sizes[..., -1] <= allowed_share(matrices.dtype) * sizes[..., 0]).any())


def _loses_digits(result: Tensor, exact: Tensor) -> bool:
    if not (is_inexact(result) and result.numel() and result.shape == exact.shape):
        return False
    error, size = (widened(result) - widened(exact)).abs(), widened(exact).abs()
    allowed = allowed_share(result.dtype) * (size + size.nanmedian()) + torch.finfo(result.dtype).tiny
    return bool((error.isfinite() & (error > allowed)).any())


def shared_rounding(judge: Judge, references: SharedReferences, draw: Draw, refusal: Mismatch) -> str | None:
    """After a refusal: the operator that puts the reference, in the case's dtypes, about as far off."""
    used, solver, own = judge.evidence.bound_used, references.solver, judge.apart()
    if not isinstance(solver, DerivedSolver):
        return None
    own.forget_figures()
    with suppress(Exception):  # a reference that takes only float64 shows nothing
        with references.computing(draw):
            ran = solver.watched(draw.values, rounding := _Rounding())
        try:
            own.judge_reference(ran, draw)
        except Mismatch as mismatch:
            if rounding.singular:  # then no two algorithms need be off alike
                return rounding.singular
            if rounding.deciding and mismatch.reason in refusal.reason:  # the very same answer
                return rounding.deciding
            if used and 1 < used <= SAME_ORDER * (mismatch.bound_used or 0) < math.inf:
                return rounding.unstable
    return None
