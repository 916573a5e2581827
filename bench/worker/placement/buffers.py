"""Writes new values into the memory that a kernel has already been handed, and tells what it holds."""

from collections.abc import Mapping
from typing import Any

import torch

from bench.worker.gate.reference import is_float8
from bench.worker.placement.layouts import with_strides


def index_parts(tensor: torch.Tensor) -> list[torch.Tensor]:
    """The tensors that say where a sparse tensor's entries are."""
    if tensor.layout == torch.sparse_coo:
        return [tensor._indices()]
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [tensor.crow_indices(), tensor.col_indices()]
    return [tensor.ccol_indices(), tensor.row_indices()]


def is_sparse(tensor: torch.Tensor) -> bool:
    return tensor.layout != torch.strided and not tensor.is_mkldnn


def stored_values(tensor: torch.Tensor) -> torch.Tensor:
    return tensor._values() if tensor.layout == torch.sparse_coo else tensor.detach().values()


def holds(tensor: torch.Tensor, values: torch.Tensor) -> bool:
    """Whether a placed tensor still has these values. A sparse one is never made dense to tell."""
    if tensor.shape != values.shape:
        return False
    if tensor.is_quantized:  # torch crashes on a view of one as another dtype
        tensor, values = tensor.dequantize(), values.dequantize()
    if not is_sparse(tensor):
        held, given = tensor.detach().to_dense().cpu(), values.to_dense().to("cpu", tensor.dtype)
        if _have_same_words(held, given):
            return True
        if is_float8(tensor.dtype):  # which older builds cannot compare
            held, given = held.float(), given.float()
        if tensor.is_mkldnn and values.is_floating_point():  # the conversion itself may flush subnormals
            given = given.masked_fill((held == 0) & (given.abs() < torch.finfo(values.dtype).tiny), 0)
        return torch.equal(held, given) or (
            not torch.equal(given, given) and bool(((held == given) | (held.isnan() & given.isnan())).all())
        )
    entries = [each.detach().cpu().to_sparse().coalesce() for each in (tensor, values)]
    kept = [(each.indices()[:, each.values() != 0], each.values()[each.values() != 0]) for each in entries]
    return all(map(torch.equal, *kept))


def _have_same_words(left: torch.Tensor, right: torch.Tensor) -> bool:
    """Eight bytes at a time is several times as quick. False also where their memory does not allow that."""
    if not (left.is_contiguous() and right.is_contiguous()):
        return False
    try:
        return left.view(-1).view(torch.int64).equal(right.view(-1).view(torch.int64))
    except RuntimeError:
        return False


def views_of(outputs: Mapping[str, torch.Tensor], inputs: Mapping[str, torch.Tensor]) -> dict[str, str]:
    """For each output that shares an input's memory, the name of that input."""
    shares = torch._C._is_alias_of  # type: ignore[attr-defined]
    return {name: of for name, t in outputs.items() for of in inputs if shares(t, inputs[of])}


def fits_in(old: Any, new: torch.Tensor) -> bool:
    """Whether `refill` would copy these dense values into `old`."""
    is_dense = isinstance(old, torch.Tensor) and old.layout == new.layout == torch.strided
    return is_dense and (old.shape, old.dtype) == (new.shape, new.dtype)


def refill(old: Any, new: Any) -> Any:
    """`old`, now holding the values of `new`; or `new` itself where it does not fit."""
    if type(old) in (list, tuple) and type(new) is type(old) and len(old) == len(new):
        return type(old)(map(refill, old, new))
    if old is new or not (isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor)):
        return new
    if (old.shape, old.dtype, old.layout) != (new.shape, new.dtype, new.layout) or old.is_quantized:
        return new
    with torch.no_grad():
        if old.is_mkldnn:
            old.copy_(new)
        elif is_sparse(old):
            if not all(map(torch.equal, index_parts(old), index_parts(new))):
                return new
            stored_values(old).data.copy_(stored_values(new))
        elif 0 in old.stride() and old.numel():
            storage = with_strides(new.cpu(), old.stride())
            extent = storage.untyped_storage().nbytes() // storage.element_size()
            old.data.as_strided([extent], [1]).copy_(storage.as_strided([extent], [1]))
        else:
            # Through `.data`, which leaves the version counter alone: a kernel that keys a cache on it
            # would otherwise see that the values have changed.
            old.data.copy_(new)
    return old


def layout_name(tensor: torch.Tensor, preferred: str) -> str:
    """The layout's name in a suite. If a shape is both contiguous and channels-last, `preferred` wins."""
    if tensor.layout != torch.strided:
        return str(tensor.layout).removeprefix("torch.").lstrip("_")
    orders = {"strided": torch.contiguous_format, "channels_last": torch.channels_last}
    if tensor.dim() == 5:
        orders["channels_last"] = torch.channels_last_3d
    fitting = [name for name, order in orders.items() if tensor.is_contiguous(memory_format=order)]
    return preferred if preferred in fitting else next(iter(fitting), "not contiguous")
