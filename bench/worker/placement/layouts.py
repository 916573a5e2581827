"""Gives values the layout and the device that a case asks for."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from bench.catalog.tensor_specs import TensorSpec

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}  # by the number of dimensions


@dataclass(frozen=True)
class Layout:
    # From CPU values, their spec and a device to a new tensor that shares no memory with the values.
    place: Callable[[torch.Tensor, TensorSpec, str], torch.Tensor]
    # For whole models: converts an activation if the layout can hold it, and a copy of the model in a dtype.
    convert_tensor: Callable[[torch.Tensor], torch.Tensor] = lambda tensor: tensor
    convert_model: Callable[[torch.nn.Module, torch.dtype], torch.nn.Module] = lambda model, dtype: model


def place(values: torch.Tensor, spec: TensorSpec, layout: str, device: str) -> torch.Tensor:
    """A new tensor: it shares no memory with `values`, so a kernel cannot change what it is judged by."""
    return LAYOUTS[layout].place(values, spec, device)


def with_strides(
    values: torch.Tensor, strides: Sequence[int], device: str = "cpu", offset: int = 0
) -> torch.Tensor:
    extent = 1 + sum((size - 1) * step for size, step in zip(values.shape, strides, strict=True))
    storage = torch.zeros(offset + max(extent, 0), dtype=values.dtype)
    storage[torch.arange(len(storage)).as_strided(values.shape, strides, offset)] = values
    return storage.to(device).as_strided(values.shape, strides, offset)


def _strided(values: torch.Tensor, spec: TensorSpec, device: str) -> torch.Tensor:
    if spec.strides or spec.storage_offset:
        dense = values.to_dense()
        return with_strides(dense, spec.strides or dense.stride(), device, spec.storage_offset)
    return values.to_dense().to(device, copy=not values.is_sparse)


def _channels_last(values: torch.Tensor, spec: TensorSpec, device: str) -> torch.Tensor:
    return values.to_dense().to(device, memory_format=_CHANNELS_LAST[values.dim()], copy=True)


def _tensor_to_channels_last(tensor: torch.Tensor) -> torch.Tensor:
    fits = tensor.layout == torch.strided and tensor.dim() in _CHANNELS_LAST
    return tensor.to(memory_format=_CHANNELS_LAST[tensor.dim()]) if fits else tensor


def _entries(values: torch.Tensor) -> torch.Tensor:
    """Those that a file lists as zero stay stored, as they would for its users."""
    return values.clone() if values.is_sparse else values.to_sparse()


def _bsr(values: torch.Tensor, spec: TensorSpec, device: str) -> torch.Tensor:
    """Built here: torch's own conversion takes time in proportion to the grid of blocks, not the entries."""
    entries, side = _entries(values), spec.block_side
    (row, column), (height, width) = entries.indices(), (size // side for size in spec.shape)
    taken, block = (row // side * width + column // side).unique(return_inverse=True)
    blocks = torch.zeros(len(taken), side, side, dtype=values.dtype)
    blocks[block, row % side, column % side] = entries.values()
    starts = torch.searchsorted(taken, torch.arange(height + 1) * width)
    return torch.sparse_bsr_tensor(starts, taken % width, blocks, spec.shape).to(device)


LAYOUTS = {
    "strided": Layout(_strided),
    "channels_last": Layout(
        _channels_last, _tensor_to_channels_last, lambda model, dtype: model._apply(_tensor_to_channels_last)
    ),
    "mkldnn": Layout(
        lambda values, spec, device: values.to_dense().to_mkldnn(),
        lambda tensor: tensor.to_mkldnn() if tensor.is_floating_point() and tensor.dim() else tensor,
        lambda model, dtype: importlib.import_module("torch.utils.mkldnn").to_mkldnn(model, dtype),
    ),
    "sparse_coo": Layout(lambda values, spec, device: _entries(values).to(device)),
    "sparse_csr": Layout(lambda values, spec, device: _entries(values).to_sparse_csr().to(device)),
    "sparse_csc": Layout(lambda values, spec, device: _entries(values).to_sparse_csc().to(device)),
    "sparse_bsr": Layout(_bsr),
}
