"""Shows reads and writes out of bounds: by pages that allow neither, and by margins that must not change.

`bench repro` copies this file, so it needs only torch.
"""

import ctypes
import mmap
import sys
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

GUARD_BYTES = 2**20  # on each side: more than a kernel skips in one stride of a small case
MARGIN_BYTES = 4096  # the least, on a device or beside the other end of a tensor
ALIGNMENT_BYTES = 64  # of what torch allocates, which a kernel may rely on in its own tensors
MAX_TENSORS = 256  # that are moved in one call, since each is kept until the check
# Around an input, NaN spoils a result that reads it. Another byte around an output shows a copy of that NaN.
INPUT_BYTE, OUTPUT_BYTE = 0xFF, 0x7B
_BELOW_PYTHON = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.Python)
_FACTORIES = {"empty", "empty_strided", "zeros", "ones", "full", "clone"}


def _between_guard_pages(size: int) -> Tensor:
    """At least so many bytes, in whole pages."""
    size += -size % mmap.PAGESIZE
    memory = torch.frombuffer(mmap.mmap(-1, size + 2 * GUARD_BYTES, mmap.MAP_PRIVATE), dtype=torch.uint8)
    for start in 0, GUARD_BYTES + size:
        ctypes.CDLL(None).mprotect(
            ctypes.c_void_p(memory.data_ptr() + start), ctypes.c_size_t(GUARD_BYTES), 0
        )
    return memory[GUARD_BYTES:-GUARD_BYTES]


def _moved_to(memory: Tensor, start: int, tensor: Tensor) -> Tensor:
    """A copy whose storage begins at this byte of `memory`."""
    start += int(memory.storage_offset())
    storage = memory.untyped_storage()[start : start + tensor.untyped_storage().nbytes()]
    storage.copy_(tensor.untyped_storage())
    return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


class Guards(TorchDispatchMode):
    """Moves inputs against a guard page. As a mode, it does so for what a kernel allocates, in C++ too."""

    def __init__(self, after: bool, may_crash: bool) -> None:
        TorchDispatchMode.__init__(self)
        self._after, self._has_pages = after, may_crash and sys.platform != "win32"
        self._margins: list[tuple[str, int, Tensor, Tensor]] = []

    def guarded(self, name: str, tensor: Tensor, byte: int = INPUT_BYTE, alignment: int = 1) -> Tensor:
        if not (size := tensor.untyped_storage().nbytes()):
            return tensor
        if self._has_pages and tensor.is_cpu:
            memory = _between_guard_pages(size + MARGIN_BYTES)
            start = (len(memory) - size) // alignment * alignment if self._after else 0
        else:
            memory, start = tensor.new_empty(size + 2 * MARGIN_BYTES, dtype=torch.uint8), MARGIN_BYTES
        self._margins.append((name, byte, memory.fill_(byte)[:start], memory[start + size :]))
        return _moved_to(memory, start, tensor)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator would import torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        if func.namespace != "aten" and tensors and all(map(_is_plain, tensors)):
            keys = torch._C._dispatch_keys(tensors[0]) & _BELOW_PYTHON
            with self:  # a mode is off inside an operator, which is where an extension allocates
                return func.redispatch(keys, *args, **kwargs)
        result, name = func(*args, **kwargs), func.overloadpacket.__name__
        is_new = name.removeprefix("new_").removesuffix("_like") in _FACTORIES and "out" not in kwargs
        if not (is_new and _is_plain(result) and len(self._margins) < MAX_TENSORS):
            return result
        return self.guarded("a tensor that it allocated", result, OUTPUT_BYTE, ALIGNMENT_BYTES)

    def fault(self) -> str | None:
        for name, byte, *margins in self._margins:
            for side, margin in zip(("before the start", "past the end"), margins, strict=True):
                if written := int((margin != byte).sum()):
                    return f"it writes out of bounds: {written} bytes {side} of {name} have changed"
        return None


def _is_plain(tensor: Tensor) -> bool:
    return tensor.layout == torch.strided and not (tensor.is_quantized or tensor.is_nested or tensor.is_meta)
