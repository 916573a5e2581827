"""Fills the memory that an output is likely to get, so that an element never written cannot be right."""

import ctypes
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import torch

POISON_BYTE = 0xFF  # which makes NaN in every floating type
M_PERTURB = -6  # glibc's mallopt: fill each new block with the complement of this value's low byte
ALL_ONES = 0x100  # not zero, so it is on; its complement is 0xFF
MAX_REUSED_BYTES = 2**25  # on the CPU, a larger block goes back to the system as soon as it is freed
DEVICE_COPIES = 3  # of each block, since a kernel's temporaries may take the first
_JUNK_FLAG = "FLAGS_caffe2_cpu_allocator_do_junk_fill"

Block = tuple[str, int]  # a device, and a size in bytes


def blocks_of(tensors: Iterable[torch.Tensor]) -> list[Block]:
    dense = (t for t in tensors if type(t) is torch.Tensor and t.layout == torch.strided)
    return [(str(tensor.device), tensor.untyped_storage().nbytes()) for tensor in dense]


@contextmanager
def poisoned(likely: Iterable[Block]) -> Iterator[None]:
    # Any allocator is likely to hand out next the blocks of the same sizes that it last got back.
    held = []
    with suppress(RuntimeError):  # the device is full
        for device, size in likely:
            if device == "cpu" and size > MAX_REUSED_BYTES:
                continue
            for _ in range(1 if device == "cpu" else DEVICE_COPIES):
                held.append(torch.empty(size, dtype=torch.uint8, device=device).fill_(POISON_BYTE))
    held.clear()
    # On the CPU, every new block can be poisoned.
    _fill_new_blocks(True)
    try:
        yield
    finally:
        _fill_new_blocks(False)


def _fill_new_blocks(on: bool) -> None:
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_PERTURB, ALL_ONES if on else 0)
    elif (flag := _junk_flag()) is not None:
        flag.value = on


@cache
def _junk_flag() -> ctypes.c_bool | None:
    """The switch with which torch's own allocator fills each block with a float32 NaN."""
    for name in ("libc10.dylib", "c10.dll", "libc10.so"):
        symbol = f"?{_JUNK_FLAG}@@3_NA" if name.endswith(".dll") else _JUNK_FLAG  # as MSVC names a bool
        with suppress(OSError, ValueError):
            return ctypes.c_bool.in_dll(ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / name)), symbol)
    return None
