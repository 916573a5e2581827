"""Sliding windows as views of a padded tensor: the references' route to convolution and pooling."""

from collections.abc import Sequence

import torch

from bench.catalog.windows import Window


def sources(window: Window, mode: str) -> torch.Tensor:
    """For each position of an axis padded by reflection, replication or wrapping, the one that it copies."""
    position, last = torch.arange(-window.before, window.size + window.after), window.size - 1
    if mode == "reflect":
        return last - (last - position.abs()).abs()
    return position.clamp(0, last) if mode == "replicate" else position % window.size


def padded(
    tensor: torch.Tensor, windows: Sequence[Window], mode: str = "zeros", value: float = 0
) -> torch.Tensor:
    first = tensor.dim() - len(windows)
    if mode != "zeros":
        for axis, window in enumerate(windows, first):
            tensor = tensor.index_select(axis, sources(window, mode))
        return tensor
    sizes = [w.before + w.size + w.after + w.overhang for w in windows]
    if sizes == [window.size for window in windows]:
        return tensor
    result = tensor.new_full((*tensor.shape[:first], *sizes), value)
    interior(result, windows).copy_(tensor)
    return result


def interior(tensor: torch.Tensor, windows: Sequence[Window]) -> torch.Tensor:
    for axis, window in enumerate(windows, tensor.dim() - len(windows)):
        tensor = tensor.narrow(axis, window.before, window.size)
    return tensor


def taps(tensor: torch.Tensor, windows: Sequence[Window]) -> torch.Tensor:
    """A view of a padded tensor, shaped [..., *kernel, *output]."""
    first = tensor.dim() - len(windows)
    spatial = list(zip(windows, tensor.stride()[first:], strict=True))
    return tensor.as_strided(
        (*tensor.shape[:first], *(w.kernel for w in windows), *(w.steps for w in windows)),
        (
            *tensor.stride()[:first],
            *(w.dilation * s for w, s in spatial),
            *(w.stride * s for w, s in spatial),
        ),
    )
