"""What a call gave, taken apart into plain CPU tensors and a description of how they were arranged."""

import ctypes
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from types import ModuleType
from typing import Any

import torch

from bench.records import CaseFailure
from bench.worker.gate.comparing.sparse_invariants import validated
from bench.worker.inputs.disk_cache import memory_of
from bench.worker.placement.buffers import is_sparse, refill
from bench.worker.process.error_messages import describe

SNAPSHOT_BYTES = 2**18  # from the end of each output, which a late writer is likely to reach last


@dataclass
class Observation:
    structure: str = ""  # such as "(tensor, [tensor, None])"
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)
    numbers: set[str] = field(default_factory=set)  # those that were Python floats, and so have no dtype
    absent: set[str] = field(default_factory=set)  # gradients that were None, and stand here as zeros
    # Where a sparse gradient may be left out.
    may_be_omitted: dict[str, torch.Tensor] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def checksum(self) -> str:
        """Of the tensors as they were when it was first asked for."""
        return self.present_checksum()

    def present_checksum(self) -> str:
        total = zlib.crc32(f"{self.structure}{sorted(self.absent)}".encode())
        for tensor in self.tensors.values():
            total = zlib.crc32(f"{tensor.dtype}{tensor.shape}".encode(), total)
            total = zlib.crc32(memory_of(tensor), total)
        return f"{total:08x}"

    def copied(self) -> "Observation":
        return replace(self, tensors={name: tensor.clone() for name, tensor in self.tensors.items()})


def observe(output: Any, copy: bool = True) -> Observation:
    """Without `copy`, the tensors may share the output's memory."""
    seen = Observation()

    def record(path: str, value: Any) -> None:
        if isinstance(value, float | complex):
            seen.numbers.add(path)
            value = torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else torch.complex128)
        tensor = value if isinstance(value, torch.Tensor) else torch.tensor(value)
        seen.tensors[path] = plain(tensor, path, seen.notes, copy)

    seen.structure = _walk(output, "output", record, ())
    return seen


def observe_canonical(output: Any, canonical: Callable[[Any], Any] | None) -> Observation:
    """Observes what the user's function makes of the output, and undoes any write of that function to it."""
    if not canonical:
        return observe(output, copy=False)
    originals = [(tensor, tensor.detach().clone()) for tensor in tensors_in(output).values()]
    try:
        return observe(canonical(output))
    except CaseFailure:
        raise
    except Exception as error:
        raise CaseFailure("error", f"the `canonical` function raised {describe(error)}") from error
    finally:
        for tensor, values in originals:
            refill(tensor, values)


def tensors_in(output: Any) -> dict[str, torch.Tensor]:
    """The tensors themselves, under the names that `observe` gives them."""
    found: dict[str, Any] = {}
    _walk(output, "output", found.__setitem__, ())
    return {path: value for path, value in found.items() if isinstance(value, torch.Tensor)}


def snapshot(output: Any) -> list[bytes]:
    """Bytes of the output's memory, read without releasing the GIL, so that no Python thread runs first.

    Most methods of a tensor release it, so this uses only properties and the storage.
    """
    parts = []
    for tensor in tensors_in(output).values():
        if type(tensor) is torch.Tensor and tensor.is_cpu and tensor.layout == torch.strided:
            storage = tensor.untyped_storage()
            size = min(storage.nbytes(), SNAPSHOT_BYTES)
            if tensor.data_ptr():  # a gradient that is known to be zero may have no memory
                parts.append(ctypes.string_at(storage.data_ptr() + storage.nbytes() - size, size))
    return parts


def _walk(value: Any, path: str, found: Callable[[str, Any], None], parents: tuple[int, ...]) -> str:
    """Calls `found` for each tensor, array and number, and describes the structure around them."""
    if isinstance(value, torch.Tensor | int | float | complex) or hasattr(value, "__array_interface__"):
        found(path, value)
        return "number" if isinstance(value, int | float | complex) else "tensor"
    if isinstance(value, str | bytes | Enum | None):
        return repr(value)
    if isinstance(value, Iterator):
        raise CaseFailure("unchecked", f"{path} is an iterator, which does its work only when it is read")
    if id(value) in parents:
        return "..."

    def inner(item: Any, step: str) -> str:
        return _walk(item, path + step, found, (*parents, id(value)))

    if isinstance(value, list | tuple | deque):
        return f"({', '.join(inner(item, f'[{i}]') for i, item in enumerate(value))})"
    if isinstance(value, Mapping):
        pairs = (f"{key!r}: {inner(value[key], f'[{key!r}]')}" for key in sorted(value, key=repr))
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, set | frozenset):
        if any(isinstance(item, torch.Tensor) for item in value) and len(value) > 1:
            raise CaseFailure("unchecked", f"{path} is a set of tensors, which has no order to compare by")
        return f"({', '.join(inner(item, f'[{i}]') for i, item in enumerate(sorted(value, key=repr)))})"
    # The class's name is left out, since the kernel and the reference may each have a class of their own.
    fields = [f"{name}={inner(item, f'.{name}')}" for name, item in _attributes(value)]
    return f"object({', '.join(fields)})" if fields else type(value).__name__


def _attributes(value: Any) -> list[tuple[str, Any]]:
    """An object's public attributes, and the private ones that hold tensors."""
    if isinstance(value, type | ModuleType):
        return []
    slots = (getattr(kind, "__slots__", ()) for kind in type(value).__mro__)
    names = {name for each in slots for name in ([each] if isinstance(each, str) else each)}
    held = {
        name: getattr(value, name) for name in names - {"__dict__", "__weakref__"} if hasattr(value, name)
    }
    held |= getattr(value, "__dict__", {})
    return [(name, held[name]) for name in sorted(held) if name[0] != "_" or _holds_tensors(held[name])]


def _holds_tensors(value: Any) -> bool:
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return any(isinstance(item, torch.Tensor | torch.nn.Module) for item in (value, *items))


def plain(tensor: torch.Tensor, name: str, notes: list[str], copy: bool = False) -> torch.Tensor:
    """The tensor as a dense, contiguous one on the CPU."""
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        kind = type(tensor).__name__
        raise CaseFailure(
            "wrong", f"{name} is a {kind}: a tensor subclass can put its work off until it is read"
        )
    tensor = tensor.detach()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != torch.strided:
        tensor, copy = validated(tensor.cpu(), name, notes) if is_sparse(tensor) else tensor.to_dense(), False
    tensor = tensor.resolve_conj().resolve_neg()
    copy = copy or tensor._is_zerotensor()  # a gradient that is known to be zero has no memory
    return tensor.to("cpu", memory_format=torch.contiguous_format, copy=copy).contiguous()
