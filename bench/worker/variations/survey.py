"""Which variations of its tensors are valid for a case, as far as its reference can tell."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import torch

from bench.catalog.variations import FAMILIES, Variation
from bench.grouping import group_by
from bench.worker.gate.comparing.observed_output import Observation
from bench.worker.gate.derived.operator_call import OperatorCall, Watcher
from bench.worker.gate.reference import widened
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.varied_values import keeps_from_zero
from bench.worker.variations.tensors import LARGE_INTEGERS, MASKING, SENTINELS, STRIDES, changed

Run = Callable[[Tensors], Observation | None]  # the reference on copies of these values; None if it raises


def value_variations(values: Tensors, names: Collection[str], run: Run) -> Iterator[Variation]:
    sparse = {name for name, tensor in values.items() if tensor.is_sparse}
    dense = {name: values[name] for name in names if name not in sparse and values[name].numel() > 1}
    ranged = {name for name, t in dense.items() if t.is_floating_point() and keeps_from_zero(t)}
    alike = [group for group in group_by(names, lambda name: values[name].shape).values() if len(group) > 1]
    for kind in FAMILIES["values"]:
        for group in [*([name] for name in names), *(alike if kind in (*MASKING, "zero_row") else ())]:
            new = _with(kind, values, group)
            # NaN times a zero that is not stored is NaN to a dense kernel and nothing to a sparse one.
            if not new or (sparse and kind in ("nan", "inf", *MASKING)):
                continue
            if kind not in ("nan", "inf") and ranged.intersection(new):
                continue
            if kind in MASKING and not _takes_as_mask(values, new, run):
                continue
            # A reference that takes the next number too counts from the end, or takes no indices at all.
            if kind in SENTINELS and run(values | _with(kind, values, new, 1)):
                continue
            if kind != "large_integers" or _takes_any_integers(values, new, run):
                yield Variation(kind, tuple(new))


def stride_variations(ranks: dict[str, int], distinct: Collection[str]) -> Iterator[Variation]:
    """The elements of the `distinct` operands cannot share memory, as those that are written to cannot."""
    for kind, (least_rank, _) in STRIDES.items():
        for name, rank in ranks.items():
            if rank >= least_rank and not (name in distinct and kind.startswith("expanded")):
                yield Variation(kind, (name,))


def _with(kind: str, values: Tensors, names: Collection[str], seed: int = 0) -> Tensors:
    return {name: each for name in names if (each := changed(kind, values[name], seed)) is not None}


def _takes_as_mask(values: Tensors, names: Collection[str], run: Run) -> bool:
    """Whether -inf drops out of the result, as in a softmax, and is not summed or merely copied.

    A result such as log_softmax's keeps it in its place, while the other elements show that it dropped out.
    """
    masked = _with("masked", values, names)
    before, after = (
        [*map(widened, seen.tensors.values())] if (seen := run(each)) else []
        for each in (values, values | masked)
    )
    pairs = [(old, new) for old, new in zip(before, after, strict=False) if old.shape == new.shape]
    places = [widened(each).isinf() for each in masked.values()]
    is_in_place = all(not new.isinf().any() or any(map(new.isinf().equal, places)) for _, new in pairs)
    return is_in_place and any(((new != old) & new.isfinite()).any() for old, new in pairs)


def _takes_any_integers(values: Tensors, names: Collection[str], run: Run) -> bool:
    """As a hash does. Indices are out of range, lengths give one result, and positions become floats."""
    with Operators() as operators:
        one, other = (run(values | _with("large_integers", values, names, seed)) for seed in (0, 1))
    return bool(one and other and one.checksum != other.checksum and not operators.make_amounts)


class Operators(Watcher):
    are_random = False
    make_amounts = False  # whether one made a float of a large integer

    def handle(self, call: OperatorCall) -> Any:
        result = call.run()
        self.are_random |= torch.Tag.nondeterministic_seeded in call.func.tags
        if torch.is_tensor(result) and result.is_floating_point():
            integers = (t for t in call.tensors if t.dtype in LARGE_INTEGERS and t.numel())
            self.make_amounts |= any(t.max() >= min(LARGE_INTEGERS.values()) for t in integers)
        return result
