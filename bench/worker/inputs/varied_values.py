"""Ordinary values of other kinds than a case's own: both signs, other scales and uneven magnitudes.

A kernel may rely on a pattern in an input, such as symmetry, that its reference does not need. So only
inputs that look like independent random numbers are varied.
"""

import math
from collections.abc import Collection, Iterator
from typing import Any, Literal, cast

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from bench.worker.gate.reference import SAMPLE_ELEMENTS, is_float8, sample_of, widened
from bench.worker.inputs import random_values
from bench.worker.inputs.input_values import Tensors

# Factors for 32 equal parts of an axis. Leaving out either end or either half changes a mean by 10% or more.
PROFILE = [3.0, *[0.5] * 7, 1 / 16, 1 / 16, *[0.5] * 6, *[1.0] * 15, 4.0]
ROW_FACTORS = 1 / 16, 3.0  # the least and the most that all axes but the last give together
MAIN_SCALE = 2  # of the main input, so that a loss on its logits depends on their size
LARGEST_FACTOR = 64  # that an element can get
NEGATIVE_ROWS = 20  # the part of the first axis in which every element is negative
SIGN_PERIOD = 4099  # a prime, so that the signs line up with no block
CHANCE = 16  # values that reach zero stay further from it than this many gaps once in thousands of draws
FIRST_FACTOR = 0.6180339887  # the nth draw of the user's own values has its nth root, so all lie near 1
_VARIED_DTYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64

# Rolling every axis alike keeps all but "places". Scaling keeps all but "normalised".
Pattern = Literal["diagonal", "normalised", "places"]
_PATTERNS: Any = WeakTensorKeyDictionary()


def kinds_of_values(
    values: Tensors, names: Collection[str], main: str, constants: Collection[str], signs_only: bool
) -> Iterator[tuple[str, Tensors]]:
    """Each kind's words, and new values for some of `names` and `constants`. The widest comes first."""
    free = {name: values[name] for name in names if not pattern_of(values[name])}
    main = main if main in free else next(iter(free), "")
    # A vector of ones may be a weight or a mask. Zeros and ones suit both.
    vectors = {
        name: random_values.other_values("zeros and ones", values[name], name).to(values[name].device)
        for name in constants
        if values[name].dim() == 1 and is_constant(values[name]) and float(values[name][0]) in (0, 1)
    }
    wide = {name: _with_both_signs(t, name, name == main, not signs_only) for name, t in free.items()}
    words = ["both signs" if signs_only else "both signs and uneven magnitudes"] * bool(free)
    if words := [*words, *(f"zeros and ones in {name}" for name in vectors)]:
        yield " and ".join(words), wide | vectors
    del wide  # a large input's memory is needed for the next
    if free and not signs_only:
        yield "uneven magnitudes", {name: _within_range(t, name == main) for name, t in free.items()}


def keeps_from_zero(values: Tensor) -> bool:
    """As a divisor's or a gate's values do, which were given their range on purpose."""
    size = (sample := _sample(values)).abs()
    median, if_uniform = size.median(), len(size) / 8
    are_few_near = (size < median / 4).sum() < if_uniform - 3 * math.sqrt(if_uniform)
    is_none_near = size.min() > median * min(CHANCE / len(size), 0.5)
    return bool(sample.min() * sample.max() >= 0 and (are_few_near or is_none_near))


def _with_both_signs(values: Tensor, name: str, is_main: bool, is_uneven: bool) -> Tensor:
    sample = _sample(values)
    size, has_one_sign = sample.abs(), bool(sample.min() * sample.max() >= 0)
    if keeps_from_zero(sample) or size.max() > torch.finfo(values.dtype).max / LARGEST_FACTOR:
        return _within_range(values, is_main) if is_uneven else values
    rows, columns = _factors(values, is_main) if is_uneven else (None, torch.ones(values.shape[-1]))
    if has_one_sign:  # twice a uniform number is about as large as a normal one
        signs = torch.randint(2, (SIGN_PERIOD,), generator=random_values.generator("signs", name)) * 2.0 - 1
        columns *= signs.repeat(len(columns) // SIGN_PERIOD + 1)[: len(columns)] * (1 + is_uneven)
    varied = values * (columns * (MAIN_SCALE if is_main and is_uneven else 1)).to(values.device, values.dtype)
    if is_main:  # for a maximum that starts from zero
        lines = varied.squeeze()
        start = len(lines) * NEGATIVE_ROWS // len(PROFILE)
        lines[start : start + len(lines) // len(PROFILE) + 1].abs_().add_(float(size.median())).neg_()
    return varied if rows is None else varied.mul_(rows.to(values.device, values.dtype))


def _within_range(values: Tensor, is_main: bool) -> Tensor:
    """Each element moves towards the value that is nearest to zero."""
    low, high = map(float, values.aminmax())
    anchor, (rows, columns) = min(max(low, 0), high), _factors(values, is_main)
    varied = (values - anchor).mul_((columns / columns.max()).to(values.device, values.dtype))
    return (
        varied if rows is None else varied.mul_((rows / rows.max()).to(values.device, values.dtype))
    ).add_(anchor)


def _factors(values: Tensor, is_main: bool) -> tuple[Tensor | None, Tensor]:
    """For the rows, and along the last axis. Uneven rows in every operand would make products extreme."""

    def profile(size: int) -> Tensor:
        factors = torch.tensor(PROFILE).repeat_interleave(
            (torch.arange(len(PROFILE) + 1) * -size // len(PROFILE)).diff().neg_()
        )
        factors[-1] = PROFILE[-1]
        return factors.div_(factors.square().mean().sqrt())

    rows = torch.ones(())
    for size in values.shape[:-1] if is_main else ():
        rows = rows[..., None] * profile(size)
    return rows.clamp_(*ROW_FACTORS)[..., None] if rows.dim() else None, profile(values.shape[-1])


def pattern_of(values: Tensor) -> Pattern | None:
    """None if they look like independent random numbers. It is kept, since no draw is written to."""
    if values not in _PATTERNS:
        _PATTERNS[values] = _find_pattern(values)
    return cast(Pattern | None, _PATTERNS[values])


def _find_pattern(values: Tensor) -> Pattern | None:
    if values.layout != torch.strided or values.dtype not in _VARIED_DTYPES or values.numel() < 2:
        return "places"
    # Masks, labels and levels; and the zeros of a triangle, of padding or of relu.
    sample = _sample(values)
    commonest = int(sample.unique(return_counts=True)[1].max())
    if not sample.sum().isfinite() or sample.equal(sample.round()) or commonest > max(2, len(sample) / 8):
        return "places"
    found: Pattern | None = None
    for axis in (axis for axis, size in enumerate(values.shape) if size > 1):
        lines = _lines(values, axis)
        sums = torch.stack([lines, lines.square(), lines.exp()]).sum(2)
        if ((sums - 1).abs() < 0.02).all(1).any():  # probabilities, unit vectors, log-probabilities
            found = "normalised"
        elif _is_ordered(lines - sample.mean()):
            return "places"
    if not found and values.dim() > 1 and values.shape[-1] == values.shape[-2] > 1:
        size = values[(0,) * (values.dim() - 2)][:64, :64].abs().cpu().double()
        diagonal, rest = size.diag().mean(), (size.sum() - size.trace()) / (size.numel() - len(size))
        return "diagonal" if size.allclose(size.T, 0.02) or diagonal > 2 * rest else None
    return found


def _is_ordered(lines: Tensor) -> bool:
    """Sorted, smooth as a table of angles is, or made of repeated elements or halves."""
    steps, energy = lines.diff(), lines.square().sum()
    if steps.min() * steps.max() >= 0:
        return True
    limit = max(0.3, 5 / math.sqrt(lines.numel()))  # of a correlation: five times what chance gives
    return any((lines * lines.roll(lag, 1)).sum().abs() > limit * energy for lag in {1, lines.shape[1] // 2})


def _lines(values: Tensor, axis: int) -> Tensor:
    """The first lines along an axis, as rows. A very long one is thinned."""
    lines, wanted = values.movedim(axis, -1), max(2, SAMPLE_ELEMENTS // values.shape[axis])
    for at in reversed(range(lines.dim() - 1)):
        lines = lines.narrow(at, 0, min(wanted, lines.shape[at]))
        wanted = max(1, wanted // lines.shape[at])
    lines = lines[..., :: lines.shape[-1] // (64 * SAMPLE_ELEMENTS) + 1]
    return lines.reshape(-1, lines.shape[-1]).cpu().double()


def _sample(values: Tensor) -> Tensor:
    return sample_of(values).cpu().double()


def like_own(values: Tensor, number: int, whole_domain: bool) -> Tensor:
    """The nth new values for an input that cannot be drawn again. They keep its pattern."""
    pattern = pattern_of(values)
    if pattern == "normalised" or (whole_domain and pattern != "places"):
        return values.roll([number] * values.dim(), list(range(values.dim())))
    factor: float = FIRST_FACTOR ** (1 / number)
    # torch cannot multiply in float8.
    scaled = (values.float() * factor).to(values.dtype) if is_float8(values.dtype) else values * factor
    if not pattern:
        _PATTERNS[scaled] = None
    return scaled


def is_constant(values: Tensor) -> bool:
    if values.layout != torch.strided or not values.is_floating_point() or values.numel() < 2:
        return False
    flat = (values.float() if is_float8(values.dtype) else values).flatten()
    return bool(flat[-1] == flat[0] and (flat == flat[0]).all())


def made_uneven(inputs: Tensors) -> Tensors:
    """If every input is constant, which hides any fault in indexing, each element gets its own factor."""
    several = {name: values for name, values in inputs.items() if values.numel() > 1}
    if not all(map(is_constant, several.values())):
        return inputs
    wide = {name: widened(values.cpu()) for name, values in several.items()}  # MPS has no float64
    if not any(values.any() for values in wide.values()):
        wide = {name: values + 1 for name, values in wide.items()}
    factors = {
        name: random_values.other_values("values between 0 and 1", t, name) for name, t in wide.items()
    }
    return inputs | {n: (wide[n] * factors[n]).to(t.dtype).to(t.device) for n, t in several.items()}
