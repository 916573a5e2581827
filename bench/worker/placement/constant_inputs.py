"""Inputs that hold one value throughout, as `torch.ones` gives. They hide any fault in indexing."""

import torch

from bench.worker.gate.reference import is_float8, widened
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.random_values import other_values


def is_constant(values: torch.Tensor) -> bool:
    if values.layout != torch.strided or not values.is_floating_point() or values.numel() < 2:
        return False
    flat = (values.float() if is_float8(values.dtype) else values).flatten()
    return bool(flat[-1] == flat[0] and (flat == flat[0]).all())


def made_uneven(inputs: Tensors) -> Tensors:
    """If every input is constant, each element times a factor of its own, between 0 and 1.

    A constant beside other inputs may be a mask or a shared scale, and zeros may be an output to add to.
    """
    several = {name: values for name, values in inputs.items() if values.numel() > 1}
    if not all(map(is_constant, several.values())):
        return inputs
    wide = {name: widened(values.cpu()) for name, values in several.items()}  # MPS has no float64
    if not any(values.any() for values in wide.values()):
        wide = {name: values + 1 for name, values in wide.items()}
    factors = {name: other_values("values between 0 and 1", t, name) for name, t in wide.items()}
    return inputs | {n: (wide[n] * factors[n]).to(t.dtype).to(t.device) for n, t in several.items()}
