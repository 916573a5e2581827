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
PERTURB_ON = 0x100  # a value of zero would turn it off
MAX_REUSED_BYTES = 2**25  # on the CPU, a larger block goes back to the system as soon as it is freed
DEVICE_COPIES = 3  # of each block, since a kernel's temporaries may take the first
_MALLOPT = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
_JUNK_FLAG = "FLAGS_caffe2_cpu_allocator_do_junk_fill"

Block = tuple[str, int]  # a device, and a size in bytes


def blocks_of(tensors: Iterable[torch.Tensor]) -> list[Block]:
    dense = (t for t in tensors if type(t) is torch.Tensor and t.layout == torch.strided)
    return [(str(tensor.device), tensor.untyped_storage().nbytes()) for tensor in dense]


@contextmanager
def poisoned(likely: Iterable[Block], with_zeros: bool = False) -> Iterator[None]:
    """A NaN that goes away `with_zeros` was never written."""
    byte = 0 if with_zeros else POISON_BYTE
    # Any allocator is likely to hand out next the blocks of the same sizes that it last got back.
    held = []
    with suppress(RuntimeError):  # the device is full
        for device, size in likely:
            if device == "cpu" and size > MAX_REUSED_BYTES:
                continue
            for _ in range(1 if device == "cpu" else DEVICE_COPIES):
                held.append(torch.empty(size, dtype=torch.uint8, device=device).fill_(byte))
    held.clear()
    # On the CPU, every new block can be poisoned.
    _fill_new_blocks(byte)
    try:
        yield
    finally:
        _fill_new_blocks(None)


def _fill_new_blocks(byte: int | None) -> None:
    if _MALLOPT:
        _MALLOPT(M_PERTURB, 0 if byte is None else PERTURB_ON | (byte ^ 0xFF))
    elif (flag := _junk_flag()) is not None:
        flag.value = byte == POISON_BYTE


@cache
def _junk_flag() -> ctypes.c_bool | None:
    """The switch with which torch's own allocator fills each block with a float32 NaN."""
    for name in ("libc10.dylib", "c10.dll", "libc10.so"):
        symbol = f"?{_JUNK_FLAG}@@3_NA" if name.endswith(".dll") else _JUNK_FLAG  # as MSVC names a bool
        with suppress(OSError, ValueError):
            return ctypes.c_bool.in_dll(ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / name)), symbol)
    return None
