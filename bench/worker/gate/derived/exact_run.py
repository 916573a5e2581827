"""The float64 run that gives the reference's values, and finds its discontinuous steps."""

import contextlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from bench.worker.gate.bounds.builtin_bounds import SPLIT_K_TERMS
from bench.worker.gate.bounds.small_parts import saturates
from bench.worker.gate.derived import choices, probes
from bench.worker.gate.derived.factorisations import FACTORISATIONS, PIVOTED
from bench.worker.gate.derived.float64_run import Float64Run, Lineage, Setting
from bench.worker.gate.derived.operator_call import (
    ATTENTION,
    BLAS_PRODUCTS,
    PRODUCTS,
    CallKey,
    OperatorCall,
    is_dense,
)
from bench.worker.gate.reference import is_inexact, widened

CONCLUSIVE_ELEMENTS = 256  # a probe on so many holds for the operator's other calls too
PROBED_ELEMENTS = 2**15  # evenly spaced, of a larger elementwise call
MAX_PROBES = 4  # of one operator on fewer elements
# Costly operators, which probes find to be continuous and, if they are large, to combine elements.
SMOOTH_SUMS = PRODUCTS | {
    *(f"{ATTENTION}_backward", "sum", "mean", "var", "var_mean", "cumsum"),
    *("_softmax", "_safe_softmax", "_log_softmax", "_softmax_backward_data", "_log_softmax_backward_data"),
    *(f"native_{kind}_norm{way}" for kind in ("layer", "group", "batch") for way in ("", "_backward")),
    *(f"avg_pool{axes}d{way}" for axes in (2, 3) for way in ("", "_backward")),
}


@dataclass(frozen=True)
class Step:
    """A call with an output that is discontinuous in its floating operands."""

    operands: list[Tensor]
    outputs: list[Tensor]
    floats_jump: bool  # or only its integer and boolean outputs do
    exact: bool  # whether nothing that decides its outputs is rounded


class ExactRun(Float64Run):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.steps: dict[CallKey, Step] = {}
        self.tie_breakers: set[Any] = set()  # the operators that give indices, which may differ at a tie
        self.indices = choices.IndexTracker()
        self.factorisations: dict[CallKey, list[Tensor]] = {}
        self.step_counts: Counter[tuple[Any, torch.Size]] = Counter()  # as `NativeRun.dtypes` is keyed
        self.imported: list[Tensor] = []  # made from Python's or NumPy's values
        self.scalars: set[float] = set()
        self.has_backward = self.has_product = self.has_long_product = False
        self.has_tails = False  # whether some step saturates
        self._operands: list[Tensor] = []  # of the present call, as they were before it
        self._jumps: dict[Any, bool] = {}
        self._probes: Counter[Any] = Counter()
        self._elementwise: dict[Any, bool] = {}

    def handle_view(self, call: OperatorCall) -> Any:
        self.indices.follow(call, result := super().handle_view(call))
        return result

    def compute(self, call: OperatorCall, lineage: Lineage) -> Any:
        self._operands = [x.clone() for x in call.operands] if call.written else call.operands
        return call.run()

    def finish(self, call: OperatorCall, outputs: list[Tensor], lineage: Lineage) -> None:
        self.has_backward |= torch._C._current_graph_task_id() != -1
        self.indices.follow(call, outputs)
        self.scalars.update(call.scalars)
        if not outputs:
            return
        name, operands = call.name, self._operands
        if name == "lift_fresh":
            self.imported.append(outputs[0].clone())
        if is_inexact(outputs[0]):
            self.step_counts[call.func, outputs[0].shape] += 1
        if name in FACTORISATIONS or name in PIVOTED:
            self.factorisations[call.key] = [output.clone() for output in outputs]
        self.has_tails |= saturates(name)
        if name in BLAS_PRODUCTS and len(operands) > 1:
            self.has_long_product |= operands[-2].shape[-1] >= SPLIT_K_TERMS

        step, after = None, lineage
        if name in FACTORISATIONS:
            after = replace(lineage, rounded=True, sums=True, factors=True)
        elif call.key in self.setting.native.random:
            after = replace(lineage, rounded=True)
        elif torch.Tag.nondeterministic_seeded in call.func.tags:  # a probe might draw random numbers
            self.has_product |= len(operands) > 1
            after = replace(lineage, rounded=True, sums=True, sums_jumps=bool(lineage.steps))
        elif not operands:
            self._note_ranking_of_integers(call, outputs)
        elif any(operand.numel() for operand in operands):
            step = self._as_step(call, outputs, lineage)
            sums = not step and self._sums(call, outputs)
            self.has_product |= sums and len(operands) > 1
            after = lineage | Lineage(sums=sums, sums_jumps=sums and bool(lineage.steps))
        for output in outputs:
            own = after
            if is_inexact(output) and not own.rounded and not self._is_representable(output, lineage):
                own = replace(own, rounded=not (step and self.is_coarse_cast(call)))
            if step and (step.floats_jump or not is_inexact(output)):
                levels = (
                    call.func not in self.tie_breakers and output.dtype != torch.bool and len(operands) == 1
                )
                own = replace(own, steps=own.steps | {call.key}, quantised=own.quantised or levels)
            self.note(output, own)

    def _as_step(self, call: OperatorCall, outputs: list[Tensor], lineage: Lineage) -> Step | None:
        operands = self._operands
        floats_jump = any(map(is_inexact, outputs)) and self._has_jump(call, outputs[0])
        if not floats_jump and all(map(is_inexact, outputs)):
            return None
        # `mode` and `unique` jump only at an exact tie, which a search on either side of it does not meet.
        floats_jump = floats_jump or choices.depends_on_ties(call, operands, outputs)
        if ranking := choices.ranking_of(call, operands, outputs):
            self.indices.add(call.key, ranking, operands[0], outputs)
        if not floats_jump and (ranking or choices.gives_values_and_indices(outputs)):
            self.tie_breakers.add(call.func)
        # `floor(x)` and `x > y` only compare. `x // y`, or another library's operator, rounds on the way.
        numbers = [
            leaf for leaf in call.leaves if isinstance(leaf, int | float) and not isinstance(leaf, bool)
        ]
        compares = not floats_jump or (len(operands) == 1 and (bool(ranking) or not numbers))
        constants = torch.tensor(call.scalars, dtype=torch.float64)
        exact = compares and call.func.namespace == "aten" and self._is_representable(constants, lineage)
        exact = exact and not lineage.rounded and not lineage.steps
        copies = ([tensor.clone() for tensor in group] for group in (operands, outputs))
        step = self.steps[call.key] = Step(next(copies), next(copies), floats_jump, exact)
        return step

    def _note_ranking_of_integers(self, call: OperatorCall, outputs: list[Tensor]) -> None:
        """Such as the sort of tokens by their expert. Its indices may differ unless it is stable."""
        if len(call.tensors) != 1 or "dim" not in call.named or call.named.get("stable") or call.written:
            return
        keys = call.tensors[0].double()
        floating = call.mapped(lambda leaf: keys if leaf is call.tensors[0] else leaf)
        with contextlib.suppress(RuntimeError, IndexError):  # the operator takes only integers
            results = floating.on([keys])
            if results[-1].equal(outputs[-1]) and (ranking := choices.ranking_of(floating, [keys], results)):
                self.indices.add(call.key, ranking, keys, outputs[-1:])
                self.steps[call.key] = Step([keys], results, floats_jump=False, exact=True)

    def _has_jump(self, call: OperatorCall, output: Tensor) -> bool:
        if self.is_coarse_cast(call):
            return True
        if call.name in SMOOTH_SUMS:
            return False
        kind = call.func, str([leaf for leaf in call.leaves if isinstance(leaf, str | bool)])
        variant = kind, str(call.scalars)
        if self._jumps.get(kind) or variant in self._jumps or self._probes[kind] >= MAX_PROBES:
            return self._jumps.get(kind, False)
        operands = self._operands
        if len(operands) == 1 and operands[0].shape != output.shape and probes.only_copies(operands, output):
            return False  # it only rearranges one tensor
        if torch.Tag.pointwise in call.func.tags and output.numel() > PROBED_ELEMENTS:
            sample = partial(_sample, output.shape)
            call, operands = call.mapped(sample), list(map(sample, operands))
        self._jumps[kind] = probes.has_jump(call.on, operands)
        if max(operand.numel() for operand in self._operands) >= CONCLUSIVE_ELEMENTS:
            self._jumps[variant] = self._jumps[kind]
        self._probes[kind] += 1
        return self._jumps[kind]

    def _sums(self, call: OperatorCall, outputs: list[Tensor]) -> bool:
        if torch.Tag.pointwise in call.func.tags or self._elementwise.get(call.func):
            return False
        if probes.only_copies(self._operands, outputs[0]):
            return False
        if call.name in SMOOTH_SUMS and call.is_large:
            return True
        if call.func not in self._elementwise:
            self._elementwise[call.func] = probes.is_elementwise(call.on, self._operands, outputs)
        return not self._elementwise[call.func]

    def _is_representable(self, tensor: Tensor, lineage: Lineage) -> bool:
        dtype, values = lineage.dtype or self.setting.dtype, widened(tensor)
        if dtype == torch.float64:  # a result that needed rounding is likely to use the last bits
            dtype = torch.float32
        chunks = values.reshape(-1).split(PROBED_ELEMENTS)  # the first usually tells
        return all(((chunk.to(dtype).double() == chunk) | chunk.isnan()).all() for chunk in chunks)


def _sample(shape: torch.Size, argument: Any) -> Any:
    if not is_dense(argument) or not argument.dim():
        return argument
    return argument.expand(shape).take(torch.arange(0, shape.numel(), shape.numel() // PROBED_ELEMENTS | 1))
