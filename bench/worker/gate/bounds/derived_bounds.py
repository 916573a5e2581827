"""The error that rounding may cause in each element, with every discontinuous step held on its side."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bench.worker.gate.bounds.builtin_bounds import Precision
from bench.worker.gate.bounds.small_parts import part_shares
from bench.worker.gate.derived import probes
from bench.worker.gate.derived.disturbed_runs import Noise, SmoothRun, TailRun
from bench.worker.gate.derived.exact_run import ExactRun
from bench.worker.gate.derived.float64_run import Float64Run, Lineage
from bench.worker.gate.derived.operator_call import CallKey
from bench.worker.gate.derived.reference_runs import DEVIATIONS, SUM_ROUNDINGS, ReferenceRuns, allowed_share
from bench.worker.gate.reference import SAMPLE_ELEMENTS, Floor, sample_of
from bench.worker.inputs import random_values
from bench.worker.inputs.input_values import Tensors

NOISE_DRAWS = 4  # enough that an element's sensitivity is rarely underrated by more than the median covers
UNEVEN_FACTOR, UNEVEN_NOISE_DRAWS = 6, 12  # where an element moves so many times as much as is usual
SPREAD_ROUNDINGS = 32  # in the accumulator, of the root mean square: about three times what the FFT needs
POLE_SHARE = 1 / 8  # of an elementwise result: the most that noise on its exact inputs may excuse


@dataclass(frozen=True)
class Deviations:
    """The root mean square of the movements under noise."""

    results: Tensors
    keys: dict[CallKey, Tensor]  # of the values that each ranking picks from


def measure(
    runs: ReferenceRuns,
    exact: ExactRun,
    results: Tensors,
    steps_only: bool = False,
    in_tails: bool = False,
    most_draws: int = UNEVEN_NOISE_DRAWS,
) -> Deviations:
    """With `steps_only`, the inputs are exact, and every step that depends on them has their precision.

    With `in_tails`, a function that saturates errs by a share of 1, however small its result is.
    """
    noise = Noise(random_values.generator("noise"), 1.0)
    squares: Tensors = {}
    key_squares: dict[CallKey, Tensor] = {}
    for draws in range(1, most_draws + 1):
        mode = (TailRun if in_tails else SmoothRun)(exact, noise, coarse=steps_only)
        inputs = runs.wide if steps_only else runs.noisy_inputs(noise)
        for name, tensor in runs.attempt(inputs, mode, results, noise).items():
            if tensor.is_floating_point():
                squares[name] = _squared(tensor - results[name]).add_(squares.get(name, 0))
        for key, error in mode.key_errors.items():
            key_squares[key] = _squared(error).add_(key_squares.get(key, 0))
        if draws == NOISE_DRAWS and not any(_is_uneven(results[n], total) for n, total in squares.items()):
            break
    return Deviations(
        {name: total.div_(draws).sqrt_() for name, total in squares.items()},
        {key: total.div_(draws).sqrt_() for key, total in key_squares.items()},
    )


def _is_uneven(value: Tensor, squares: Tensor) -> bool:
    """Whether some elements move so much more than is usual that only their own draws can bound them."""
    value, squares = (sample_of(tensor, 4 * SAMPLE_ELEMENTS) for tensor in (value, squares))
    size, moved = value.abs().nan_to_num(0.0, 0.0), squares.sqrt()
    usual = typical(moved) + size * typical((moved / size).nan_to_num_(0.0, 0.0), quantile=0.1)
    return bool((moved > UNEVEN_FACTOR * usual).any())


def measure_from_slopes(runs: ReferenceRuns, exact: ExactRun, results: Tensors) -> Deviations:
    """For a reference whose steps are hidden, as in NumPy code. Only its inputs can be disturbed."""
    noise = Noise(random_values.generator("noise"), 1.0)
    squares = {
        name: torch.zeros_like(tensor) for name, tensor in results.items() if tensor.is_floating_point()
    }
    function = as_function(runs, exact, {name: results[name] for name in squares})
    for _ in range(NOISE_DRAWS):
        start, end = (
            [inputs[name] for name in runs.varied] for inputs in (runs.wide, runs.noisy_inputs(noise))
        )
        for total, change in zip(squares.values(), probes.linear_change(function, start, end), strict=True):
            total += _squared(change)
    return Deviations({name: total.div_(NOISE_DRAWS).sqrt_() for name, total in squares.items()}, {})


def as_function(runs: ReferenceRuns, exact: ExactRun, results: Tensors) -> probes.Function:
    """The whole reference as one operator, from the inputs that vary to these results."""

    def function(operands: Sequence[Tensor]) -> list[Tensor]:
        inputs = runs.wide | dict(zip(runs.varied, operands, strict=True))
        return list((results | runs.attempt(inputs, Float64Run(exact.setting), results)).values())

    return function


def floor(median: float, dtype: torch.dtype, lineage: Lineage) -> Floor:
    """What `bound` gives for a result that noise does not move."""
    precision, share = Precision(dtype), allowed_share(dtype)
    # A small level times a scale has a small error. The typical error would hide a whole level.
    of_median = SUM_ROUNDINGS * precision.accumulator if lineage.quantised else share
    return Floor(share, of_median, median, precision.underflow)


def least_part(sizes: Tensor, median: float, dtype: torch.dtype) -> float:
    """For a result that sums: the FFT and Strassen's product spread the whole's error to a small part."""
    spread = SPREAD_ROUNDINGS * Precision(dtype).accumulator * float(sample_of(sizes).square().mean().sqrt())
    return min(1.0, spread / (allowed_share(dtype) * median)) if median else 1.0


def bound(
    size: Tensor,
    whole: Floor,
    deviation: Tensor | None,
    dtype: torch.dtype,
    lineage: Lineage,
    in_parts: Tensor | None = None,
) -> Tensor:
    """`size` is each element's absolute value, and `dtype` the precision that it is judged at.

    `whole` has the medians of all rows. If small parts count, `in_parts` is the deviation that they go by.
    """
    median = whole.median
    if deviation is None:
        return floor(median, dtype, Lineage()).of(size)
    least = floor(median, dtype, lineage)
    if lineage.quantised:
        moved = (
            DEVIATIONS * steadied(size, deviation) + _proportional(size, deviation, median) * least.relative
        )
        return moved.add_(least.of(size))
    # A few draws may all barely move an element. Where cancellation is the rule, as in a variance,
    # the typical result is too small to make up for that, and the typical deviation is not.
    usual, part = max(typical(deviation), whole.moved), torch.ones(())
    if in_parts is not None:
        part = part_shares(size, median, in_parts / (usual or 1)).clamp(min=whole.least_part)
    return deviation.maximum(usual * part).mul_(DEVIATIONS).add_(least.of(size, part))


def steadied(size: Tensor, deviation: Tensor) -> Tensor:
    """The deviation, raised where a few draws may have underrated it. Small values may keep a small one."""
    relative = typical((deviation / size).nan_to_num_(0.0, 0.0), quantile=0.1)
    return deviation.maximum(_proportional(size, deviation, typical(deviation))).maximum(size * relative)


def typical(sizes: Tensor, quantile: float = 0.5) -> float:
    """The median, or another quantile, of those that are not zero."""
    some = sample_of(sizes)
    some = some[some > 0]
    return float(some.kthvalue(int(quantile * (len(some) - 1)) + 1).values) if len(some) else 0.0


def _proportional(size: Tensor, deviation: Tensor, limit: float) -> Tensor:
    """`limit`, scaled down for small elements as far as the deviations show that nothing cancels."""
    ratios = (deviation / size).nan_to_num_(0.0, float("inf"))
    spread = float(ratios.max()) / (typical(ratios.nan_to_num(0.0, 0.0)) or 1.0) if ratios.numel() else 0.0
    return (size * (spread / (typical(size) or 1.0))).nan_to_num_(1.0).clamp_(max=1.0).mul_(limit)


def _squared(change: Tensor) -> Tensor:
    return change.nan_to_num(0.0, 0.0, 0.0).square_()
