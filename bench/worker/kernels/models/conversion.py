"""Copies of a model in another dtype, or for a backend."""

import copy
from typing import Any

import torch

from bench.catalog.backends import Backend
from bench.worker.kernels.models.loading import attribute_tensors
from bench.worker.placement.layouts import LAYOUTS


def cast(model: torch.nn.Module, dtype: torch.dtype, device: str = "cpu") -> torch.nn.Module:
    def moved(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(device, dtype if tensor.is_floating_point() else tensor.dtype)

    # torch cannot deep-copy a tensor in a compressed sparse layout, though it can clone one.
    held = (*model.parameters(), *model.buffers(), *(tensor for _, _, tensor in attribute_tensors(model)))
    sparse: dict[int, Any] = {id(t): _clone(t, moved(t.detach())) for t in held if t.layout != torch.strided}
    with torch.no_grad():
        result = copy.deepcopy(model, sparse)._apply(moved)
    for module, attribute, tensor in attribute_tensors(result):
        setattr(module, attribute, moved(tensor))
    return result  # type: ignore[no-any-return]


def converted(model: torch.nn.Module, backend: Backend, dtype: torch.dtype) -> torch.nn.Module:
    """Uses torch's own conversion, since its faults are what a user would get."""
    return LAYOUTS[backend.layout].convert_model(cast(model, dtype, backend.device), dtype).eval()


def _clone(original: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    is_parameter = isinstance(original, torch.nn.Parameter)
    return torch.nn.Parameter(values.clone(), requires_grad=False) if is_parameter else values.clone()
