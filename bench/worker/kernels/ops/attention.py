"""Scaled dot-product attention, a few rows of scores at a time.

A kernel may round the scaled operands, the scores and the probabilities to the dtype, but not its sums. These
roundings are independent, so their squares are added: each `noise` below is such a sum of squares.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import (
    EXP_ROUNDINGS,
    EXTRA_ROUNDINGS,
    FEW_TERMS,
    MIXED_SIGN_FACTOR,
    TERM_FACTOR,
    TERMS_PER_SPLIT,
    ExactValue,
    Precision,
    positive_sum_roundoff,
    scatter_error,
    summed,
)
from bench.worker.gate.bounds.builtin_products import CHUNK, exact_product
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition
from bench.worker.kernels.ops.softmax import SHIFT_ROUNDINGS, VANISHED

MIN_ROWS = 32  # of scores at a time, so that the products are of matrices however many keys there are
PROBABILITY_ROUNDINGS = 1.5  # the exponential and the quotient, as the root of their squares
SHARED_ROUNDINGS = 2  # of a whole row: the sum of the exponentials, and its reciprocal


class Block(NamedTuple):
    """Some queries of one head, with the keys and values that any of them sees."""

    rows: tuple[int, int, slice]  # its place in the query
    keys: tuple[int, int, slice]  # and in the key and the value
    query: Tensor
    key: Tensor
    value: Tensor
    probabilities: Tensor
    noise: Tensor  # that the scores' errors give each probability
    shared: Tensor  # the relative error that all the probabilities of a row have


def _call(params: Json) -> Call:
    options: Json = {"is_causal": True} if params["is_causal"] else {}
    options |= {"scale": params["scale"]} if params["scale"] is not None else {}
    options |= {"attn_mask": Name("mask")} if params["attn_mask"] is not None else {}
    if params["kv_heads"] not in (None, TensorSpec.of(params["input"]).shape[1]):
        options["enable_gqa"] = True
    tensors = Name("input"), Name("key"), Name("value")
    return Call("torch.nn.functional.scaled_dot_product_attention", tensors, options)


def _scale(params: Json, operands: Tensors) -> float:
    return float(operands["input"].shape[-1] ** -0.5 if params["scale"] is None else params["scale"])


def _product_noise(left: Tensor, right: Tensor, roundings: int, precision: Precision) -> Tensor:
    """Of `left @ right.T`, whose terms are each rounded so many times."""
    walk = (MIXED_SIGN_FACTOR / TERM_FACTOR * precision.accumulator) ** 2 * (left.shape[1] + EXTRA_ROUNDINGS)
    return (left.square() @ right.square().T).mul_(walk + roundings * precision.unit**2 + precision.term**2)


def _blocks(params: Json, operands: Tensors, precision: Precision) -> Iterator[Block]:
    queries, keys, values = operands["input"], operands["key"], operands["value"]
    (batch, heads, length, _), count = queries.shape, keys.shape[2]
    masks = operands["mask"].expand(batch, heads, length, count) if "mask" in operands else None
    step, scale, group = max(MIN_ROWS, CHUNK // 4 // count), _scale(params, operands), heads // keys.shape[1]
    is_finite = bool(queries.isfinite().all())
    for sample, head, start in itertools.product(range(batch), range(heads), range(0, length, step)):
        seen = min(count, start + step) if params["is_causal"] and is_finite else count
        rows, columns = (sample, head, slice(start, start + step)), (sample, head // group, slice(seen))
        query, key = queries[rows], keys[columns]
        scores = exact_product(query * scale, key.T, precision)
        noise = _product_noise(query * scale, key, 2, precision).addcmul_(
            scores, scores, value=2 * precision.unit**2
        )
        if params["is_causal"]:
            scores.masked_fill_(
                torch.arange(seen) > torch.arange(start, start + len(query))[:, None], -math.inf
            )
        elif masks is not None and masks.dtype == torch.bool:
            scores.masked_fill_(~masks[rows], -math.inf)
        elif masks is not None:
            noise += (scores.add_(masks[rows]).nan_to_num(0.0, 0.0, 0.0) * precision.unit).square_()
        yield Block(rows, columns, query, key, values[columns], *_softmax(scores, noise, precision))


def _softmax(scores: Tensor, noise: Tensor, precision: Precision) -> tuple[Tensor, Tensor, Tensor]:
    """As in torch, a row with every key masked has probabilities of zero."""
    peak = scores.amax(-1, keepdim=True)
    peak.masked_fill_(peak == -math.inf, 0)
    raised = scores.sub_(peak).exp()
    probabilities = raised.div_(raised.sum(-1, keepdim=True).clamp_(min=1))
    summing = positive_sum_roundoff(scores.shape[1], (scores == 0).sum(-1, keepdim=True), precision)
    shifted = scores.clamp_(min=VANISHED)
    shifting = (peak.abs() * 2 * SHIFT_ROUNDINGS + EXP_ROUNDINGS) * precision.accumulator
    noise.addcmul_(shifted, shifted, value=precision.unit**2).add_(shifting.square())
    shared = summing + shifting + SHARED_ROUNDINGS * precision.unit
    return probabilities, noise.mul_(probabilities).mul_(probabilities), shared


def _rounded_terms(precision: Precision) -> Precision:
    return replace(precision, term=precision.term + PROBABILITY_ROUNDINGS * precision.unit)


def _attended(block: Block, precision: Precision) -> ExactValue:
    probabilities, value, squares = block.probabilities, block.value, block.value.square()
    output = exact_product(probabilities, value, precision)
    exact = summed(output, probabilities.square() @ squares, len(value), _rounded_terms(precision))
    # An error in a score moves the output towards that key's value, since the probabilities add up to 1.
    noise = (
        block.noise @ squares
        - 2 * output * (block.noise @ value)
        + output.square() * block.noise.sum(-1, True)
    )
    noise = noise.clamp_(min=0).add_(squares.sum(0) * (precision.underflow / 2) ** 2)
    return exact.widened(noise.sqrt_().mul_(TERM_FACTOR).addcmul_(output.abs(), block.shared))


def _forward(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    output, error = operands["input"].new_empty(2, *operands["input"].shape)
    for block in _blocks(params, operands, precision):
        exact = _attended(block, precision)
        output[block.rows], error[block.rows] = exact.value, exact.allowed
    return {"output": ExactValue(output, error)}


class Sums:
    """A gradient that is added up block by block, with its terms' squares and their noise."""

    def __init__(self, like: Tensor, terms: int, heads: int = 1) -> None:
        """Each element is a sum of so many terms from each of so many heads."""
        self._total, self._squares, self._noise = like.new_zeros(3, *like.shape)
        self._terms, self._tiles = terms * heads, min(FEW_TERMS, heads * math.ceil(terms / TERMS_PER_SPLIT))

    def add(
        self, at: tuple[int, int, slice], left: Tensor, noise: Tensor, right: Tensor, precision: Precision
    ) -> None:
        """Adds `left @ right`, where `noise` is that of `left`."""
        squares = right.square()
        self._total[at] += exact_product(left, right, precision)
        self._squares[at] += left.square() @ squares
        self._noise[at] += (noise + (precision.underflow / 2) ** 2) @ squares

    def exact(self, precision: Precision) -> ExactValue:
        """Flash attention adds each tile's part straight into the gradient."""
        tiles = self._total.new_tensor(self._tiles)
        error = scatter_error(self._total, self._squares, tiles, precision) + TERM_FACTOR * self._noise.sqrt()
        error += self._tiles * precision.underflow / 2
        return summed(self._total, self._squares, self._terms, _rounded_terms(precision)).widened(error)


def _backward(params: Json, operands: Tensors, gradient: Tensor, precision: Precision) -> ExactValues:
    queries, keys, scale = operands["input"], operands["key"], _scale(params, operands)
    per_key = queries.shape[2], queries.shape[1] // keys.shape[1]
    sums = {"input": Sums(queries, keys.shape[2]), "key": Sums(keys, *per_key), "value": Sums(keys, *per_key)}
    of_rows, unit = torch.zeros_like(queries), precision.unit
    for block in _blocks(params, operands, precision):
        incoming, probabilities = gradient[block.rows], block.probabilities
        squared = probabilities.square()
        # Flash attention computes the probabilities again, from their sum in the forward pass.
        shared = block.shared + TERM_FACTOR * block.noise.sum(-1, True).sqrt()
        own = block.noise + squared * (shared / TERM_FACTOR).square()
        sums["value"].add(block.keys, probabilities.T, own.T, incoming, precision)

        changes = exact_product(incoming, block.value.T, precision)
        change_noise = _product_noise(incoming, block.value, 0, precision).add_((changes * unit).square_())
        mean = (probabilities * changes).sum(-1, True)
        centred = changes - mean
        # A kernel takes that mean over the rounded probabilities, or from the rounded output.
        output = probabilities @ block.value
        mean_noise = (block.noise * centred.square() + squared * change_noise * 3).sum(-1, True)
        mean_noise += _product_noise(incoming * output, torch.ones_like(output[:1]), 2, precision)
        mean_error = TERM_FACTOR * mean_noise.sqrt() + mean.abs() * (block.shared + unit)

        scores = probabilities * centred * scale
        rounded = block.noise + (precision.underflow / 2) ** 2  # in float16, a probability may be subnormal
        noise = (rounded * centred.square() + squared * change_noise) * scale**2
        sums["input"].add(block.rows, scores, noise, block.key, precision)
        of_rows[block.rows] = (
            mean_error * (probabilities @ block.key * scale).abs() + shared * (scores @ block.key).abs()
        )
        of_row = (probabilities * mean_error * abs(scale) + scores.abs() * shared) / TERM_FACTOR
        sums["key"].add(block.keys, scores.T, (noise + of_row.square()).T, block.query, precision)
    gradients = {name: each.exact(precision) for name, each in sums.items()}
    return gradients | {"input": gradients["input"].widened(of_rows)}


DEFINITIONS = {"attention": OpDefinition(_call, _forward, _backward, skips_masked=True)}
